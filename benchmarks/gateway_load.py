"""Many streams at once on loopback, straight from a scripted backend and through the gateway.

Every token carries its number and the time at which it was sent. Half are content and half are a
call's argument. Exits with 1 if one is lost or out of order, or if the gateway's memory grows.
Needs the gateway extra, and Linux for the gateway's own readings of its memory and CPU time.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import httpx2
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

MAX_GROWTH = 1.1
"""Memory after the last round, over that after the first."""

TOKEN = re.compile(r"(\d+)/(\d+)@([\d.]+);")
TOOL = {"type": "function", "function": {"name": "save", "parameters": {"type": "object"}}}
OPENER, CLOSER = '<tool_call>\n{"name": "save", "arguments": {"text": "', '"}}\n</tool_call>'


def run_backend(listener: socket.socket, tokens: int, rate: float) -> None:
    """As vLLM would answer. A prompt is one id, the number of its stream."""

    def event(text: str, finish_reason: str | None = None) -> str:
        choice = {"index": 0, "text": text, "finish_reason": finish_reason}
        return f"data: {json.dumps({'choices': [choice]})}\n\n"

    async def events(stream: int) -> AsyncIterator[str]:
        for number in range(tokens):
            if number == tokens // 2:
                yield event(OPENER)
            yield event(f"{stream}/{number}@{time.monotonic():.6f};")
            await asyncio.sleep(1 / rate)
        yield event(CLOSER, "stop") + "data: [DONE]\n\n"

    async def tokenize(request: Request) -> Response:
        stream = int((await request.json())["messages"][0]["content"])
        return JSONResponse({"tokens": [stream], "count": 1, "max_model_len": 2**20})

    async def detokenize(request: Request) -> Response:
        return JSONResponse({"prompt": "<|im_start|>assistant\n"})

    async def complete(request: Request) -> Response:
        (stream,) = (await request.json())["prompt"]
        return StreamingResponse(events(stream), media_type="text/event-stream")

    handlers = {"/tokenize": tokenize, "/detokenize": detokenize, "/v1/completions": complete}
    app = Starlette(routes=[Route(path, handlers[path], methods=["POST"]) for path in handlers])
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


@dataclass
class Tally:
    first: list[float] = field(default_factory=list)
    """Seconds from each request to its first token."""
    delays: list[float] = field(default_factory=list)
    """Seconds that each token took from the backend to the client."""
    damaged: int = 0
    open: int = 0
    most_open: int = 0


async def read_stream(
    client: httpx2.AsyncClient, url: str, stream: int, tokens: int, tally: Tally
) -> None:
    # The backend reads `prompt`, and the gateway the rest.
    chat = {"messages": [{"role": "user", "content": str(stream)}], "tools": [TOOL], "stream": True}
    body = chat if "/chat/" in url else {"prompt": [stream]}
    seen, last, start = [], "", time.monotonic()
    async with client.sse(url, method="POST", json=body) as events:
        tally.open += 1
        tally.most_open = max(tally.most_open, tally.open)
        async for event in events:
            now, last = time.monotonic(), event.data
            for owner, number, sent in TOKEN.findall(event.data):
                if not seen:
                    tally.first.append(now - start)
                tally.delays.append(now - float(sent))
                seen.append((int(owner), int(number)))
        tally.open -= 1
    tally.damaged += last != "[DONE]" or seen != [(stream, number) for number in range(tokens)]


async def run_round(url: str, options: argparse.Namespace, tally: Tally) -> None:
    """Streams start over the first third of one stream's time, so all are open for the rest."""
    pause = options.tokens / options.rate / 3 / options.streams
    limits = httpx2.Limits(max_connections=None)
    async with (
        httpx2.AsyncClient(limits=limits, timeout=60, trust_env=False) as client,
        asyncio.TaskGroup() as tasks,
    ):
        start = time.monotonic()
        for stream in range(options.streams):
            await asyncio.sleep(start + stream * pause - time.monotonic())
            tasks.create_task(read_stream(client, url, stream, options.tokens, tally))


def reading(gateway: str, name: str) -> float:
    text = httpx2.get(f"{gateway}/metrics", trust_env=False).text
    families = text_string_to_metric_families(text)
    return next(s.value for family in families for s in family.samples if s.name == name)


def measure(backend: str, gateway: str, options: argparse.Namespace) -> bool:
    direct, through, memory = Tally(), Tally(), []
    cpu = -reading(gateway, "process_cpu_seconds_total")
    for _ in range(options.rounds):
        asyncio.run(run_round(f"{backend}/v1/completions", options, direct))
        asyncio.run(run_round(f"{gateway}/v1/chat/completions", options, through))
        memory.append(reading(gateway, "process_resident_memory_bytes") / 2**20)
    cpu += reading(gateway, "process_cpu_seconds_total")

    print(f"{through.most_open} streams at once, {options.rate:g} tokens/s each")
    print(f"{'ms':24}{'direct':>9}{'gateway':>9}{'added':>9}{'ratio':>7}")
    for title, name in (("first token", "first"), ("each token", "delays")):
        cuts = [statistics.quantiles(getattr(t, name), n=100) for t in (direct, through)]
        for percentile in (50, 99):
            a, b = (1000 * cut[percentile - 1] for cut in cuts)
            print(f"{f'{title}, p{percentile}':24}{a:9.2f}{b:9.2f}{b - a:9.2f}{b / a:7.1f}")
    count, damaged = len(through.delays), through.damaged + direct.damaged
    print(f"{count} tokens, {damaged} streams with an event lost or out of order")
    print(f"gateway CPU: {cpu / count * 1e6:.0f} µs a token, requests included")
    print("gateway MiB after each round:", *(f"{size:.1f}" for size in memory))
    return not damaged and memory[-1] <= MAX_GROWTH * memory[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--tokens", type=int, default=60, help="in each stream")
    parser.add_argument("--rate", type=float, default=5, help="tokens a second in each stream")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()

    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    arguments = listener, options.tokens, options.rate
    multiprocessing.Process(target=run_backend, args=arguments, daemon=True).start()
    backend = f"http://127.0.0.1:{listener.getsockname()[1]}"
    flags = ["--format", "hermes", "--backend", "vllm", "--upstream", backend, "--port", "0"]
    command = [sys.executable, "-m", "toolwire", "serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            gateway = server.stdout.readline().split()[-1].removesuffix("/v1")
            return 0 if measure(backend, gateway, options) else 1
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
