"""A real llama-server with Granite 4.0 350M, from the folder that `.ci/setup-llama` built."""

import os
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path


def llama_folder():
    """Holds `granite.gguf`, and in `granite/` the model's tokenizer and chat template."""
    assert "TOOLWIRE_LLAMA" in os.environ, "run `.ci/setup-llama DIR` and set TOOLWIRE_LLAMA=DIR"
    return Path(os.environ["TOOLWIRE_LLAMA"])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def llama_server(*flags, log=None, presets=None):
    """Gives the server's URL. `flags` override the defaults, and its output goes to `log`.

    With a file of `presets`, it is a router for the models in that.
    """
    folder, port = llama_folder(), free_port()
    models = (
        ["--models-preset", presets, "--offline"] if presets else ["-m", folder / "granite.gguf"]
    )
    command = [folder / "env/bin/llama-server", *models, "--port", str(port)]
    command += "--host 127.0.0.1 -t 1 -c 4096 -np 1 --jinja --no-webui".split()  # noqa: SIM905
    url = f"http://127.0.0.1:{port}"
    with open(log, "w+b") if log else tempfile.TemporaryFile() as output:
        server = subprocess.Popen(
            [*command, *flags], stdout=output, stderr=output, start_new_session=True
        )
        try:
            deadline = time.monotonic() + 120
            while not _is_healthy(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    raise RuntimeError(f"llama-server did not start: {output.read()[-2000:]}")
                time.sleep(0.2)
            yield url
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)  # a router has a process for each model
            server.wait()


def _is_healthy(url):
    try:
        with urllib.request.urlopen(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False
