"""Templates that need, lose or hide something. Each is one small template with one oddity."""

import json
import logging

import pytest

import toolwire
from tests.support.checks import calls
from tests.support.extent import some
from tests.support.samples import SAMPLES
from toolwire import LearnError
from toolwire._learning import learn_from
from toolwire._templates.chat_template import ChatTemplate

PARTS = {
    "start": "",
    "opener": "<bot>",
    "thought": "{% if m.reasoning_content %}<mull>{{ m.reasoning_content }}</mull>{% endif %}",
    "content": "{{ m.content }}",
    "calls": "m.tool_calls",
    "call": "<do>{{ c.function.name }}<with>{{ c.function.arguments | tojson }}</do>",
    "end": "<over>",
    "postscript": "",
    "prompt": "",
}
TEMPLATE = (
    "%(start)s{%% for m in messages %%}{%% if m.role == 'assistant' %%}%(opener)s%(thought)s"
    "%(content)s{%% for c in %(calls)s %%}%(call)s{%% endfor %%}%(end)s"
    "{%% else %%}<user>{{ m.content }}<over>{%% endif %%}{%% endfor %%}%(postscript)s"
    "{%% if add_generation_prompt %%}<bot>%(prompt)s{%% endif %%}"
)
OUTPUT = '<mull>A</mull>B<do>now<with>{"n": 1}</do>'
WITHOUT_NULLS = "dict(c.function.arguments | items | rejectattr('1', 'none')) | tojson"
MULLING = {"fields": {"thinking": {"open": "<mull>", "close_pattern": r"</mull>\s*"}}}

ODDITIES = {
    "it needs a variable": {"start": "{{ 'Today is ' + today }}"},
    "it needs a variable, and arguments as text": {
        "start": "{{ 'Today is ' + today }}",
        "call": PARTS["call"].replace("c.function.arguments | tojson", "'' + c.function.arguments"),
    },
    "it needs the field of the reasoning": {
        "thought": "{% if m.reasoning_content is undefined %}{{ raise_exception('') }}{% endif %}"
        + PARTS["thought"]
    },
    "it takes flat calls": {"call": PARTS["call"].replace(".function", "")},
    "it takes one function_call": {
        "calls": "([{'function': m.function_call}] if m.function_call else [])"
    },
    "it leaves nulls out": {
        "call": PARTS["call"].replace("c.function.arguments | tojson", WITHOUT_NULLS)
    },
    "instructions follow the last turn": {
        "end": "{% if not m.tool_calls %}<over>{% endif %}",
        "postscript": "<system>Call a tool.<over>",
    },
    "an option of its own keeps the reasoning": {
        "thought": f"{{% if keeps_thoughts %}}{PARTS['thought']}{{% endif %}}"
    },
    "an option of its own opens the reasoning": {
        "thought": "",
        "prompt": "{% if deep_thought %}<mull>{% else %}<mull></mull>{% endif %}",
    },
    "only an empty block shows the reasoning": {
        "thought": "",
        "prompt": "{% if enable_thinking is false %}<mull></mull>{% endif %}",
    },
    "it needs content beside a call, and leaves that out": {
        "thought": "{{ (m.reasoning_content or m.content)[0].plan }}" + PARTS["thought"],
        "content": "{{ m.content if not m.tool_calls }}",
    },
    "an option of its own opens the reasoning by a word": {
        "thought": "",
        "prompt": "{% if thought_level == 'deep' %}<mull>{% elif thought_level == 'no' %}"
        "<mull></mull>{% endif %}",
    },
    "an answer is spaced otherwise than the prompt": {
        "opener": "{{ ' ' if not m.tool_calls }}<bot>"
    },
}


def source_with(**parts):
    return TEMPLATE % (PARTS | parts)


def learn(source, **options):
    return learn_from(ChatTemplate(source, {}).render, source=source, **options)


