"""The CPU that `toolwire serve` spends on a token and on a request, beside a bare TCP proxy.

One process plays a vLLM-shaped backend and the clients. At each step the backend writes one event
to every stream whose client has the token before it, so events are never coalesced, however slow
the server or busy the machine. Only the CPU time (user + system) of the server under test counts.
The events have token ids if those are asked for, as the gateway does.
Needs Linux and the gateway extra. Exits with 1 if anything is lost.
The last line is the gateway's CPU for a token over the proxy's.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

HOST, FORMAT, CHAT, COMPLETIONS = (
    "127.0.0.1",
    "qwen3_coder",
    "/v1/chat/completions",
    "/v1/completions",
)
MARK = b"~"
"""Each token has one, and nothing else does, so a client counts tokens without decoding."""
PATIENCE = 30
CONTROLS = ["<|im_end|>", "<|endoftext|>", "<think>", "</think>", "<tool_call>", "</tool_call>"]
CONTROL = re.compile("(" + "|".join(map(re.escape, CONTROLS)) + ")")


# What is asked, and what the model writes.


def tool(name, extra=0):
    properties = {
        key: {"type": "string", "description": f"The {key}."} for key in ("path", "content")
    }
    kinds = [
        {"type": "integer", "minimum": 0},
        {"type": "boolean"},
        {"enum": ["a", "b", "c"]},
        {"type": "array", "items": {"type": "string"}},
    ]
    properties |= {
        f"option_{n}": kinds[n % 4] | {"description": "An option."} for n in range(extra)
    }
    parameters = {"type": "object", "properties": properties, "required": ["path"]}
    about = f"Run {name}. " + "Use it when the task calls for it, and not otherwise. " * extra * 2
    return {
        "type": "function",
        "function": {"name": name, "description": about, "parameters": parameters},
    }


def agent_history():
    messages = [
        {"role": "system", "content": "You are a careful coding agent.\n" * 200},
        {"role": "user", "content": "Fix the bug."},
    ]
    while len(json.dumps(messages)) < 100_000:
        n = len(messages) // 2 - 1
        function = {"name": "tool_1", "arguments": json.dumps({"path": f"src/part_{n}.py"})}
        call = {"id": f"call_{n}", "type": "function", "function": function}
        code = f'def part_{n}(items):\n    return [item["name"] for item in items]\n\n' * 30
        messages.append({"role": "assistant", "content": "I will read it.", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": code})
    return messages


SMALL = {
    "messages": [{"role": "user", "content": "Write the file."}],
    "tools": [tool("write_file")],
}
AGENT = {
    "messages": agent_history(),
    "tools": [tool("write_file"), *(tool(f"tool_{n}", 4) for n in range(29))],
}
REQUESTS = {"small": SMALL, "agent": AGENT, "agent + grammar": AGENT | {"tool_choice": "required"}}


@cache
def script(length):
    """Tokens, a third each of reasoning, content and an argument; and what those three must be."""
    words, third = [f" word{n}~" for n in range(length)], length // 3
    parts = [
        "".join(part) for part in (words[:third], words[third : 2 * third], words[2 * third :])
    ]
    words[third] = "\n</think>\n\n" + words[third]
    opener = "\n\n<tool_call>\n<function=write_file>\n<parameter=path>\n"
    words[2 * third] = opener + words[2 * third]
    return words, "\n</parameter>\n</function>\n</tool_call>", parts


def framed(event):
    data = b"data: %b\n\n" % (
        event if type(event) is bytes else json.dumps(event, separators=(",", ":")).encode()
    )
    return b"%x\r\n%b\r\n" % (len(data), data)


def ids_of(text):
    """Each control is a token, and so is each word between them."""
    ids = []
    for piece in CONTROL.split(text):
        words = re.findall(r"\s?\S+|\s", piece) if "<" not in piece else piece
        ids += [150_000 + CONTROLS.index(piece)] if piece in CONTROLS else [1234] * len(words)
    return ids


@cache
def events(length, is_chat, has_ids):
    """vLLM's events, framed: one for each token, then all that ends the stream."""
    kind = "chat.completion.chunk" if is_chat else "text_completion"
    header = {"id": "cmpl-" + "0" * 32, "object": kind, "created": 1, "model": "m"}

    def event(text, finish=None):
        body = {"delta": {"content": text}} if is_chat else {"text": text}
        choice = {
            "index": 0,
            **body,
            "logprobs": None,
            "finish_reason": finish,
            "stop_reason": None,
        }
        choice["token_ids"] = ids_of(text) if has_ids else None
        return framed(header | {"choices": [choice], "usage": None})

    words, closer, _ = script(length)
    usage = {"prompt_tokens": 11, "completion_tokens": length, "total_tokens": length + 11}
    last = (
        event(closer, "stop") + framed(header | {"choices": [], "usage": usage}) + framed(b"[DONE]")
    )
    return [*map(event, words), last + b"0\r\n\r\n"]


