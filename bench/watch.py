"""Runs a command, and prints its output, its seconds and its peak resident memory as JSON."""

import json
import resource
import subprocess
import sys
import time

start = time.perf_counter()
output = subprocess.check_output(sys.argv[1:], text=True)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
print(json.dumps({"output": output, "seconds": seconds, "peak_memory": peak}))
