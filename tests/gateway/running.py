"""Gateways to test: in a thread, which is quick, and as the command that users run."""

import os
import shlex
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import openai
import uvicorn
from gateway.scripted import PATIENCE
from prometheus_client.parser import text_string_to_metric_families

from toolwire import get_format
from toolwire._gateway.backends import BACKENDS
from toolwire._gateway.generation import Generator
from toolwire._gateway.server import build_app, listen
from toolwire._gateway.template import ChatTemplate
from toolwire._gateway.upstream import Upstream

HELLO = [{"role": "user", "content": "Hi"}]
MANUAL = (Path(__file__).parents[2] / "docs/gateway.md").read_text("utf-8")
TOOLWIRE = [sys.executable, "-m", "toolwire"]
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow


class Client:
    def __init__(self, url, api_key="unused", timeout=PATIENCE):
        self.url = url
        self.http = httpx2.Client(
            base_url=url, timeout=timeout, trust_env=False, verify=_NO_CERTIFICATES
        )
        self.sdk = openai.OpenAI(
            base_url=f"{url}/v1", api_key=api_key, max_retries=0, http_client=self.http
        )

    def ask(self, stream=False, **request):
        """The completion as the SDK gives it, or as it adds it up from a stream."""
        request = {"model": "m", "messages": HELLO, **request}
        if not stream:
            return self.sdk.chat.completions.create(**request)
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        self.chunks = []
        options = {"stream": True, "stream_options": {"include_usage": True}}
        for chunk in self.sdk.chat.completions.create(**request, **options):
            self.chunks.append(chunk)
            state.handle_chunk(chunk)
        return state.current_completion_snapshot

    def streamed_arguments(self):
        deltas = [choice.delta for chunk in self.chunks for choice in chunk.choices]
        return "".join(c.function.arguments for delta in deltas for c in delta.tool_calls or ())

    def post(self, **request):
        return self.http.post("/v1/chat/completions", json={"messages": HELLO, **request})

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_until_idle(self):
        until(lambda: self.metric("toolwire_active_requests") == 0)


def documented(program):
    """The arguments of the command in the manual that starts so."""
    (line,) = [line for line in MANUAL.splitlines() if line.startswith(f"{program} ")]
    return shlex.split(line.removeprefix(program).removesuffix("&"))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@contextmanager
def in_thread(backend, format, *, template=None, timeout=PATIENCE, api_key=None, **policies):
    if template is None and backend.kind == "trtllm":
        template = "{{ messages | tojson }}" + backend.opening
    dialect = BACKENDS[backend.kind](Upstream(backend.url, timeout=timeout), get_format(format))
    generator = Generator(dialect, template and ChatTemplate(template), **policies)
    app = build_app(generator, api_key=api_key, reasoning_field="reasoning_content")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    listener = listen("127.0.0.1", 0)
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    try:
        yield client
    finally:
        client.http.close()
        server.should_exit = True


@contextmanager
def as_command(*flags, timeout=PATIENCE, **environment):
    """Gives a client, whose `process` is `toolwire serve` with these flags."""
    command = [*TOOLWIRE, "serve", *map(str, flags), "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **output) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Serving"), line
            client = Client(line.split()[-1].removesuffix("/v1"), timeout=timeout)
            client.process = process
            with client.http:
                yield client
        finally:
            process.kill()
