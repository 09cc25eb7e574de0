"""The tenon command."""

import os
import signal
import sys

from tenon._core import _run_program


def main() -> int:
    # Python's handlers would wait for the program to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _run_program([b"tenon", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
