"""`Turn.to_template`, with a small template for each shape that real ones want."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import toolwire
from tests.support.gateway.running import in_thread
from tests.support.gateway.scripted import Scripted, scripted
from toolwire import RenderError, ToolCall, ToolwireError, Turn
from toolwire._templates import to_template
from toolwire._templates.chat_template import ChatTemplate
from toolwire._templates.sandbox import sandboxed

CALL = ToolCall("a", "find", '{"q": "thé", "n": 2}')
TURN = Turn("Plan.", "So.", [CALL])
WRITTEN = f"Plan.|So.|{CALL.arguments}"
HISTORY = [{"role": "user", "content": "Why?"}, TURN.to_openai()]


def template(
    reasoning="m.reasoning_content", content="m.content", arguments="c.arguments | tojson", when=1
):
    return (
        "{% for m in messages[1:] %}{{ " + reasoning + " }}|{{ " + content + " }}|"
        "{% for c in m.tool_calls or [] if " + str(when) + " %}{% set c = c.function %}"
        "{{ " + arguments + " }}{% endfor %}{% endfor %}"
    )


def written(turn, source):
    messages = [{"role": "user", "content": "Why?"}, turn.to_template(source)]
    return ChatTemplate(source, {}).render_as_given(messages, None, None, prompts=False)


def test_without_a_template_it_has_the_usual_shape():
    function = {"name": "find", "arguments": {"q": "thé", "n": 2}}
    assert Turn("Plan.", None, [CALL]).to_template() == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "Plan.",
        "tool_calls": [{"id": "a", "type": "function", "function": function}],
    }


def test_only_a_template_needs_jinja():
    script = (
        "import sys, toolwire; sys.modules['jinja2'] = None; turn = toolwire.Turn(content='a');"
        "print(turn.to_template()); turn.to_template('{{ messages }}')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'role': 'assistant', 'content': 'a'}\n"
    assert "ToolwireError: a chat template needs jinja2" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"arguments": "'' + c.arguments"},
        {"arguments": "c.arguments"},
        {"reasoning": "m.thinking"},
        {"reasoning": "m.tool_plan"},
        {"reasoning": "m.content[0].thinking", "content": "m.content[1].text"},
        {"reasoning": "m.content.blocks[0].text", "content": "m.content.blocks[1].text"},
        {"content": "m.content[0].text"},
    ],
    ids=str,
)
def test_the_message_has_the_shape_that_the_template_wants(parts):
    source = template(**parts)
    assert written(TURN, source) == ChatTemplate(source).render(HISTORY) == WRITTEN


def test_the_gateway_the_learner_and_a_turn_agree_on_a_tool_plan():
    source = template(reasoning="m.tool_plan")
    with (
        scripted(Scripted("vllm")) as backend,
        in_thread(backend, "hermes", template=source) as client,
    ):
        client.ask(messages=HISTORY)
    with sandboxed(source, {}) as render:
        learned_from = render(HISTORY, [], {}, False)
    assert backend.prompt() == learned_from == written(TURN, source) == WRITTEN


@pytest.mark.parametrize(
    "endless",
    [
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% set items = [1] %}{% for item in items if items.append(1) %}{% endfor %}",
        "{% macro f(n) %}{{ f(n - 1) + f(n - 1) if n else '' }}{% endmacro %}{{ f(60) }}",
    ],
    ids=["loops", "a list that grows", "a macro"],
)
def test_a_template_that_does_not_end_is_stopped(endless, monkeypatch):
    monkeypatch.setattr(to_template, "MAX_CPU_SECONDS", 0.02)
    with pytest.raises(ToolwireError, match=r"ran for more than 0\.02 s"):
        TURN.to_template(endless + template())


@pytest.mark.parametrize(
    ("deep", "cause"),
    [
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "nested too deeply"),
        ("{% for a in [1] %}" * 30 + "{% endfor %}" * 30, "nested too deeply"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "maximum recursion depth"),
    ],
    ids=["an expression", "blocks", "a macro"],
)
def test_a_template_that_is_too_deep_is_refused(deep, cause):
    with pytest.raises(ToolwireError, match=cause):
        Turn(content="So.").to_template(deep + template())


@pytest.mark.parametrize("when", ["m.content is none", "m.content is undefined", "m.content == ''"])
def test_no_content_is_spelled_as_the_template_wants(when):
    source = template(content="m.content or ''", when=when)
    assert written(Turn(tool_calls=[CALL]), source) == f"||{CALL.arguments}"


def test_arguments_stay_text_only_where_that_keeps_their_spelling():
    either = template(arguments="c.arguments if c.arguments is string else c.arguments | tojson")
    odd = Turn(tool_calls=[ToolCall("a", "find", '{"n":1.50}')])
    assert (written(odd, either), written(odd, template())) == ('||{"n":1.50}', '||{"n": 1.5}')
    assert TURN.to_template(either) == TURN.to_template()


def test_a_template_with_no_place_for_them_gets_reasoning_and_calls_as_markup():
    source = (
        'Write <tool_call>\n{"name": f, "arguments": {}}\n</tool_call> after <think></think>.'
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    for turn in (TURN, Turn("Plan.", "So.")):
        content = toolwire.render(turn, "hermes")
        assert turn.to_template(source) == {"role": "assistant", "content": content}


def test_text_that_the_template_leaves_out_is_kept_with_a_warning():
    with pytest.warns(UserWarning, match="leaves out the reasoning") as caught:
        assert TURN.to_template(template(reasoning="''")) == TURN.to_template()
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (template(when=0), "writes no tool calls"),
        (template(when="c is sameas m.tool_calls[0]"), "only one call"),
        (template(arguments="raise_exception('Never.')"), "Never."),
    ],
    ids=range(3),
)
def test_calls_are_never_lost(source, cause):
    with pytest.raises(RenderError, match=cause):
        Turn(tool_calls=[CALL, CALL]).to_template(source)


def test_a_tokenizer_gives_its_template():
    source = template(reasoning="m.thinking")
    for held in (source, {"default": "{{ messages }}", "tool_use": source}):
        assert TURN.to_template(SimpleNamespace(chat_template=held))["thinking"] == "Plan."


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (SimpleNamespace(chat_template=None), "has no chat template"),
        ("Qwen/Qwen3-8B", "not a chat template"),
        ("{% for", "line 1"),
        (b"{{ messages }}", "not bytes"),
    ],
    ids=range(4),
)
def test_what_is_no_template(given, cause):
    with pytest.raises(ToolwireError, match=cause):
        TURN.to_template(given)
