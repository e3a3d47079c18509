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
    (checkpoint := log.parent / "granite").mkdir()
    for file in (llama_folder() / "granite").iterdir():
        if file.name == "generation_config.json":
            config = json.loads(file.read_text()) | {"max_new_tokens": 999}
            (checkpoint / file.name).write_text(json.dumps(config))
        else:
            (checkpoint / file.name).symlink_to(file.resolve())
    defaults = json.dumps({"temperature": 0.6, "top_k": 20})
    flags = ["--enable-log-requests", "--override-generation-config", defaults]
    with servers.vllm_serve(checkpoint, *flags, log=log) as url:
        yield Running(url, log)
