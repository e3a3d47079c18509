import pytest
from conformance import FIXTURES, replay

OURS = [f for f in FIXTURES if f.family == "kimi" or f.reference_model.endswith("V3.2")]


def test_the_suite_is_all_there():
    assert len(OURS) == 66


@pytest.mark.parametrize("fixture", OURS, ids=lambda fixture: fixture.id)
def test_fixture(fixture):
    assert replay(fixture) == ("pass", [])
