import pytest

from tests.support.conformance import FIXTURES, replay

# These want a space before a call removed, and gemma4/sglang-text-before-call wants it kept.
TRIM_A_SPACE = {
    "gemma4/vllm-text-before-call",
    "glm/glm45-vllm-newline-format-content-before",
    "qwen3-hermes/sglang-text-before-call-with-space",
}


def test_the_suite_is_all_there():
    assert len(FIXTURES) == 469


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.id)
def test_fixture_with_no_option_set(fixture):
    status, details = replay(fixture)
    assert status == ("soft_pass" if fixture.id in TRIM_A_SPACE else "pass"), details


def test_streamed_arguments_fail_only_calls_that_never_end():
    failed = [f for f in FIXTURES if replay(f, stream_arguments=True)[0] == "fail"]
    assert len(failed) == 27
    assert all(fixture.truncated or fixture.expected_error for fixture in failed)
