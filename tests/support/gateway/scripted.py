"""A loopback backend that speaks each dialect and writes what a test tells it to."""

import json
import select
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toolwire._gateway.chat.reasoning import QUESTION

CHAT, PROBE = "/v1/chat/completions", [{"role": "user", "content": QUESTION}]
BACKENDS = ("vllm", "sglang", "trtllm", "llamacpp")
GENERATES = {"llamacpp": "/completion", "chat": CHAT}
CONTEXT = 100_000
PATIENCE = 30
"""Seconds after which a test stops waiting for what should have happened at once."""


def encode(text):
    return [*map(ord, text)]


def decode(ids):
    return "".join(map(chr, ids))


def delta(**fields):
    """An event of a chat route."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def own_call(name, arguments, index=0, id=None):
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": index, "id": id, "function": function}])


def in_turn(*scripts):
    """A script for each request."""
    waiting = [*scripts]
    return lambda body: waiting.pop(0)


class Scripted:
    """Its tokens are characters, and its prompt is the messages as JSON, then `opening`."""

    def __init__(self, kind):
        self.kind, self.opening, self.url = kind, "", None
        self.script = ["Hello."]
        """Text to send, an event to send as it is, or a function of the connection. Or a function
        that makes that list from the request."""
        self.ending = "stop"
        """`stop`, `length`, `word` (a stop sequence), or None for no last event."""
        self.chat = None
        """The script of a raw backend's chat route, if it has one."""
        self.probe = ["ok"]
        """What a chat route answers to the gateway's own question, which `probes` collects."""
        self.context = None
        """The `max_model_len` in its list of models."""
        self.limit, self.limit_probes = CONTEXT, 0
        """The default `max_tokens` of vLLM's chat route, and how often an error has told it."""
        self.replies = {}
        """By path: a status with its body and headers, or a function of the connection."""
        self.requests, self.headers, self.probes = [], [], []
        self.waiting, self.left = threading.Event(), threading.Event()

    def body(self, path=None):
        """The last request to a path, or for a completion."""
        paths = [path] if path else [GENERATES.get(self.kind, "/v1/completions"), "/v1/completions"]
        return [body for asked, body in self.requests if asked in paths][-1]

    def prompt(self):
        prompt = self.body()["prompt"]
        return prompt if isinstance(prompt, str) else decode(prompt)

    def render(self, body):
        return json.dumps(body["messages"]) + self.opening

    def answer(self, path, body):
        match self.kind, path:
            case _, "/v1/models":
                card = {"id": "m", "object": "model"}
                card |= {"max_model_len": self.context} if self.context else {}
                return {"object": "list", "data": [card]}
            case "llamacpp", "/apply-template":
                return {"prompt": self.render(body)}
            case "llamacpp", "/tokenize":
                return {"tokens": self.encode(body["content"])}
            case "vllm" | "sglang", "/tokenize":
                ids = self.encode(self.render(body) if "messages" in body else body["prompt"])
                limit = CONTEXT if self.kind == "vllm" else 10**9
                return {"tokens": ids, "count": len(ids), "max_model_len": limit}
            case "vllm", "/detokenize":
                return {"prompt": decode(body["tokens"])}
            case "sglang", "/detokenize":
                return {"text": decode(body["tokens"])}
            case "sglang", "/server_info":
                return {"max_req_input_len": CONTEXT}
        return None

    encode = staticmethod(encode)

    def text_event(self, text):
        if self.kind == "chat":
            return delta(content=text)
        if self.kind == "llamacpp":
            return {"content": text, "stop": False}
        return {"choices": [{"index": 0, "text": text, "finish_reason": None}], "usage": None}

    def last_events(self):
        if self.ending is None:
            return []
        if self.kind == "llamacpp":
            stop_type = {"stop": "eos", "length": "limit"}.get(self.ending, self.ending)
            counts = {"tokens_evaluated": 11, "tokens_predicted": 7}
            counts["stopping_word"] = "END" if self.ending == "word" else ""
            return [{"content": "", "stop": True, "stop_type": stop_type, **counts}]
        matched = {"stop": 2, "word": "END"}.get(self.ending)
        empty = {"delta": {}} if self.kind == "chat" else {"text": ""}
        choice = {"index": 0, **empty, "finish_reason": "stop" if matched else self.ending}
        choice["matched_stop" if self.kind == "sglang" else "stop_reason"] = matched
        usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
        return [{"choices": [choice]}, {"choices": [], "usage": usage}, "[DONE]"]


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        backend = self.backend = self.server.backend
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        if self.path == CHAT and body.get("min_tokens", 0) > backend.limit:
            backend.limit_probes += 1
            refusal = f"min_tokens must be less than or equal to max_tokens={backend.limit}"
            self.reply(400, {"error": {"message": f"{refusal}, got {body['min_tokens']}."}})
            return
        if is_probe := self.path == CHAT and body["messages"] == PROBE:
            backend.probes.append(body)
        else:
            backend.requests.append((self.path, body))
            backend.headers.append(self.headers)
        try:
            if is_probe:
                self.as_chat_route(backend.probe)
            elif reply := backend.replies.get(self.path):
                reply(self) if callable(reply) else self.reply(*reply)
            elif self.path == GENERATES.get(backend.kind, "/v1/completions"):
                self.complete(backend.script(body) if callable(backend.script) else backend.script)
            elif self.path == CHAT and backend.chat:
                script = backend.chat(body) if callable(backend.chat) else backend.chat
                self.as_chat_route(script)
            elif answer := backend.answer(self.path, body):
                self.reply(200, answer)
            else:
                self.reply(404, {"detail": "Not Found"})
        except ConnectionError:
            self.close_connection = True
            backend.left.set()

    do_GET = do_POST  # noqa: N815

    def reply(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.begin(status, {"Content-Length": len(data), **dict(headers)})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def complete(self, script, dialect=None):
        dialect = dialect or self.backend
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for step in script:
            if callable(step):
                step(self)
            else:
                self.event(dialect.text_event(step) if isinstance(step, str) else step)
        for event in dialect.last_events():
            self.event(event)
        self.wfile.write(b"0\r\n\r\n")

    def as_chat_route(self, script):
        self.complete(script, Scripted("chat"))

    def event(self, event):
        data = f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *args):
        pass


def die(connection):
    raise ConnectionError


def hang(connection):
    """Send nothing more, until the gateway closes the connection."""
    connection.backend.waiting.set()
    if select.select([connection.connection], [], [], PATIENCE)[0]:
        raise ConnectionError


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass


@contextmanager
def scripted(backend):
    """Serve a `Scripted`, and set its `url`."""
    with Server(("127.0.0.1", 0), Connection) as server:
        server.backend, backend.url = backend, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        try:
            yield backend
        finally:
            server.shutdown()
