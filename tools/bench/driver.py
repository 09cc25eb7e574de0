"""What the programs that run a whole benchmark share."""

import argparse
import signal
import sys


def check_files(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    """So that a long run does not end on a file that cannot be written."""
    for file in [arguments.save, arguments.chart]:
        if file and not file.parent.is_dir():
            parser.error(f"there is no folder for {file}")
    if arguments.chart and arguments.chart.suffix not in [".svg", ".png"]:
        parser.error(f"--chart takes an .svg or a .png file, not {arguments.chart}")
    if arguments.load and not arguments.load.is_file():
        parser.error(f"there is no file {arguments.load}")


def unwind_on_sigterm() -> None:
    """An engine that waits for its turn is stopped, so it ends only if this process unwinds."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