@cache
def tokenized(length):
    ids = [n * 7919 % 150_000 for n in range(length)]
    answer = {"count": length, "max_model_len": 262_144, "tokens": ids}
    return json.dumps(answer, separators=(",", ":")).encode()


ANSWERS = {
    "/detokenize": {"prompt": "<|im_start|>assistant\n<think>\n"},
    "/v1/models": {"object": "list", "data": [{"id": "m", "object": "model", "owned_by": "vllm"}]},
    "/health": {},
    "/version": {"version": "0.35.0"},
}


# The backend and the clients.

streams = {}
"""By the `seed` of their requests, which gateways pass on."""
seeds = count(1)


class Backend(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.data = transport, bytearray()

    def data_received(self, data):
        self.data += data
        if (end := self.data.find(b"\r\n\r\n")) < 0:
            return
        head = bytes(self.data[:end]).lower()
        length = int(found[1]) if (found := re.search(rb"content-length: *(\d+)", head)) else 0
        if len(self.data) < end + 4 + length:
            return
        body, self.data, path = self.data[end + 4 :], bytearray(), head.split()[1].decode()
        if b'"min_tokens"' in body:  # so the gateway asks for the default output limit
            self.transport.write(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 2\r\n\r\n{}")
            return
        if path in (CHAT, COMPLETIONS):
            stream = streams[int(re.search(rb'"seed": ?(\d+)', body)[1])]
            self.transport.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream; charset=utf-8\r\n"
                b"transfer-encoding: chunked\r\n\r\n"
            )
            stream.events = events(stream.length, path == CHAT, b"return_token_ids" in body)
            stream.backend = self.transport
            stream.had_grammar, stream.closes = (
                b"structural_tag" in body,
                b"connection: close" in head,
            )
            if not stream.is_paced:
                while stream.sent <= stream.length:
                    stream.send()
            return
        if path != "/tokenize":
            reply = json.dumps(ANSWERS.get(path, {})).encode()
        elif b'"messages"' in body[:100]:
            reply = tokenized(length // 400 * 100 + 50)
        else:
            reply = json.dumps({"tokens": ids_of(json.loads(body)["prompt"])}).encode()
        status = b"200 OK" if path == "/tokenize" or path in ANSWERS else b"404 Not Found"
        self.transport.write(
            b"HTTP/1.1 %b\r\ncontent-type: application/json\r\n"
            b"content-length: %d\r\n\r\n%b" % (status, len(reply), reply)
        )


class Stream(asyncio.Protocol):
    """One request: its client's end, and what the backend has sent for it."""

    def __init__(self, length, is_paced):
        self.length, self.is_paced, self.backend = length, is_paced, None
        self.sent = self.received = 0
        self.data, self.done = bytearray(), asyncio.get_running_loop().create_future()

    async def open(self, server, request):
        streams[seed := next(seeds)] = self
        body = b'{"model":"m","stream":true,"seed":%d,%b' % (seed, request[1:])
        self.client, _ = await asyncio.get_running_loop().create_connection(
            lambda: self, HOST, server.port
        )
        self.client.write(
            b"POST %b HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            b"content-length: %d\r\n\r\n%b" % (server.path.encode(), len(body), body)
        )

    def send(self):
        self.backend.write(self.events[self.sent])
        self.sent += 1
        if self.sent > self.length and self.closes:
            self.backend.close()

    def data_received(self, data):
        self.data += data
        self.received += data.count(MARK)
        if self.data.endswith(b"\r\n0\r\n\r\n") or not self.data.startswith(b"HTTP/1.1 200"):
            self.client.close()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_result(None)

    def check(self, server):
        """Decode the whole response, and compare it with what the model wrote."""
        data, body = bytes(self.data), bytearray()
        assert data.startswith(b"HTTP/1.1 200"), data[:600]
        at = data.index(b"\r\n\r\n") + 4
        while size := int(data[at : (end := data.index(b"\r\n", at))], 16):
            body += data[end + 2 : end + 2 + size]
            at = end + size + 4
        *lines, last = [line[5:].strip() for line in body.splitlines() if line.startswith(b"data:")]
        assert last == b"[DONE]", last
        choices = [choice for line in lines for choice in json.loads(line)["choices"]]
        deltas = [choice.get("delta", {"content": choice.get("text")}) for choice in choices]
        reasoning, content = (
            "".join(d.get(k) or "" for d in deltas) for k in ("reasoning_content", "content")
        )
        words, closer, parts = script(self.length)
        if not server.parses:
            assert content == "".join(words) + closer, content
            return
        arguments = "".join(
            c["function"]["arguments"] for d in deltas for c in d.get("tool_calls", ())
        )
        assert [reasoning, content, json.loads(arguments)["path"]] == parts, (
            reasoning,
            content,
            arguments,
        )
        assert choices[-1]["finish_reason"] == "tool_calls", choices[-1]


# The servers under test.


class Server:
    def __init__(self, name, command, port, *, path=CHAT, parses=True):
        self.name, self.command, self.port, self.path = name, [*map(str, command)], port, path
        self.parses = parses

    def pids(self):
        found = [self.process.pid]
        for pid in found:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with suppress(OSError):  # the thread has ended
                    found += map(int, children.read_text().split())
        return found

    def cpu(self):
        """Seconds of user and system time, of all its threads and processes."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.pids())

    @asynccontextmanager
    async def running(self):
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)  # a line for each request
        self.process = subprocess.Popen(self.command, **quiet)
        try:
            async with asyncio.timeout(PATIENCE):
                while True:
                    assert self.process.poll() is None, f"{self.name} did not start"
                    try:
                        (await asyncio.open_connection(HOST, self.port))[1].close()
                        break
                    except OSError:
                        await asyncio.sleep(0.1)
            yield self
        finally:
            for pid in self.pids() if self.process.poll() is None else ():
                os.kill(pid, 9)
            self.process.wait()


async def per_token(server, width, length, rate, seconds):
    """CPU seconds for a token, up to the call or the time limit. A call's tokens are held back."""
    batch, request = [Stream(length, True) for _ in range(width)], json.dumps(SMALL).encode()

    async def run_to(goal, until=float("inf")):
        due = time.monotonic()
        while any(
            s.received < s.sent or (s.sent < goal and time.monotonic() < until) for s in batch
        ):
            for stream in batch:
                assert not stream.done.done(), bytes(stream.data[-600:])
                if (
                    stream.backend
                    and stream.received == stream.sent < goal
                    and time.monotonic() < until
                ):
                    stream.send()
            due = max(due + 1 / rate, time.monotonic())
            await asyncio.sleep(due - time.monotonic())

    async with asyncio.timeout(PATIENCE + seconds):
        await asyncio.gather(*(stream.open(server, request) for stream in batch))
        await run_to(1)
        before = server.cpu()
        await run_to(length // 3 * 2, time.monotonic() + seconds)
        spent, tokens = server.cpu() - before, sum(stream.sent - 1 for stream in batch)
        for stream in batch:
            while stream.sent <= length:
                stream.send()
        await asyncio.gather(*(stream.done for stream in batch))
    for stream in batch:
        stream.check(server)
    return spent / tokens


async def per_request(server, kind, number):
    """CPU seconds for a request of three tokens, each on a new connection, one after another."""
    request, before = json.dumps(REQUESTS[kind]).encode(), server.cpu()
    for _ in range(number):
        async with asyncio.timeout(PATIENCE):
            await (stream := Stream(3, False)).open(server, request)
            await stream.done
        stream.check(server)
        assert not server.parses or stream.had_grammar == ("grammar" in kind)
    await asyncio.sleep(0.02)
    return (server.cpu() - before) / number


async def proxy(port, upstream):
    """The floor: bytes in, bytes out, on the standard event loop."""
    loop = asyncio.get_running_loop()

    class End(asyncio.Protocol):
        def __init__(self, other=None):
            self.other = other

        def connection_made(self, transport):
            self.transport, self.early = transport, []
            if self.other is None:
                self.task = loop.create_task(self.connect())

        async def connect(self):
            self.other, _ = await loop.create_connection(
                lambda: End(self.transport), HOST, upstream
            )
            self.other.write(b"".join(self.early))

        def data_received(self, data):
            self.other.write(data) if self.other else self.early.append(data)

        def connection_lost(self, error):
            if self.other:
                self.other.close()

    await (await loop.create_server(End, HOST, port, backlog=1024)).serve_forever()


def floor(port, upstream):
    command = [sys.executable, "-m", __spec__.name, "--proxy", port, upstream]
    return Server("TCP proxy", command, port, path=COMPLETIONS, parses=False)


def gateway(port, upstream):
    options = ["--format", FORMAT, "--backend", "vllm", "--upstream", f"http://{HOST}:{upstream}"]
    command = [sys.executable, "-m", "toolwire", "serve", *options, "--port", port]
    return Server("toolwire serve", command, port)


def free_ports(number):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(number)]
        return [each.getsockname()[1] for each in taken]


async def main(chosen):
    backend = await asyncio.get_running_loop().create_server(Backend, HOST, 0, backlog=1024)
    upstream = backend.sockets[0].getsockname()[1]
    ports = free_ports(2)
    servers = gateway(ports[0], upstream), floor(ports[1], upstream)
    results, until = {}, time.monotonic() + 45
    async with servers[0].running(), servers[1].running():
        for server in servers:  # the first request of a kind imports and compiles
            for kind in REQUESTS:
                await per_request(server, kind, 1)
        for _ in range(chosen.rounds):
            for server in servers:
                for kind in REQUESTS:
                    cost = await per_request(server, kind, chosen.requests)
                    results.setdefault(f"request, {kind}", {}).setdefault(server, []).append(cost)
                cost = await per_token(server, chosen.streams, chosen.tokens, chosen.rate, 6)
                results.setdefault("token", {}).setdefault(server, []).append(cost)
            if time.monotonic() > until:
                break
    backend.close()
    print(f"{chosen.streams} streams at up to {chosen.rate:g} tokens/s; nothing was lost.")
    title = f"CPU µs, median of {len(results['token'][servers[0]])}"
    print(f"{title:28}{servers[0].name:>16}{servers[1].name:>12}{'ratio':>8}")
    for name, costs in results.items():
        ours, least = (statistics.median(costs[server]) * 1e6 for server in servers)
        print(f"{name:28}{ours:16.1f}{least:12.1f}{ours / least:8.1f}")
    plain, constrained = (results[f"request, {kind}"][servers[0]] for kind in list(REQUESTS)[1:])
    ratio = statistics.median(constrained) / statistics.median(plain)
    print(f"An agent's request with a grammar, over one without: {ratio:.2f}")
    print(f"{ours / least:.2f}")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--streams", type=int, default=100)
    options.add_argument("--tokens", type=int, default=60, help="in each stream")
    options.add_argument("--rate", type=float, default=50, help="steps a second")
    options.add_argument("--requests", type=int, default=8, help="of each kind, in a round")
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--proxy", type=int, nargs=2, help=argparse.SUPPRESS)
    chosen = options.parse_args()
    asyncio.run(proxy(*chosen.proxy) if chosen.proxy else main(chosen))
