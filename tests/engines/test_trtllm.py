"""The TensorRT-LLM plug-in, against a stand-in for that engine's interface."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import toolwire
from tests import ROOT
from tests.support.engines import Reply, documented_command, one_pass, prompt_for, sample
from tests.support.extent import some
from tests.support.kinds import TRIED
from tests.support.samples import SAMPLES, TOOLS, k3
from toolwire._engines.grammars import answer_tag, calls_tag
from toolwire._engines.plugins import register_trtllm
from toolwire._engines.versions import ENGINES
from toolwire._parsing import Start

STAND_IN = Path(__file__).with_name("trtllm_interface")
LAUNCH = "from toolwire._engines.trtllm.launcher import main; main()"


@pytest.fixture(scope="module")
def parsers():
    """Gives the two classes of a name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STAND_IN)
        register_trtllm()
        from tensorrt_llm.llmapi.reasoning_parser import REGISTERED
        from tensorrt_llm.serve.tool_parser.tool_parser_factory import ToolParserFactory

        yield lambda name: (REGISTERED[name], ToolParserFactory.parsers[name])


def serve(classes, text, prompt, *, tools=TOOLS, options=None, stream):
    """As the server's post-processing calls the parsers."""
    thinking, calling = classes
    assert thinking.needs_raw_special_tokens
    assert calling.needs_raw_special_tokens
    for marker, shown in (thinking.reasoning_start, True), (thinking.reasoning_end, False):
        if thinking.resolves_thinking_from_prompt and prompt.rstrip().endswith(marker):
            options = {"thinking": shown, "enable_thinking": shown}
    thinking, calling, reply = thinking(chat_template_kwargs=options), calling(), Reply()
    parts = (
        [*map(thinking.parse_delta, text), thinking.finish()] if stream else [thinking.parse(text)]
    )
    reply.add("".join(part.reasoning_content for part in parts))
    if tools is None:
        return reply.add(content="".join(part.content for part in parts))
    read = calling.parse_streaming_increment if stream else calling.detect_and_parse
    results = [read(part.content, tools) for part in parts]
    for result in [*results, calling.finish(tools)] if stream else results:
        reply.add(content=result.normal_text)
        for call in result.calls:
            reply.add_call(call.tool_index, call.name, call.parameters)
    return reply


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", TRIED)
def test_sample(parsers, name, stream):
    text, is_open = sample(name)
    reply = serve(parsers(f"toolwire_{name}"), text, prompt_for(name, is_open), stream=stream)
    assert reply.essence() == one_pass(text, name, tools=TOOLS, in_reasoning=is_open)


@pytest.mark.parametrize("stream", [False, True])
def test_thinking_off_and_no_tools(parsers, stream):
    text, off = k3("Ok.‹/response›‹/message›"), {"thinking": False}
    reply = serve(parsers("toolwire_kimi_k3"), text, "", tools=None, options=off, stream=stream)
    assert (reply.reasoning, reply.content) == ("", "Ok.")


def test_a_call_comes_whole_or_not_at_all(parsers):
    parser, text = parsers("toolwire_kimi_k2")[1](), SAMPLES["kimi_k2"].partition('"b"')[0]
    results = [*[parser.parse_streaming_increment(c, TOOLS) for c in text], parser.finish(TOOLS)]
    items = [(item.name, item.parameters) for result in results for item in result.calls]
    assert items == [("find", '{"q": "tea", "n": 2}')]


def test_a_new_call_comes_as_one_item(parsers, monkeypatch):
    """For a named tool_choice the server keeps only a result's first item."""
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", "1")
    text = SAMPLES["kimi_k2"].partition("tea")[0]
    (item,) = parsers("toolwire_kimi_k2")[1]().parse_streaming_increment(text, TOOLS).calls
    assert (item.name, item.parameters) == ("find", '{"q": "')


