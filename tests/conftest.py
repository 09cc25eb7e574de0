"""Finds the package that the build holds, and ends the run with one line of totals."""

import sys

import pytest
from checkout import BUILD

sys.path.insert(0, str(BUILD / "python"))


class Totals:
    """Also counts the failures that belong to no test."""

    def __init__(self):
        self.crashes_outside_tests = 0
        self.has_failed = False

    # These two hooks are xdist's, which the environment of the peers lacks.
    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error):
        if error is not None:
            self.crashes_outside_tests += 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self):
        """xdist reports this crash as a failure of the test that was running."""
        self.crashes_outside_tests -= 1

    def pytest_sessionfinish(self, session):
        if self.crashes_outside_tests and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self.has_failed = session.exitstatus != pytest.ExitCode.OK

    def pytest_unconfigure(self, config):
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        passed, failed, errors = (
            len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error")
        )
        failures = max(failed + errors + self.crashes_outside_tests, int(self.has_failed))
        reporter.write_line(f"{passed} passed, {failures} failed")


def pytest_configure(config):
    # A worker of xdist sees only its share of the tests.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Totals())
