#!/usr/bin/env python3
"""The `tubula` command of a wheel. It becomes the package's program, without the cost of importing it."""

import importlib.util
import os
import signal
import sys

spec = importlib.util.find_spec("tubula")
if spec is None or not spec.submodule_search_locations:
    sys.exit("tubula: error: the package is gone; install it again with pip")
program = f"{spec.submodule_search_locations[0]}/bin/tubula"
# Python ignores this signal, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execve(program, [program, *sys.argv[1:]], {"TUBULA_PYTHON": sys.executable, **os.environ})
