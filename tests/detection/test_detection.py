"""Telling the format from a sample of output, or from a chat template."""

from collections import Counter

import pytest

import toolwire
from tests.support.checks import essence
from tests.support.conformance import FIXTURES, prompt_of
from tests.support.extent import by_extent, some
from tests.support.samples import FIND, GLM, HERMES, MISTRAL, QWEN_XML, SAMPLES, TOOLS
from toolwire import Detection, detect_format
from toolwire._detection import samples

NOTHING = Detection(None, (), None)


def names(detection):
    return [format.name for format in detection.candidates]


def read(text, detection, **options):
    return toolwire.parse(text, detection.format, in_reasoning=detection.in_reasoning, **options)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_read_as_its_own_format_reads_it(name):
    text = SAMPLES[name]
    detection, turn = (
        detect_format(text),
        toolwire.parse(text, name, tools=TOOLS, in_reasoning=True),
    )
    assert name in names(detection)
    assert detection.format == detection.candidates[0]
    assert detection.in_reasoning == bool(turn.reasoning)
    assert essence(read(text, detection, tools=TOOLS)) == essence(turn)


def outcome(fixture):
    text, format = fixture.raw_output, toolwire.get_format(fixture.reference_model)
    options = {"tools": fixture.tools, "finish_reason": "length" if fixture.truncated else "stop"}
    turn = toolwire.parse(text, format, prompt=prompt_of(fixture), **options)
    detection = detect_format(text)
    if not detection.candidates:
        return "no markup" if text == (turn.content or turn.reasoning or "") else "missed"
    if format.name not in names(detection):
        return "wrong"
    if detection.format is None:
        return "unsure"
    is_same = essence(read(text, detection, **options))[:3] == essence(turn)[:3]
    return "same turn" if is_same else "another turn"


def test_the_conformance_fixtures_without_their_prompts_or_tools():
    """The figures in docs/benchmarks.md."""
    figures = Counter({"same turn": 433, "no markup": 34, "another turn": 1, "unsure": 1})
    outcomes = Counter(map(outcome, some(FIXTURES, 80)))
    assert by_extent(quick=outcomes <= figures, full=outcomes == figures), outcomes
    assert outcomes["same turn"] > 0.85 * outcomes.total()


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "Tea is a drink.",
        "Sure. Here is my response: tea.",
        "Reasoning ends at `</think>`, and the answer follows.",
        "Write </think> to end it.",
        "Wrap it in a <tool_call> tag.",
        "The server sends <response>ok</response> back.",
        '{"name": "Ada", "born": 1815}',
        '[{"name": "Ada"}, {"name": "Grace"}]',
        "[f(x) for x in xs]",
        "[the docs](https://example.org) say so",
        "```python\ndef find(q): ...\n```",
    ],
)
def test_prose_has_no_format(text):
    assert detect_format(text) == NOTHING


@pytest.mark.parametrize(
    ("text", "in_reasoning", "reasoning", "content"),
    [
        ("Plan.</think>Ok.", True, "Plan.", "Ok."),
        ("<think>Plan.</think>Ok.", False, "Plan.", "Ok."),
        ("<think>\nPlan.\n</think>\n\nOk.", False, "Plan.", "Ok."),
        ("<think>Plan, cut", False, "Plan, cut", None),
        ("Ok.<|im_end|>", False, None, "Ok."),
        ("<think>A</think>B <response>C</response> D", False, "A", "B <response>C</response> D"),
        ("Ok.\n" + HERMES.replace("tea", "</think>"), False, None, "Ok."),
        ("Maybe <tool_call> here.</think>Ok.\n" + HERMES, True, "Maybe <tool_call> here.", "Ok."),
        ("<|channel|>analysis<|message|>A<|end|><|start|>assistant", False, "A", None),
    ],
)
def test_where_reasoning_starts(text, in_reasoning, reasoning, content):
    detection = detect_format(text)
    turn = read(text, detection)
    assert (detection.in_reasoning, turn.reasoning, turn.content) == (
        in_reasoning,
        reasoning,
        content,
    )


@pytest.mark.parametrize("draft", [HERMES, QWEN_XML, GLM], ids=["hermes", "qwen3_coder", "glm47"])
@pytest.mark.parametrize("thought", ["", " No."])
def test_a_lone_closer_after_a_call_shows_that_the_turn_began_in_reasoning(draft, thought):
    text = f"Plan.{draft}{thought}</think>Ok."
    detection = detect_format(text)
    turn = read(text, detection)
    assert (detection.in_reasoning, turn.tool_calls) == (True, [])
    assert (turn.reasoning, turn.content) == (f"Plan.{draft}{thought}", "Ok.")


@pytest.mark.parametrize("after", ["It ends at `</think>`.", "Write </think> to end it."])
def test_a_closer_that_is_mentioned_after_a_call_shows_nothing(after):
    detection = detect_format(f"Ok.\n{HERMES}{after}")
    assert (detection.in_reasoning, len(read(f"{HERMES}{after}", detection).tool_calls)) == (
        False,
        2,
    )