def test_a_streamed_call_that_breaks_off_says_so(parsers, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", "1")
    parser = parsers("toolwire_kimi_k2")[1]()
    parser.parse_streaming_increment(SAMPLES["kimi_k2"].partition("tea")[0], TOOLS)
    assert [call.parameters for call in parser.finish(TOOLS).calls] == ["\n<the call broke off>"]


def test_diagnostics_reach_the_engine_log(parsers, caplog):
    parsers("toolwire_kimi_k2")[1]().detect_and_parse(SAMPLES["kimi_k2"], TOOLS[:1])
    assert [(r.name, "unknown_tool" in r.message) for r in caplog.records] == [("TRT-LLM", True)]


def test_grammar_hooks(parsers):
    parser = parsers("toolwire_kimi_k2")[1]()
    either_start = parser.build_strict_structural_tag_format(TOOLS)
    assert either_start["elements"] == [
        toolwire.build_grammar("kimi_k2", TOOLS, in_reasoning=start).structural_tag()["format"]
        for start in (True, None)
    ]
    info = parser.structure_info()("find")
    assert info.begin.startswith(info.trigger)
    assert "find" in info.begin


@pytest.fixture
def adjusted(parsers, monkeypatch):
    """Gives the server's module of requests, adjusted to a tool parser and a reasoning parser."""
    from tensorrt_llm.serve import openai_protocol as protocol

    from toolwire._engines.trtllm.requests import adjust_requests

    for request in (protocol.ChatCompletionRequest, protocol.ResponsesRequest):
        monkeypatch.setattr(request, "to_sampling_params", request.to_sampling_params)

    def adjusted(*names):
        adjust_requests(*[name and toolwire.get_format(name) for name in names])
        return protocol

    return adjusted


@pytest.mark.parametrize(
    ("choice", "left"),
    [({"type": "function", "function": {"name": "find"}}, "auto"), ("required", "required")],
)
def test_a_call_is_forced_and_markers_get_no_spaces(adjusted, choice, left):
    request = adjusted("kimi_k3", "kimi_k3").ChatCompletionRequest
    # The server hands `required` to Kimi K3's template.
    variables = {"thinking": False} | ({"tool_choice": choice} if choice == left else {})
    asking, plain = request(TOOLS, choice, variables), request(TOOLS, "auto")
    forced, free = asking.to_sampling_params(), plain.to_sampling_params()
    options = {"tool_choice": choice, "parallel_tool_calls": choice == left, "max_text_chars": 0}
    expected = toolwire.build_grammar("kimi_k3", TOOLS, **options).structural_tag()
    assert json.loads(forced.guided_decoding.structural_tag) == expected
    assert asking.tool_choice == left
    assert (free.guided_decoding, free.spaces_between_special_tokens) == (None, False)


@pytest.mark.parametrize("thinking", [False, True])
def test_a_server_that_forces_required_itself_gets_the_grammar_from_the_parser(
    adjusted, parsers, thinking
):
    request = adjusted("qwen3", "qwen3").ChatCompletionRequest(TOOLS, "required")
    assert request.to_sampling_params().guided_decoding is None  # or the server answers 400
    tag = parsers("toolwire_qwen3")[1]().build_required_structural_tag(TOOLS, thinking=thinking)
    start = Start.OPEN if thinking else Start.CLOSED
    forced = calls_tag(toolwire.get_format("qwen3"), TOOLS, start, print, "required")
    expected = {"type": "structural_tag", "format": forced}
    assert json.loads(tag.model_dump_json(by_alias=True)) == expected


@pytest.mark.parametrize("kind", ["ChatCompletionRequest", "ResponsesRequest"])
@pytest.mark.parametrize(
    ("name", "start"),
    [("granite4", Start.CLOSED), ("qwen3", Start.UNDECIDED), ("kimi_k2", Start.OPEN)],
)
def test_a_structured_answer_needs_only_the_reasoning_that_is_open(adjusted, kind, name, start):
    protocol = adjusted(name, name)
    for guided, answer in [
        ({"json": {}}, {"type": "json_schema", "json_schema": {}}),
        ({"json_object": True}, {"type": "json_schema", "json_schema": {"type": "object"}}),
        ({"regex": "a+"}, {"type": "regex", "pattern": "a+"}),
        ({"grammar": 'root ::= "a"'}, {"type": "grammar", "grammar": 'root ::= "a"'}),
    ]:
        request = getattr(protocol, kind)(answer=protocol.GuidedDecodingParams(**guided))
        params = request.to_sampling_params(reasoning_parser=f"toolwire_{name}")
        tag = json.loads(params.guided_decoding.structural_tag)["format"]
        assert tag == answer_tag(toolwire.get_format(name), start, answer)


@pytest.mark.parametrize(
    ("reasoning", "guided", "tag"),
    [("qwen3", {"structural_tag": "own"}, "own"), (None, {"regex": "a"}, "compulsory reasoning")],
)
def test_a_clients_tag_and_the_engines_reasoning_parser_are_left(adjusted, reasoning, guided, tag):
    protocol = adjusted("qwen3", reasoning)
    request = protocol.ChatCompletionRequest(answer=protocol.GuidedDecodingParams(**guided))
    params = request.to_sampling_params(reasoning_parser="a parser")
    assert params.guided_decoding.structural_tag.startswith(tag)


@pytest.mark.parametrize(
    ("version", "fits"),
    [("1.2.1", False), ("1.3.0rc4", True), ("1.4.0rc1", True), ("1.5.0", False)],
)
def test_versions(parsers, monkeypatch, version, fits):
    monkeypatch.setattr("tensorrt_llm.__version__", version)
    assert (ENGINES["trtllm"].version_fault() is None) == fits


def launch(*arguments, before="", path=(STAND_IN,)):
    folders = os.pathsep.join([*map(str, path), os.environ.get("PYTHONPATH", "")])
    return subprocess.run(
        [sys.executable, "-c", f"{before}\n{LAUNCH}", *arguments],
        env=os.environ | {"PYTHONPATH": folders},
        capture_output=True,
        text=True,
    )


def test_the_launcher_registers_before_the_flags_are_read():
    done = launch(*documented_command("toolwire-trtllm-serve"))
    assert done.stdout.split() == ["moonshotai/Kimi-K2.6", "kimi_k2", "kimi_k2"], done.stderr


def test_the_launcher_refuses_a_tool_parser_alone():
    done = launch("model", "--tool_parser", "toolwire_kimi_k2")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "--tool_parser toolwire_kimi_k2 --reasoning_parser toolwire_kimi_k2" in done.stderr


def test_the_launcher_without_the_engine():
    done = launch(path=())
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment"
    ]


