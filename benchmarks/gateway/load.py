"""Many streams at once on loopback, straight from a scripted backend and through the gateway.

Every token carries its number and the time at which it was sent. Half are content and half are a
call's argument. The streams take the three protocols in turn.
Exits with 1 if one is lost or out of order, or if the gateway's memory grows.
Needs the gateway extra, and Linux for the gateway's own readings of its memory and CPU time.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import resource
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

MAX_GROWTH = 1.1
"""Memory after the last round, over that after the first."""

TOKEN = re.compile(r"(\d+)/(\d+)@([\d.]+);")
CALL = re.compile("arguments|partial_json")
FUNCTION = {"name": "save", "parameters": {"type": "object"}}
# By route: a tool, the field for messages, and the end of the stream.
PROTOCOLS = {
    "/v1/chat/completions": ({"type": "function", "function": FUNCTION}, "messages", "[DONE]"),
    "/v1/messages": ({"name": "save", "input_schema": {}}, "messages", "message_stop"),
    "/v1/responses": ({"type": "function", **FUNCTION}, "input", "[DONE]"),
}
OPENER, CLOSER = '<tool_call>\n{"name": "save", "arguments": {"text": "', '"}}\n</tool_call>'


def run_backend(listener: socket.socket, streams: int, tokens: int, rate: float) -> None:
    """As vLLM would answer. A prompt is one id, the number of its stream."""
    everyone = asyncio.Barrier(streams)  # so that all are open at once, however slow the machine

    def event(text: str, finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "text": text, "finish_reason": finish_reason}
        return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()

    async def tokenize(request: web.Request) -> web.Response:
        if "messages" not in (body := await request.json()):  # no marker is one token here
            return web.json_response({"tokens": [0, 0], "count": 2})
        stream = int(body["messages"][0]["content"])
        return web.json_response({"tokens": [stream], "count": 1, "max_model_len": 2**20})

    async def detokenize(request: web.Request) -> web.Response:
        return web.json_response({"prompt": "<|im_start|>assistant\n"})

    async def complete(request: web.Request) -> web.StreamResponse:
        (stream,) = (await request.json())["prompt"]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for number in range(tokens):
            if number == tokens // 2:
                await everyone.wait()
                await response.write(event(OPENER))
            await response.write(event(f"{stream}/{number}@{time.monotonic():.6f};"))
            await asyncio.sleep(1 / rate)
        await response.write_eof(event(CLOSER, "stop") + b"data: [DONE]\n\n")
        return response

    handlers = {"/tokenize": tokenize, "/detokenize": detokenize, "/v1/completions": complete}
    app = web.Application()
    app.add_routes(web.post(path, handler) for path, handler in handlers.items())
    web.run_app(app, sock=listener, backlog=2048, print=None)


@dataclass
class Tally:
    first: list[float] = field(default_factory=list)
    """Seconds from each request to its first token."""
    delays: list[float] = field(default_factory=list)
    """Seconds that each token before the call took from the backend to the client."""
    tokens: int = 0
    damaged: int = 0
    open: int = 0
    most_open: int = 0


def request_for(url: str, stream: int, *, is_direct: bool) -> tuple[str, dict, str]:
    """Its address, its body, and what its last event holds."""
    if is_direct:
        return f"{url}/v1/completions", {"prompt": [stream]}, "[DONE]"
    route = list(PROTOCOLS)[stream % len(PROTOCOLS)]
    tool, field, ending = PROTOCOLS[route]
    messages = [{"role": "user", "content": str(stream)}]
    return url + route, {field: messages, "tools": [tool], "stream": True}, ending


async def read_stream(
    client: aiohttp.ClientSession, request: tuple[str, dict, str], tally: Tally
) -> list[tuple[int, int]]:
    url, body, ending = request
    seen, last, start = [], "", time.monotonic()
    async with client.post(url, json=body) as response:
        tally.open += 1
        tally.most_open = max(tally.most_open, tally.open)
        async for line in response.content:
            if not line.startswith(b"data:"):
                continue
            now, last = time.monotonic(), line.decode()
            if '"response.' in last and '.delta"' not in last:  # these repeat the text
                continue
            for owner, number, sent in TOKEN.findall(last):
                if not seen:
                    tally.first.append(now - start)
                if not CALL.search(last):  # a call is held until it is whole
                    tally.delays.append(now - float(sent))
                tally.tokens += 1
                seen.append((int(owner), int(number)))
        tally.open -= 1
    return seen if ending in last else []


async def run_round(url: str, options: argparse.Namespace, tally: Tally, is_direct: bool) -> None:
    """Streams start over the first third of one stream's time."""
    pause, streams = options.tokens / options.rate / 3 / options.streams, []
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        start = time.monotonic()
        for stream in range(options.streams):
            await asyncio.sleep(start + stream * pause - time.monotonic())
            request = request_for(url, stream, is_direct=is_direct)
            streams.append(asyncio.create_task(read_stream(client, request, tally)))
        for stream, seen in enumerate(await asyncio.gather(*streams)):
            tally.damaged += seen != [(stream, number) for number in range(options.tokens)]


def reading(gateway: str, name: str) -> float:
    without_proxies = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxies.open(f"{gateway}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return next(s.value for family in families for s in family.samples if s.name == name)


def measure(backend: str, gateway: str, options: argparse.Namespace) -> bool:
    direct, through, memory = Tally(), Tally(), []
    cpu = -reading(gateway, "process_cpu_seconds_total")
    for _ in range(options.rounds):
        asyncio.run(run_round(backend, options, direct, is_direct=True))
        asyncio.run(run_round(gateway, options, through, is_direct=False))
        memory.append(reading(gateway, "process_resident_memory_bytes") / 2**20)
    cpu += reading(gateway, "process_cpu_seconds_total")

    print(f"{through.most_open} streams at once, {options.rate:g} tokens/s each")
    print(f"{'ms':24}{'direct':>9}{'gateway':>9}{'added':>9}{'ratio':>7}")
    for title, name in (("first token", "first"), ("each token", "delays")):
        cuts = [statistics.quantiles(getattr(t, name), n=100) for t in (direct, through)]
        for percentile in (50, 99):
            a, b = (1000 * cut[percentile - 1] for cut in cuts)
            print(f"{f'{title}, p{percentile}':24}{a:9.2f}{b:9.2f}{b - a:9.2f}{b / a:7.1f}")
    count, damaged = through.tokens, through.damaged + direct.damaged
    print(f"{count} tokens, {damaged} streams with an event lost or out of order")
    print(f"gateway CPU: {cpu / count * 1e6:.0f} µs a token, requests included")
    print("gateway MiB after each round:", *(f"{size:.1f}" for size in memory))
    return not damaged and memory[-1] <= MAX_GROWTH * memory[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--tokens", type=int, default=60, help="in each stream")
    parser.add_argument("--rate", type=float, default=5, help="tokens a second in each stream")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    arguments = listener, options.streams, options.tokens, options.rate
    multiprocessing.Process(target=run_backend, args=arguments, daemon=True).start()
    backend = f"http://127.0.0.1:{listener.getsockname()[1]}"
    flags = ["--format", "hermes", "--backend", "vllm", "--upstream", backend, "--port", "0"]
    command = [sys.executable, "-m", "toolwire", "serve", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            gateway = server.stdout.readline().split()[-1].removesuffix("/v1")
            return 0 if measure(backend, gateway, options) else 1
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
