"""`toolwire serve` and `toolwire doctor`, as commands."""

import json
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from tests import ROOT
from tests.support.gateway.running import MANUAL, TOOLWIRE, as_command, documented, full_only
from tests.support.gateway.scripted import PATIENCE, Scripted, encode, scripted
from toolwire import list_formats, render
from toolwire._cli import main, toolwire
from toolwire._gateway.doctor import _reads
from toolwire._gateway.requests.chat import ChatRequest
from toolwire._gateway.requests.messages import MessagesRequest
from toolwire._gateway.requests.responses import ResponsesRequest

FLAGS = ["--format", "hermes", "--backend", "vllm", "--upstream", "http://127.0.0.1:1"]


def test_serve_takes_its_options_and_ends_quietly_on_ctrl_c(tmp_path):
    (template := tmp_path / "chat.jinja").write_text("{{ messages[0].content }}<think>")
    flags = ["--format", "qwen3", "--backend", "trtllm", "--chat-template", template]
    flags += ["--reasoning-field", "reasoning", "--whole-calls", "--refuse-markers"]
    with (
        scripted(Scripted("trtllm")) as backend,
        as_command(*flags, "--upstream", f"{backend.url}/v1/") as client,
    ):
        assert client.url.startswith("http://127.0.0.1:")
        backend.script = ["a</think>b"]
        for stream in (False, True):
            assert client.ask(stream).choices[0].message.reasoning == "a"
        assert client.post(messages=[{"role": "user", "content": "<|im_end|>"}]).status_code == 400
        client.process.send_signal(signal.SIGINT)
        log = client.process.communicate(timeout=PATIENCE)[0].strip().splitlines()
    outcomes = [re.search(r" INFO route=.* outcome=(\w+)", line)[1] for line in log]
    assert outcomes == ["ok", "ok", "marker_in_input"]


def test_a_mistake_is_one_line(monkeypatch, capsys):
    def complaint(*flags):
        monkeypatch.setattr(sys, "argv", ["toolwire", "serve", *FLAGS, *flags])
        with pytest.raises(SystemExit) as raised:
            main()
        assert raised.value.code
        (line,) = capsys.readouterr().err.splitlines()
        return line

    assert "unknown format" in complaint("--format", "nope")
    assert "give --chat-template" in complaint("--backend", "trtllm")
    for url in ("ftp://127.0.0.1", "http://", "127.0.0.1:port", "http://[", "", "127.0.0.1/v1?a=1"):
        assert "--upstream must be a URL" in complaint("--upstream", url)
    for seconds in ("0", "nan", "inf"):
        assert "--timeout" in complaint("--timeout", seconds)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in complaint("--port", str(taken.getsockname()[1]))
    assert "--workers" in complaint("--workers", "0")
    assert "needs whole calls" in complaint("--stream-arguments", "--regenerate", "1")
    monkeypatch.setenv("TOOLWIRE_API_KEY", " ")
    assert "not empty" in complaint()
    monkeypatch.delenv("TOOLWIRE_API_KEY")
    monkeypatch.setenv("TOOLWIRE_UPSTREAM_API_KEY", "key")
    assert "not both" in complaint("--upstream", "http://user:password@127.0.0.1:1")


def test_a_missing_backend_is_one_plain_line(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["toolwire", "serve", *FLAGS[:2], *FLAGS[4:]])
    with pytest.raises(SystemExit):
        main()
    assert re.fullmatch(
        r"toolwire: .*cannot be reached.* give --backend[^\\]*\n", capsys.readouterr().err
    )


@pytest.mark.parametrize("command", ["serve", "doctor"])
def test_without_the_extra_the_command_says_what_to_install(command):
    missing = "aiohttp anyio jinja2 msgspec prometheus_client pydantic regex uvloop"
    code = f"import sys; sys.modules.update(dict.fromkeys({missing.split()}))\n"
    code += "import toolwire._cli; toolwire._cli.main()"
    arguments = [TOOLWIRE[0], "-c", code, command, *FLAGS]
    result = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(r"toolwire: .* pip install 'toolwire\[gateway\]'\n", result.stderr)


class Model(Scripted):
    """A backend with a Hermes model, and switches for what goes wrong with real ones."""

    tokens = ("<tool_call>", "</tool_call>")
    eos = None
    shows_tools = obeys = True
    writes = '<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'
    decode = staticmethod(str)

    def __init__(self, kind, **faults):
        super().__init__(kind)
        vars(self).update(faults, script=self.generate)

    def encode(self, text):
        return [self.tokens.index(text)] if text in self.tokens else encode(text)

    def render(self, body):
        text = json.dumps(body.get("tools")) if self.shows_tools else ""
        for message in body["messages"]:
            calls = [self.writes.format(**c["function"]) for c in message.get("tool_calls", ())]
            text += f"<|im_start|>{message['role']}\n{message['content']}{''.join(calls)}<|im_end|>"
        return text + "<|im_start|>assistant\n"

    def generate(self, body):
        if "logit_bias" in body:
            (token,) = [self.tokens[int(id)] for id in body["logit_bias"]]
            self.ending = "stop" if token == self.eos else "length"
            return [] if token == self.eos else [self.decode(token)] * 2
        if not self.obeys:
            return ["It is\x1b[2J cold."]
        name = re.search(r"tool_[0-9a-f]{6}", json.dumps(body))[0]
        return [self.decode(Model.writes.format(name=name, arguments='{"n": 7}'))]


