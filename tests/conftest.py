import gc
import os

import pytest


def pytest_configure():
    """Collecting tests makes many objects that stay, so a search for garbage is slow."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("TOOLWIRE_NO_SKIPS"):
        report.outcome = "failed"
    return report
