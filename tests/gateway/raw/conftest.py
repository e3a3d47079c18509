from contextlib import ExitStack

import pytest

from tests.support.gateway.running import in_thread
from tests.support.gateway.scripted import scripted
from tests.support.gateway.tokens import Tokens


@pytest.fixture
def with_tokens():
    """As `start`, for a backend that has control tokens."""
    with ExitStack() as stack:

        def start(kind="vllm", format="qwen3_coder", **options):
            backend = stack.enter_context(scripted(Tokens(kind)))
            return backend, stack.enter_context(in_thread(backend, format, **options))

        yield start


@pytest.fixture(params=["vllm", "sglang", "llamacpp"])
def tokenizing(request):
    return request.param
