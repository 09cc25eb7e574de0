"""Ends the run with one line of totals."""

import os

# Under a sanitizer these are for Python itself. The programs that it starts have their own runtime.
os.environ.pop("LD_PRELOAD", None)
os.environ.pop("LSAN_OPTIONS", None)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed = len(reporter.stats.get("passed", []))
    failed = len(reporter.stats.get("failed", [])) + len(reporter.stats.get("error", []))
    reporter.write_line(f"{passed} passed, {failed} failed")
