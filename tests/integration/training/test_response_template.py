"""Each export, read by transformers' own parser."""

import json
from contextlib import suppress

import pytest
from transformers.utils.chat_parsing import ResponseParser, parse_response

import toolwire
from tests.support.checks import calls, same_json, schema_of, tool_with
from tests.support.conformance import FIXTURES, prompt_of
from toolwire import RenderError, ToolCall, Turn
from toolwire._core.markers import markers_of

ARGUMENTS = {
    "find": {"q": "tea", "n": 2},
    "files.write-all": {"text": "\n  a \"b\" \\n <c> & {d}, 'é' 🍵\n\n", "path": "7", "empty": ""},
    "save": {"o": {"a": [{"b": 1}, {"c": "]"}]}, "list": [1.5, "x"], "yes": True, "no": False},
    "status": {},
}
TOOLS = [tool_with(name, schema_of(arguments)) for name, arguments in ARGUMENTS.items()]
CALLS = [ToolCall("", name, json.dumps(arguments)) for name, arguments in ARGUMENTS.items()]
TURNS = [
    Turn(reasoning, content, made)
    for reasoning in (None, "Plan.", "  One,\n\ntwo.\n")
    for content in (None, "So.", " A [b], {c}\n\nand <d>.\n")
    for made in ([], CALLS[:1], CALLS[-1:], CALLS)
]
REFUSED = {
    "apertus": "a tool's name is a JSON key",
    "minicpm5": "as Python prints them",
    "minimax_m3": "nested elements",
    "olmo3": "in no list",
    "sarashina": "as Python prints them",
    "seed_oss": "as Python prints them",
}
EXPORTED = [format for format in toolwire.list_formats() if format.name not in REFUSED]
every_export = pytest.mark.parametrize("format", EXPORTED, ids=lambda format: format.name)


def exported(format):
    return json.loads(json.dumps(toolwire.response_template(format)))


def prompt(format, in_reasoning):
    opener = markers_of(format).reasoning[0].opener if in_reasoning else ""
    return f"Why?{format.turn}{opener}"


def is_same(message, turn):
    made = [call["function"] for call in message.get("tool_calls", [])]
    theirs = [(function["name"], function["arguments"]) for function in made]
    texts = message.get("reasoning_content"), message.get("content")
    return texts == (turn.reasoning, turn.content) and same_json(theirs, calls(turn))


def written(format, turns):
    for turn in turns:
        for in_reasoning in (False, True) if format.reasoning else (False,):
            try:
                text = toolwire.render(turn, format, in_reasoning=in_reasoning, tools=TOOLS)
            except RenderError:
                continue
            yield turn, prompt(format, in_reasoning), text


@every_export
def test_what_render_writes_is_read_exactly(format):
    template, cases = exported(format), list(written(format, TURNS))
    assert len(cases) >= 12
    for turn, prefix, text in cases:
        for stop in ("", *format.stops[:1]):
            message = parse_response(text + stop, template, prefix=prefix, tools=TOOLS)
            assert is_same(message, turn), (prefix, text + stop, message)


@every_export
def test_a_character_at_a_time(format):
    turns = [Turn(None, None, CALLS), Turn(None, "So.", CALLS[:1]), Turn("Plan.", "So.")]
    for turn, prefix, text in written(format, turns):
        parser = ResponseParser(exported(format), prefix=prefix, tools=TOOLS)
        for char in text + "".join(format.stops[:1]):
            parser.feed(char)
        message, _ = parser.finalize()
        assert is_same(message, turn), (prefix, text, message)


def test_the_figure_in_the_docs():
    """Of the conformance fixtures that are whole and give no diagnostic, how many read alike."""
    results = []
    for fixture in FIXTURES:
        text, name, prefix = fixture.raw_output, fixture.reference_model, prompt_of(fixture)
        turn = toolwire.parse(text, name, tools=fixture.tools, prompt=prefix)
        if not (turn.diagnostics or fixture.truncated):
            results.append(False)
            with suppress(ValueError):
                options = {"prefix": prefix or "", "tools": list(fixture.tools)}
                results[-1] = is_same(parse_response(text, exported(name), **options), turn)
    assert (sum(results), len(results)) == (382, 399)


@pytest.mark.parametrize("name", ["mistral", "gemma4", "deepseek_v31"])
def test_the_calls_in_a_prompt_are_not_read_again(name):
    format = toolwire.get_format(name)
    prefix = f"{format.turn}{toolwire.render(Turn(tool_calls=CALLS), name)}the tool's result"
    message = parse_response("So.", exported(name), prefix=prefix)
    assert message == {"role": "assistant", "content": "So."}


def test_a_prompt_that_turns_reasoning_off():
    for name, prefix in (
        ("deepseek_v31", "<｜Assistant｜></think>"),
        ("qwen3", "<|im_start|>assistant\n<think>\n\n</think>\n\n"),
    ):
        message = parse_response("So <think>.", exported(name), prefix=prefix)
        assert message == {"role": "assistant", "content": "So <think>."}


def test_an_id_that_the_model_writes_is_kept():
    text = toolwire.render(Turn(tool_calls=CALLS[:1]), "kimi_k2", in_reasoning=False)
    [call] = parse_response(text, exported("kimi_k2"), prefix="")["tool_calls"]
    assert call["id"] == "functions.find:0"


@pytest.mark.parametrize("name", REFUSED)
def test_the_other_formats_are_refused_with_the_reason(name):
    with pytest.raises(toolwire.ToolwireError, match=f"{name} has no resp.*{REFUSED[name]}"):
        toolwire.response_template(name)