def read(format, text=OUTPUT):
    turn = toolwire.parse(text, format, in_reasoning=False, recovery="none")
    return turn.reasoning, turn.content, calls(turn), turn.diagnostics


@pytest.mark.parametrize("oddity", some(ODDITIES, 4))
def test_the_format_is_learned_all_the_same(oddity):
    format = learn(source_with(**ODDITIES[oddity])).format
    assert read(format) == ("A", "B", [("now", {"n": 1})], [])


def test_calls_as_python_prints_them():
    format = learn(source_with(call="<do>{{ c.function }}</do>")).format
    text = "<do>{'arguments': {'n': None, 'q': \"it's\"}, 'name': 'now'}</do>"
    assert read(format, text) == (None, None, [("now", {"n": None, "q": "it's"})], [])


def test_content_that_follows_calls_keeps_its_line_break():
    source = source_with(content="", call=PARTS["call"] + "\n\n", end="{{ m.content }}<over>")
    text = '<do>now<with>{"n": 1}</do>\nB'
    assert read(learn(source).format, text) == (None, "\nB", [("now", {"n": 1})], [])


def test_what_ends_the_question_in_the_history_is_not_the_models():
    closer = "{{ '<last>' if loop.last else '<earlier>' }}{% endif"
    format = learn(source_with().replace("<over>{% endif", closer)).format
    assert (format.turn, format.content) == ("<bot>", "$text")
    assert toolwire.render({"role": "assistant", "content": "B"}, format) == "B"


def test_ids_have_the_length_that_the_template_demands():
    check = "{{ raise_exception('') if c.id | length != 9 }}"
    formats = [learn(source_with(call=c + PARTS["call"])).format for c in (check, "")]
    fixed, free = (toolwire.parse(OUTPUT, format).tool_calls[0].id for format in formats)
    assert (len(fixed), free[:5]) == (9, "call_")


def test_a_known_format_takes_on_the_space_before_an_answer():
    call = "[TOOL_CALLS] [{{ c.function | tojson }}]"
    content = "{{ ' ' + m.content if not m.tool_calls }}"
    source = source_with(thought="", content=content, calls="(m.tool_calls or [])[:1]", call=call)
    format = learn(source.replace("<bot>", "[/INST]")).format
    assert (format.name[:7], toolwire.parse(" B", format).content) == ("mistral", "B")


def test_a_template_may_load_arguments_with_another_servers_filter():
    call = PARTS["call"].replace("| tojson", "| from_json | tojson")
    format = toolwire.learn_format(template=source_with(call=call))
    assert read(format) == ("A", "B", [("now", {"n": 1})], [])


def test_a_macro_that_the_template_lacks_is_named():
    with pytest.raises(LearnError, match="calls a macro that it lacks: describe"):
        learn(source_with(start="{{ describe(tools) }}"))


def test_a_format_must_read_the_turn_after_a_result():
    thought = "{% if loop.index > 2 %}<again>{% endif %}" + PARTS["thought"]
    with pytest.raises(LearnError, match=r"exactly: .*an answer after a result"):
        learn(source_with(thought=thought))


def test_a_template_may_open_no_turn_after_a_result():
    opener = "{{ '<bot>' if messages[%s].role != 'tool' }}"
    source = (
        source_with(opener=opener % "loop.index0 - 1")
        .replace("<user>{{ m.content }}<over>", "<{{ m.role }}>{{ m.content }}</{{ m.role }}>")
        .replace("prompt %}<bot>", "prompt %}" + opener % "-1")
    )
    format = learn(source).format
    assert (format.result_ends, learn(source_with()).format.result_ends) == (("</tool>",), ())
    prompt = "<bot><do>now<with>{}</do><over><tool>It says <bot>Hi.</tool><mull>"
    assert toolwire.parse("A</mull>B", format, prompt=prompt).reasoning == "A"


