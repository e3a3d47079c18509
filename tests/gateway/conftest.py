from contextlib import ExitStack

import pytest

from tests.support.gateway.running import ROUTES, in_thread
from tests.support.gateway.scripted import BACKENDS, Scripted, scripted


@pytest.fixture
def start():
    """Starts a scripted backend and a gateway before it, and gives the backend and a client."""
    with ExitStack() as stack:

        def start(kind="vllm", format="hermes", *, opening="", **options):
            backend = stack.enter_context(scripted(Scripted(kind)))
            backend.opening = opening
            return backend, stack.enter_context(in_thread(backend, format, **options))

        yield start


@pytest.fixture(params=BACKENDS)
def kind(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=ROUTES)
def protocol(request):
    return request.param
