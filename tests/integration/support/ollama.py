"""A real Ollama with Granite 4.0 350M, from the folder that `.ci/setup-ollama` built."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.integration.support.llama import free_port, llama_folder

TEMPLATE = (Path(__file__).parent / "granite.gotmpl").read_text().rstrip("\n")
# Ollama takes the marker of a call from what follows this condition. Without it, calls leak.
LEAKING_TEMPLATE = TEMPLATE.replace("{{- if .ToolCalls }}", "{{- if true }}")


@contextmanager
def ollama(template=TEMPLATE, **parameters):
    """Gives the server's URL. Its one model, `m`, is imported from the local file."""
    program, address = llama_folder() / "ollama/bin/ollama", f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        settings = {"HOME": home, "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
        # Should it still try to leave this machine, it meets a closed port.
        settings |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{free_port()}")
        options = {"env": settings, "stdout": log, "stderr": log}
        server = subprocess.Popen([program, "serve"], start_new_session=True, **options)
        try:
            deadline = time.monotonic() + 120
            while subprocess.run([program, "list"], **options).returncode:
                assert server.poll() is None, "Ollama ended"
                assert time.monotonic() < deadline, "Ollama did not start"
                time.sleep(0.2)
            lines = [f"FROM {llama_folder() / 'granite.gguf'}", f'TEMPLATE """{template}"""']
            lines += [f"PARAMETER {k} {v}" for k, v in {"num_thread": 1, **parameters}.items()]
            (recipe := Path(home, "Modelfile")).write_text("\n".join(lines) + "\n")
            subprocess.run([program, "create", "m", "-f", recipe], check=True, **options)
            yield f"http://{address}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # the model runs in a process of its own
            server.wait()