def test_a_model_need_not_write_an_empty_message_before_a_call():
    call = "<bot>{{ c.function.name }}<says>{{ c.function.arguments | tojson }}"
    with pytest.raises(LearnError, match="exactly: a call with no message before it"):
        learn(source_with(thought="", content="all<says>{{ m.content }}", call=call))


def test_a_prompt_that_opens_what_no_turn_shows_is_refused():
    with pytest.raises(LearnError, match="the prompt ends in '<judge>'"):
        learn(source_with(thought="", prompt="<judge>"), tokens=["<judge>", "</judge>"])


def test_a_token_closes_the_reasoning_that_only_the_prompt_opens():
    format = learn(source_with(thought="", prompt="<reason>"), tokens=["</reason>"]).format
    turn = toolwire.parse("A</reason>B", format)
    assert (turn.reasoning, turn.content, turn.diagnostics) == ("A", "B", [])


def test_a_stop_before_the_answer_is_refused():
    with pytest.raises(LearnError, match="'</mull>' would end a turn before its answer"):
        learn(source_with(), stops=["</mull>"])


def test_a_given_stop_is_kept_even_if_it_is_a_control():
    call = "<tool_call>\n{{ c.function | tojson }}\n</tool_call>"
    source = source_with(thought="", call=call)
    format = learn(source, stops=["</think>"], tokens=["<think>", "</think>"]).format
    assert "</think>" in format.stops


def test_a_response_template_shows_reasoning_that_the_history_hides(tmp_path):
    config = {"chat_template": source_with(thought=""), "response_template": MULLING}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert read(toolwire.learn_format(tmp_path))[:2] == ("A", "B")


def test_a_response_template_that_reads_other_markup_is_heeded():
    declared = {"fields": {"tool_calls": {"open_pattern": r"\n?<act>(?P<name>\w+)"}}}
    with pytest.raises(LearnError, match="response_template reads '<act>'"):
        learn(source_with(), response_template=declared)


JSON_EXAMPLE = 'Write:\n[\n  {"name": "f", "arguments": {"key": "value"}}\n]\n'
PYTHON_EXAMPLE = "Write [first(key=value, ...), second(...)]."
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.mark.parametrize(
    ("instructions", "options", "name"),
    [
        ("", {"tokens": ["<|tool_call_start|>", "<|tool_call_end|>"]}, "lfm2"),
        ("", {"model": "LiquidAI/LFM2-1.2B"}, "lfm2"),
        ('Write <tool_call>{"name": ...}</tool_call>.', {}, "hermes"),
        ("<tool_call><function=f><parameter=k></parameter></function></tool_call>", {}, "mimo"),
        (SAMPLES["qwen3_coder"].partition("Ok.")[2], {}, "qwen3_coder"),
        (JSON_EXAMPLE, {"tokens": ["<tool_call>", "</tool_call>"]}, "xlam"),
    ],
)
def test_without_a_call_the_prompt_or_the_tokens_point_to_a_format(instructions, options, name):
    learned = learn(instructions + CHATML, **options)
    assert learned.format.name == name
    assert "not proven" in learned.summary


@pytest.mark.parametrize(
    ("source", "tokens"),
    [
        (CHATML, None),
        (f"Write <tool_call><use>f</use></tool_call>.{CHATML}", None),
        (CHATML.replace("im_", "x_"), ["<tool_call>", "</tool_call>"]),
        (f"Write <tool_calls>...</tool_calls>.{CHATML}", None),
        (f"Write <do>[first(key=value)]</do>.{CHATML}", None),
        (f"{PYTHON_EXAMPLE} Put it in <calls> tags.{CHATML}", None),
    ],
    ids=[
        "nothing",
        "another example",
        "only a common token",
        "formats that differ",
        "an example after a marker",
        "a marker apart from the example",
    ],
)
def test_no_format_is_guessed_from_less(source, tokens):
    with pytest.raises(LearnError, match="neither its prompt nor the tokens"):
        learn(source, tokens=tokens)


