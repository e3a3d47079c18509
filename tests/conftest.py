import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("TOOLWIRE_NO_SKIPS"):
        report.outcome = "failed"
    return report