@pytest.mark.parametrize(("override", "code"), [("", 1), ("1", 0)])
def test_an_unknown_version_is_refused_unless_overridden(override, code, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_ANY_ENGINE_VERSION", override)
    older = "import tensorrt_llm; tensorrt_llm.__version__ = '1.1.0'"
    done = launch(*documented_command("toolwire-trtllm-serve"), before=older)
    assert done.returncode == code
    assert ("1.3 and 1.4 and do not fit the installed version (1.1.0)" in done.stderr) == code


def test_an_engine_that_does_not_fit_gives_one_message():
    older = "from tensorrt_llm.serve.tool_parser import core_types; del core_types.StructureInfo"
    done = launch(*documented_command("toolwire-trtllm-serve"), before=older)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "are written for TensorRT-LLM" in done.stderr
    assert "StructureInfo" in done.stderr


@pytest.mark.parametrize(
    ("model", "said"),
    some([("examples/acme.jinja", "acme.jinja acme acme"), ("docs", "has no chat template")], 1),
)
def test_the_launcher_learns_the_format(model, said):
    flags = ["--tool_parser", "toolwire_auto", "--reasoning_parser=toolwire_auto"]
    path = os.pathsep.join([str(STAND_IN), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-c", LAUNCH, "--trust_remote_code", model, *flags],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert said in done.stdout + done.stderr
    assert ("uses the new format acme" in done.stderr) == (done.returncode == 0)