def test_learn_format_says_that_a_format_is_not_proven(caplog):
    with caplog.at_level(logging.WARNING, "toolwire"):
        toolwire.learn_format(template=f"Write <tool_call></tool_call>.{CHATML}")
    assert "hermes, which is not proven" in caplog.text


def python_call(argument, opener="["):
    arguments = "{% for k, v in c.function.arguments | items %}" + argument + "{% endfor %}"
    return opener + "{{ c.function.name }}(" + arguments + ")]"


UNQUOTED = "{{ k }}={{ v }}{{ ', ' if not loop.last }}"
UNSEPARATED = "{{ k }}={{ v | tojson }}"
OPEN_QUOTE = (
    '<tool_call>{"name": "{{ c.function.name }}, '
    '"arguments": {{ c.function.arguments | tojson }}}</tool_call>'
)


@pytest.mark.parametrize(
    ("start", "call", "output"),
    [
        (PYTHON_EXAMPLE, python_call(UNQUOTED), '[now(q="a, b")]'),
        (PYTHON_EXAMPLE, python_call(UNSEPARATED), '[now(q="a, b")]'),
        ("", OPEN_QUOTE, '<tool_call>{"name": "now", "arguments": {"q": "a, b"}}</tool_call>'),
    ],
    ids=["unquoted", "unseparated", "an open quote"],
)
def test_a_faulty_call_proves_nothing_and_is_not_learned(start, call, output):
    source = source_with(start=start, thought="", call=call)
    learned = learn(source, model="meta-llama/Llama-3.2-3B-Instruct")  # its own calls are JSON
    assert read(learned.format, output) == (None, None, [("now", {"q": "a, b"})], [])
    assert "not proven: the template writes calls that are not valid" in learned.summary


def test_the_marker_that_the_prompt_asks_for_goes_before_a_history_without_it():
    start = 'Write functools[{"name": ..., "arguments": ...}].'
    learned = learn(source_with(start=start, thought="", call="{{ c.function | tojson }}"))
    output = 'functools[{"name": "now", "arguments": {}}]'
    assert read(learned.format, output) == (None, None, [("now", {})], [])
    assert "not proven: the template writes calls without the 'functools['" in learned.summary


def test_a_marker_that_the_history_misspells_is_not_learned():
    example = SAMPLES["step3"].partition("Ok.")[2]
    call = example.partition("find")[0].replace("call_begin", "call_begun")
    call += '{{ c.function.name }}">{{ c.function.arguments | tojson }}</steptml:invoke>'
    learned = learn(source_with(start=f"Write {example} to call.", thought="", call=call))
    assert [name for name, _ in read(learned.format, example)[2]] == ["find", "save"]
    assert "step3, which is not proven" in learned.summary


def test_a_call_is_not_closed_by_its_opener():
    call = "<tool_call>{{ c.function | tojson }}<tool_call>"
    source = source_with(start='Write <tool_call>{"name": ...}.', thought="", call=call)
    with pytest.raises(LearnError, match="closes a call with its opener '<tool_call>'"):
        learn(source)
    format = learn(source, tokens=["<tool_call>", "</tool_call>"]).format
    output = '<tool_call>{"name": "now", "arguments": {}}</tool_call>'
    assert read(format, output) == (None, None, [("now", {})], [])


@pytest.mark.parametrize(
    ("start", "call"),
    [
        ("", python_call(UNQUOTED)),
        (PYTHON_EXAMPLE, python_call(UNQUOTED, "<do>[")),
        ('Write <do>{"name": "f", "arguments": {}}</do>.', "<do>{{ c | tojson }}</do>"),
        ('Write <tool_call>{"name": ...}</tool_call>.', PARTS["call"]),
    ],
    ids=["no example", "another opener", "the request's own call", "not the prompt's marker"],
)
def test_no_format_is_guessed_from_a_faulty_call(start, call):
    with pytest.raises(LearnError, match="neither its prompt nor the tokens"):
        learn(source_with(start=start, thought="", call=call))
