"""Learning from templates, and from functions that write each built-in format."""

import re
import runpy
from dataclasses import replace

import pytest

import toolwire
from tests import ROOT
from tests.support.extent import by_extent, some
from toolwire import LearnError, _learning, learn_format
from toolwire._core.markers import markers_of
from toolwire._formats.registry import every_format
from toolwire._learning import learn_from
from toolwire._learning.source import read_source, write_source
from toolwire._templates import TemplateError, sandbox

EXAMPLES = ROOT / "examples"
TEMPLATE = (EXAMPLES / "acme.jinja").read_text("utf-8")
ACME = runpy.run_path(str(EXAMPLES / "acme.py"))["ACME"]

# A second call of gpt-oss follows a stop token, so no turn holds two.
DISTINCT = {(f.calls, f.reasoning, f.content): f for f in every_format() if f.name != "gpt_oss"}
WITH_CALLS = [format for format in DISTINCT.values() if format.calls]


def writer_of(format):
    """What a server would render for a model that writes this format."""
    opener = markers_of(format).reasoning[0].opener if format.starts_in_reasoning else ""
    prompt = (format.turn or "<|bot|>") + opener

    def write(message, tools):
        if message["role"] != "assistant":
            return f"<|user|>{message['content']}<|/user|>"
        if not format.reasoning:
            message = message | {"reasoning_content": None}
        try:
            return prompt + toolwire.render(message, format, tools=tools) + "<|halt|>"
        except toolwire.RenderError as error:
            raise TemplateError(str(error)) from None

    return lambda messages, tools, options, prompts: (
        "".join(write(message, tools) for message in messages) + prompt * prompts
    )


def test_the_example_template_gives_the_description_that_was_written_for_it():
    expected = replace(ACME, name="learned", models=(), controls=())
    assert learn_format(template=TEMPLATE) == expected


def test_a_built_in_format_is_returned_itself():
    granite = toolwire.get_format("granite4")
    learned = learn_from(lambda *a: writer_of(granite)(*a).replace("<|halt|>", granite.stops[0]))
    assert learned.format is granite


@pytest.mark.parametrize("format", some(WITH_CALLS, 1), ids=lambda format: format.name)
def test_every_built_in_format_can_be_learned_anew(format, monkeypatch):
    monkeypatch.setattr(_learning, "best_known", lambda *_: None)
    learned = learn_from(writer_of(format))
    assert (learned.is_known, learned.unwritten) == (False, ())
    assert learned.format.starts_in_reasoning == format.starts_in_reasoning
    arguments = '{"code": "if a < b:\\n    pass", "lines": [3, 4], "name": "7"}'
    turn = toolwire.Turn(
        "Plan." * bool(format.reasoning), None, [toolwire.ToolCall("a" * 9, "run", arguments)]
    )
    assert toolwire.render(turn, learned.format) == toolwire.render(turn, format)


def test_a_probe_that_is_misread_is_named():
    def mangling(*request):
        return writer_of(ACME)(*request).replace("&", "&amp;")

    with pytest.raises(LearnError, match=r"back exactly: ampersands\. .*&amp;amp;"):
        learn_from(mangling)


REFUSED = {
    "{% for m in messages %}{{ m.content }}{% endfor %}": "writes no tool call",
    "{% if messages %}": "cannot read the template: line 1",
    "Hello.": "never reads `messages`",
    "{{ messages.__class__.__mro__[1] }}": "unsafe",
    "{{ messages[0].content * 200000 }}": "writes more than 1,000,000 characters",
    "{{ messages[0].content * 10**10 }}": "MemoryError",
}


@pytest.mark.parametrize("template", some(REFUSED, 1))
def test_a_template_that_shows_no_format_is_refused_with_the_reason(template):
    with pytest.raises(LearnError, match=REFUSED[template]):
        learn_format(template=template)


def test_a_template_that_does_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", by_extent(quick=0.3, full=600))
    loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with pytest.raises(LearnError, match=by_extent(quick="0.3 seconds", full="10 CPU seconds")):
        learn_format(template=f"{loops}{{{{ messages }}}}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "give a checkpoint"),
        ({"checkpoint": 3}, "not int"),
        ({"checkpoint": TEMPLATE}, "pass it as template="),
        ({"checkpoint": "/no/such/folder"}, "not a folder, a file or a hub id"),
        ({"template": b"{{ messages }}"}, "not bytes"),
        ({"template": "x" * 1_000_001}, "longer than 1,000,000"),
        ({"template": TEMPLATE, "stops": "</s>"}, "stops must be a list"),
    ],
    ids=range(7),
)
def test_a_mistake_names_its_cause(arguments, cause):
    with pytest.raises(LearnError, match=cause):
        learn_format(**arguments)


def test_the_source_of_a_format_gives_it_back():
    awkward = replace(ACME, turn="\"'\\\n\x1b[0m\u202e'''\"\"\"", stops=("it's", '"'))
    for format in (*some(every_format(), 8), awkward):
        source, names = write_source(format), {}
        exec(source, names)
        assert read_source(source) == names[format.name.upper()] == format
        assert source.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("A = open('made', 'w')", r"line 1: open\('made', 'w'\) is not a literal"),
        ("import os\nos.mkdir('made')", "line 2: a description holds only imports and assignments"),
        ("A = Format(name='a', turns='b')", "line 1: .*turns"),
        ("A = Format(", "not a description in Python"),
        ("A = 1", "no Format is assigned"),
    ],
)
def test_a_source_is_never_run(source, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(toolwire.DescriptionError, match=cause):
        read_source(source)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("field", [{"end": "\n"}, {"content": "$text\n"}])
def test_whitespace_before_the_stop_is_framing(field):
    format = replace(ACME, **field)
    assert toolwire.render({"content": "A\n"}, format, in_reasoning=False) == "A\n\n"
    for deltas in (["A\nB\n\n"], "A\nB\n\n", ["A\nB\n\n<|done|>"]):
        parser = toolwire.Parser(format, in_reasoning=False)
        for delta in deltas:
            parser.feed(delta)
        parser.finish()
        assert (parser.turn.content, parser.turn.diagnostics) == ("A\nB\n", [])


def test_llama_4_calls_as_its_template_writes_them():
    call = '{"name": "find", "parameters": {"q": "tea"}}'
    text = f"<|python_start|><|python_end|>{call}{call}"
    turn = toolwire.parse(text, "llama4_json", recovery="none")
    assert (turn.content, len(turn.tool_calls), turn.diagnostics) == (None, 2, [])


@pytest.mark.parametrize("brackets", some([("⟦", "⟧"), ("@@", "@@"), ("[", "]"), ("«", "»")], 1))
def test_markers_need_no_angle_brackets(brackets):
    def render(*request):
        text = writer_of(toolwire.get_format("glm47"))(*request)
        return re.sub(r"<([\w/|]{2,})>", rf"{brackets[0]}\1{brackets[1]}", text)

    learned = learn_from(render)
    assert (learned.is_known, learned.unwritten, learned.samples.skipped) == (False, (), {})
