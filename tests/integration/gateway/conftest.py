import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.integration.support import servers
from tests.integration.support.llama import llama_folder


class Running(NamedTuple):
    url: str
    log: Path


@pytest.fixture(scope="session")
def vllm(tmp_path_factory):
    """Granite in `vllm serve`, with no parser and with sampling defaults. It is slow to start."""
    log = tmp_path_factory.mktemp("vllm") / "log"
    defaults = json.dumps({"temperature": 0.6, "top_k": 20})
    flags = ["--enable-log-requests", "--override-generation-config", defaults]
    with servers.vllm_serve(llama_folder() / "granite", *flags, log=log) as url:
        yield Running(url, log)