@pytest.mark.parametrize(
    "value",
    ["[TOOL_CALLS]a[ARGS]{}", "<function=a><parameter=b>", "<arg_key>a</arg_key>", "```json"],
)
def test_markup_inside_a_value_is_no_evidence(value):
    assert detect_format(HERMES.replace("tea", value)).format.name == "hermes"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"<tool_call>{FIND}</tool_call>", "hermes"),
        (f"<tool_call>\n{FIND[:-3]}\n</tool_call>", "hermes"),
        (f"<tool_call>\n{FIND[:-3]}", "hermes"),
        ("<tool_call>\n<function=find>\n<parameter=q>\nte", "qwen3_coder"),
        ("<tool_call>find<arg_key>q</arg_key><arg_value>te", "glm47"),
        ('{"name": "find", "parameters": {"q": "te', "llama3_json"),
    ],
)
def test_sloppy_broken_and_cut_calls_show_their_format(text, name):
    assert detect_format(text).format.name == name


def test_calls_in_two_formats_leave_it_unsure():
    detection = detect_format(f"{HERMES}\n{MISTRAL}")
    assert detection.format is None
    assert {"hermes", "mistral"} <= set(names(detection))


def test_the_work_does_not_grow_with_the_sample(monkeypatch):
    lengths = []

    def parse(text, format, **options):
        lengths.append(len(text))
        return toolwire.parse(text, format, **options)

    monkeypatch.setattr(samples, "parse", parse)
    assert detect_format(f"{MISTRAL} " * 50_000).format.name == "mistral"
    assert len(lengths) < 20
    assert max(lengths) < 25_000


def test_a_marker_is_found_after_long_reasoning():
    detection = detect_format("Hm. " * 200_000 + SAMPLES["kimi_k2"])
    assert (detection.format.name, detection.in_reasoning) == ("kimi_k2", True)


def chat_template(call="", prompt=""):
    return (
        "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content }}"
        f"{{% for c in m.tool_calls %}}{call}{{% endfor %}}<|im_end|>{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{{{{ '<|im_start|>assistant\\n' }}}}{prompt}{{% endif %}}"
    )


JSON_CALL = r"""{{ "<tool_call>\n{\"name\": \"" + c.name + '", "arguments": ' }}}</tool_call>"""
XML_CALL = "<tool_call><function={{c.name}}><parameter={{k}}></parameter></function></tool_call>"
CLOSES = r"{% if not enable_thinking %}{{ '<think>\n\n</think>' }}{% endif %}"
SWITCH = "{% if enable_thinking %}<think>{% else %}<think></think>{% endif %}"


@pytest.mark.parametrize(
    ("call", "prompt", "name", "in_reasoning"),
    [
        (JSON_CALL, "", "hermes", False),
        (JSON_CALL, CLOSES, "qwen3", False),
        (JSON_CALL, r"{{ '<think>\n' }}", "qwen3", True),
        (XML_CALL, "", "qwen3_coder", False),
        (XML_CALL, SWITCH, "qwen35", None),
        (XML_CALL, "{{ think_token }}", "qwen35", None),
    ],
)
def test_a_chat_template(call, prompt, name, in_reasoning):
    detection = detect_format(template=chat_template(call, prompt))
    assert (detection.format.name, detection.in_reasoning) == (name, in_reasoning)
    assert detection.format.starts_in_reasoning == (in_reasoning is not False)


@pytest.mark.parametrize("call", ["", "<do>{{ c.name }}</do>"])
def test_a_template_without_known_calls_leaves_it_unsure(call):
    detection = detect_format(template=chat_template(call))
    assert detection.format is None
    assert {"hermes", "qwen3_coder"} <= set(names(detection))
    assert detect_format(template="{% for m in messages %}{{ m.content }}{% endfor %}") == NOTHING


def test_common_call_tags_in_an_unknown_turn_leave_it_unsure():
    detection = detect_format(template=chat_template(JSON_CALL).replace("im_", "turn_"))
    assert detection.format is None
    assert "hermes" in names(detection)


def test_a_template_or_prompt_chooses_among_those_that_fit_the_sample():
    prompt = "<|start_of_role|>assistant<|end_of_role|>"
    assert detect_format(HERMES, template=prompt).format.name == "granite4"
    assert detect_format(MISTRAL, template=chat_template(JSON_CALL)).format.name == "mistral"
    assert detect_format("Ok.", template=chat_template(XML_CALL)).format.name == "qwen3_coder"
    assert detect_format("Plan", template="<|im_start|>assistant\n<think>\n").in_reasoning is True


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "needs a sample"),
        ({"sample": b"Ok."}, "the sample must be text, not bytes"),
        ({"template": ["x"]}, "the template must be text, not list"),
    ],
)
def test_mistakes(arguments, cause):
    with pytest.raises(toolwire.ToolwireError, match=cause):
        detect_format(**arguments)
