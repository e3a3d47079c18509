"""A real vLLM server on the CPU, and SGLang's handlers, each with toolwire's parsers."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx2

from tests import ROOT
from tests.integration.support.llama import free_port

ON_THE_CPU = f"--worker-cls {__package__}.cpu_worker.Worker"
ON_THE_CPU += " --enforce-eager --no-enable-prefix-caching"
LIMITS = "--max-model-len 4096 --max-num-batched-tokens 32768 --max-num-seqs 8"
SPECULATIVE = '{"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 2}'


@contextmanager
def _running(command, port, log, settings):
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    settings = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", **settings}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, *command],
            stdout=output,
            stderr=output,
            env=settings,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 600
            while "Application startup complete" not in log.read_text():
                assert process.poll() is None, log.read_text()[-5000:]
                assert time.monotonic() < deadline, log.read_text()[-5000:]
                time.sleep(0.3)
            yield f"http://127.0.0.1:{port}"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # vLLM's core is a process of its own
            process.wait()


def vllm(*arguments, log):
    """A command of vLLM's, as a context that gives its URL."""
    port = str(free_port())
    command = ["-m", "vllm.entrypoints.cli.main", *arguments]
    command += ["--served-model-name", "m", "--host", "127.0.0.1", "--port", port]
    settings = {"VLLM_HOST_IP": "127.0.0.1", "VLLM_ENABLE_V1_MULTIPROCESSING": "0"}
    return _running(command, port, log, settings | {"DO_NOT_TRACK": "1"})


def vllm_serve(model, *flags, log):
    return vllm("serve", model, *ON_THE_CPU.split(), *LIMITS.split(), *flags, log=log)


class Server(ExitStack):
    """Serves one checkpoint at a time, at `url`."""

    def __init__(self, log, **settings):
        super().__init__()
        self.log, self.settings, self.url, self._serving = log, settings, None, None

    def serve(self, folder, tool_parser, reasoning_parser, *, speculates=False):
        flags = ["--tool-call-parser", tool_parser] if tool_parser else []
        flags += ["--reasoning-parser", reasoning_parser] if reasoning_parser else []
        if (folder, flags) != self._serving:
            self._serving = None
            self._load(folder, flags, speculates)
            self._serving = folder, flags


class Vllm(Server):
    def _load(self, folder, flags, speculates):
        self.close()
        more = ["--enable-auto-tool-choice", *["--speculative-config", SPECULATIVE] * speculates]
        self.url = self.enter_context(vllm_serve(folder, *flags, *more, log=self.log))


class Sglang(Server):
    def _load(self, folder, flags, speculates):
        if self.url is None:
            port = str(free_port())
            command = ["-m", f"{__package__}.sglang_handlers", port]
            self.url = self.enter_context(_running(command, port, self.log, self.settings))
        flags = ["--model-path", str(folder), *flags]
        response = httpx2.post(f"{self.url}/load", json=flags, timeout=120, trust_env=False)
        assert response.status_code == 200, response.text + self.log.read_text()[-5000:]
