"""Finds the package that the build holds, and ends the run with one line of totals."""

import sys

from checkout import BUILD

sys.path.insert(0, str(BUILD / "python"))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed = len(reporter.stats.get("passed", []))
    failed = len(reporter.stats.get("failed", [])) + len(reporter.stats.get("error", []))
    reporter.write_line(f"{passed} passed, {failed} failed")
