"""Gateways to test: in a thread, which is quick, and as the command that users run."""

import asyncio
import json
import os
import shlex
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache, cached_property

import anthropic
import httpx2
import openai
import uvloop
from openai.lib.streaming.chat import ChatCompletionStreamState
from prometheus_client.parser import text_string_to_metric_families

from tests import ROOT
from tests.support.extent import by_extent
from tests.support.gateway.scripted import PATIENCE
from toolwire import get_format
from toolwire._gateway.http.access import Access
from toolwire._gateway.http.record import Recorder
from toolwire._gateway.http.server import build_app
from toolwire._gateway.http.workers import listen, serve
from toolwire._gateway.setup import build_generator
from toolwire._gateway.turn.resources import Policies, Resources
from toolwire._gateway.upstream import Upstream
from toolwire._templates.chat_template import ChatTemplate

FULL = by_extent(quick=False, full=True)
HELLO = [{"role": "user", "content": "Hi"}]
ROUTES = {"chat": "/v1/chat/completions", "messages": "/v1/messages", "responses": "/v1/responses"}
MANUAL = "".join(
    (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    for page in ("gateway", "gateway-routes", "backends", "deploying")
)
TOOLWIRE = [sys.executable, "-m", "toolwire"]
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow


def full_only(test):
    """For a test that is slow, mostly because it starts processes."""
    return test if FULL else None


class Client:
    def __init__(self, url, api_key="unused", timeout=PATIENCE):
        self.url = url
        self.http = httpx2.Client(
            base_url=url, timeout=timeout, trust_env=False, verify=_NO_CERTIFICATES
        )
        self._options = {"api_key": api_key, "max_retries": 0, "http_client": self.http}

    @cached_property
    def sdk(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", **self._options)

    @cached_property
    def anthropic(self):
        return anthropic.Anthropic(base_url=self.url, **self._options)

    def message(self, stream=False, **request):
        """The message as Anthropic's SDK gives it, or as it adds it up from a stream."""
        request = {"model": "m", "max_tokens": 99, "messages": HELLO, **request}
        if not stream:
            return self.anthropic.messages.create(**request)
        with self.anthropic.messages.stream(**request) as events:
            self.events = list(events)
            return events.get_final_message()

    def response(self, stream=False, **request):
        """The response as OpenAI's SDK gives it, or as the last event of its stream has it."""
        request = {"model": "m", "input": "Hi", **request}
        if not stream:
            return self.sdk.responses.create(**request)
        with self.sdk.responses.stream(**request) as events:
            self.events = list(events)
        return self.events[-1].response

    def ask(self, stream=False, **request):
        """The completion as the SDK gives it, or as it adds it up from a stream."""
        request = {"model": "m", "messages": HELLO, **request}
        if not stream:
            return self.sdk.chat.completions.create(**request)
        state = ChatCompletionStreamState()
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

    def send(self, protocol, *args, **fields):
        return self.http.post(ROUTES[protocol], json=request_for(protocol, *args, **fields))

    def outcome(self, protocol, *args, **fields):
        """`ok`, or the code of the error, whether that comes as a status or in a stream."""
        response = self.send(protocol, *args, **fields)
        if response.headers["content-type"].startswith("text/event-stream"):
            return ending_of(response.text)
        return "ok" if response.is_success else response.json()["error"]["code"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_until_idle(self):
        until(lambda: self.metric("toolwire_active_requests") == 0)


def request_for(protocol, text="Hi", tools=(), **fields):
    """The same request in each protocol. `tools` are in chat's shape."""
    messages, functions = [{"role": "user", "content": text}], [t["function"] for t in tools]
    if protocol == "responses":
        return {
            "input": messages,
            "tools": [{"type": "function", **f} for f in functions],
            **fields,
        }
    if protocol == "messages":
        tools = [f | {"input_schema": f["parameters"]} for f in functions]
    return {"messages": messages, "tools": list(tools), **fields}


def ending_of(text):
    """How a stream ends, in any protocol: `ok`, `length`, or the code of its error."""
    events = events_of(text)
    match events[-2:]:
        case [*_, {"error": {"code": code}}]:
            return code
        case [*_, {"type": "response.failed", "response": {"error": error}}]:
            is_generic = error["code"] != "context_length_exceeded"
            return error["message"].partition(":")[0] if is_generic else error["code"]
        case [*_, {"type": "response.incomplete"}] | [{"delta": {"stop_reason": "max_tokens"}}, _]:
            return "length"
        case [*_, {"type": "response.completed" | "message_stop"}]:
            return "ok"
    assert text.endswith("data: [DONE]\n\n"), text[-300:]
    return "length" if events[-1]["choices"][0]["finish_reason"] == "length" else "ok"


def events_of(text):
    """The data of each server-sent event, but for `[DONE]`."""
    lines = [line for line in text.split("\n") if line.startswith("data: {")]
    return [json.loads(line.removeprefix("data: ")) for line in lines]


def documented(program):
    """The arguments of the command in the manual that starts so."""
    (line,) = [line for line in MANUAL.splitlines() if line.startswith(f"{program} ")]
    return shlex.split(line.removeprefix(program).removesuffix("&"))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@cache
def _loop():
    """One for all gateways, so that they share its helper processes, which are slow to start."""
    loop = uvloop.new_event_loop()
    forever = asyncio.Event().wait()
    threading.Thread(target=loop.run_until_complete, args=(forever,), daemon=True).start()
    return loop


@contextmanager
def in_thread(
    backend,
    format,
    *,
    template=None,
    timeout=PATIENCE,
    api_key=None,
    upstream_key=None,
    origins=(),
    record=None,
    record_prompts=False,
    **policies,
):
    if template is None and backend.kind == "trtllm":
        template = "{{ messages | tojson }}" + backend.opening
    upstream = Upstream(backend.url, timeout=timeout, api_key=upstream_key)
    format = format and get_format(format)
    template = ChatTemplate(template) if isinstance(template, str) else template
    policies = Policies(records=bool(record), **policies)
    generator = build_generator(Resources(upstream, policies), backend.kind, format, template)
    recorder = record and Recorder(str(record), keeps_prompts=record_prompts)
    with serving(generator, Access(api_key=api_key, origins=origins), recorder) as client:
        yield client


@contextmanager
def serving(generator, access=None, recorder=None):
    access = access or Access(api_key=None, origins=())
    app = build_app(
        generator, access=access, reasoning_field="reasoning_content", recorder=recorder
    )
    listener, stop = listen("127.0.0.1", 0), asyncio.Event()
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
    served = asyncio.run_coroutine_threadsafe(serve(app, listener, stop), _loop())
    try:
        yield client
    finally:
        client.http.close()
        _loop().call_soon_threadsafe(stop.set)
        served.result(PATIENCE)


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