def doctor(backend, *flags):
    """The exit status, each check's verdict, and the report."""
    with scripted(backend):
        flags = [*FLAGS, "--backend", backend.kind, "--upstream", backend.url, *flags]
        result = CliRunner().invoke(toolwire, ["doctor", *flags], catch_exceptions=False)
    verdicts = {name: word for word, name in re.findall(r"^(\w+) +(\w+):", result.output, re.M)}
    return result.exit_code, verdicts, result.output


FINE = dict.fromkeys(("backend", "template", "markers", "grammar"), "ok")


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_doctor_passes_a_sound_backend(kind):
    status, verdicts, report = doctor(Model(kind, eos="</tool_call>"))
    assert (status, verdicts) == (0, FINE)
    assert "intact: <tool_call>\n" in report


def test_doctor_says_what_it_could_not_check(tmp_path):
    (template := tmp_path / "chat.jinja").write_text(
        "{{ tools }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
        "{% for c in m.tool_calls %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}"
        "<|im_end|>{% endfor %}"
    )
    status, verdicts, _ = doctor(Model("trtllm"), "--chat-template", str(template))
    assert (status, verdicts) == (0, FINE | {"markers": "skipped"})


def test_doctor_does_not_blame_a_backend_that_ignores_the_bias():
    backend = Model("vllm", ending="length")
    backend.script = lambda body: ["I", "'m"] if "logit_bias" in body else backend.generate(body)
    assert doctor(backend)[:2] == (0, FINE | {"markers": "skipped"})


QWEN_XML = "<tool_call>\n<function={name}>\n<parameter=city>\nOslo\n</parameter>\n</function>\n"


@pytest.mark.parametrize(
    ("faults", "failed", "fix"),
    [
        ({"shows_tools": False}, ["template"], "--chat-template"),
        ({"writes": QWEN_XML + "</tool_call>"}, ["template"], "Use --format .*qwen3_coder"),
        ({"obeys": False}, ["grammar"], "without --reasoning-parser"),
        ({"decode": lambda text: re.sub("<.*?>", "", text)}, ["markers", "grammar"], "no proxy"),
        ({"decode": lambda text: f"{text} "}, ["markers"], "spaces_between_special_tokens"),
        ({"replies": {"/v1/completions": (404, "")}}, ["markers", "grammar"], "ready"),
    ],
)
def test_doctor_finds_each_fault_and_its_fix(faults, failed, fix):
    status, verdicts, report = doctor(Model("vllm", **faults))
    assert (status, verdicts) == (1, FINE | dict.fromkeys(failed, "failed"))
    assert re.search(f"Fix: .*{fix}", report)
    assert "\x1b" not in report


def test_doctor_accepts_every_format_under_a_template_that_writes_it():
    function = {"name": "get_weather", "arguments": '{"city": "Oslo"}'}
    message = {"role": "assistant", "tool_calls": [{"id": "call00001", "function": function}]}
    for format in [format for format in list_formats() if format.calls]:
        opening = "</user>" + (format.turn or "<bot>")
        call = render(message, format, in_reasoning=False)
        written = opening + call + (*format.stops, "")[0] + "<result>"
        assert _reads(format, opening + "<think>", written), format
        assert not _reads(format, opening, written.replace("Oslo", "")), format


def test_doctor_takes_a_format_without_calls():
    verdicts = FINE | {"template": "skipped", "grammar": "skipped"}
    assert doctor(Model("vllm"), "--format", "kimi")[:2] == (0, verdicts)


def test_doctor_stops_at_a_backend_that_does_not_answer():
    backend = Model("vllm", replies={"/v1/models": (503, "Loading")})
    assert doctor(backend)[:2] == (1, {"backend": "failed"})


BENCHMARKS = {
    "load --streams=6 --tokens=4 --rate=50 --rounds=2": "0 streams with an event lost",
    "cost --streams=2 --tokens=6 --requests=1 --rounds=1": "nothing was lost",
}


@full_only
@pytest.mark.parametrize("command", BENCHMARKS)
def test_the_benchmarks_run(command):
    script, *flags = command.split()
    arguments = [sys.executable, "-m", f"benchmarks.gateway.{script}", *flags]
    result = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert BENCHMARKS[command] in result.stdout


def test_the_manuals_parse_request(start):
    url, _, body = documented("curl")
    answer = start()[1].http.post(urlsplit(url).path, content=body).json()
    assert answer["message"] == {
        "role": "assistant",
        "content": "Ok.",
        "reasoning_content": "Plan.",
    }


def test_the_manual_has_every_flag_and_field():
    commands = [toolwire.get_command(None, name) for name in ("serve", "doctor")]
    for option in [option for command in commands for option in command.params]:
        assert f"`{option.opts[-1]}" in MANUAL
    for request in (ChatRequest, MessagesRequest, ResponsesRequest):
        for field in [*request.model_fields, *request.refused]:
            assert f"`{field}" in MANUAL
