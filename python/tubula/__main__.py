"""`python -m tubula` is the command, for where pip's folder of commands is not on the PATH."""

import os
import signal
import sys

from ._program import PROGRAM

if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], {"TUBULA_PYTHON": sys.executable, **os.environ})
