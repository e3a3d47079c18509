"""Each repair gives the call that was meant, at its level and at no lower one."""

import re
from itertools import product

import pytest

import toolwire
from tests.support.checks import calls, codes, essence, parse, stream, tool, tool_with
from tests.support.extent import some
from tests.support.kinds import TRIED_WITH_CALLS
from tests.support.parsing import slips
from tests.support.parsing.slips import TOOLS, written
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import dsml, m3
from toolwire import CallAborted, CallEnd
from toolwire._core.markers import markers_of
from toolwire._parsing import LEVELS, Repair

SEARCH = ("search", {"query": "tea", "limit": 4})
JSON = '{"name": "search", "arguments": {"query": "tea", "limit": 4}}'
ARGUMENTS = '{"query": "tea", "limit": 4}'


def slip(format, old, new, call=SEARCH):
    text = written(format, [call])
    assert old in text
    return format, text.replace(old, new, 1)


EXAMPLES = {
    Repair.NO_OPENER: [
        slip("qwen3_coder", "<tool_call>", ""),
        slip("qwen3", "<tool_call>", ""),
        slip("glm47", "<tool_call>", "Ok. "),
        slip("mistral", "[TOOL_CALLS]", "Ok."),
        slip("gemma4", "<|tool_call>", ""),
        slip("lfm2", "<|tool_call_start|>", "Ok."),
    ],
    Repair.NO_CLOSER: [
        slip("qwen3_coder", "tea\n</parameter>", "tea"),
        slip("qwen3_coder", "</parameter>", ""),
        slip("qwen3", "</tool_call>", ""),
        slip("minimax_m3", m3("§</query>"), ""),
    ],
    Repair.ENVELOPE_BRACE: [slip("qwen3", "}}", "}"), slip("granite", "}}", "}")],
    Repair.DROPPED_MARKER: [
        slip("glm45", "<arg_value>", ""),
        slip("kimi_k2", "<|tool_call_argument_begin|>", ""),
        slip("kimi_k2", "<|tool_call_begin|>", ""),
        slip("kimi_k3", '"string"<|sep|>', '"string"'),
        slip("deepseek_v32", dsml("</Đparameter>"), "</parameter>"),
        slip("gpt_oss", "<|channel|>", ""),
        slip("gemma4", '<|"|>', ""),
    ],
    Repair.DOUBLED_MARKER: [
        slip("qwen3_coder", "</parameter>", "</parameter>\n</parameter>"),
        slip("qwen3_coder", "<function=search>", "<function=search>" * 2),
        slip("qwen3_coder", "<parameter=limit>", "<parameter=limit>" * 2),
        slip("glm47", "<tool_call>", "<tool_call>" * 2),
        slip("glm47", "<arg_value>4", "<arg_value><arg_value>4"),
        slip("kimi_k3", "4<|close|>", "4<|close|><|close|>"),
        slip("minimax_m3", m3("4§"), m3("4§§")),
    ],
    Repair.STRAY_MARKER: [slip("glm47", "search", "search</arg_value>")],
    Repair.SURPLUS_BRACKET: [slip("gpt_oss", "4}", "4}]"), slip("qwen3", "}}", "}}}")],
    Repair.NOISE: [slip("kimi_k2", "<|tool_call_begin|>", "Go<|tool_call_begin|>")],
    Repair.RAW_CONTROL: [],
    Repair.WRAPPED: [slip("qwen3", ARGUMENTS, f'{{"input": {ARGUMENTS}}}')],
    Repair.AS_STRING: [
        slip(format, ARGUMENTS, '"{\\"query\\": \\"tea\\", \\"limit\\": 4}"')
        for format in ("granite4", "kimi_k2", "mistral_v3")
    ],
    Repair.MISSPELT: [
        slip("qwen3", "<tool_call>", "<tool-call>"),
        slip("qwen3", "</tool_call>", "</tool_cal>"),
        slip("glm47", "<arg_key>", "<arg_keyy>"),
        slip("qwen3_coder", "<function=", "<function "),
        slip("qwen3_coder", "</parameter>", "</paramter>"),
        slip("deepseek_v4", "tool_calls>", "tool_calls"),
        slip("kimi_k3", "<|close|>response<|sep|><|open|>tools<|sep|>", "<|open|>tools"),
        ("kimi_k2", written("kimi_k2", [SEARCH]).replace("|", "｜")),
        ("deepseek_v32", written("deepseek_v32", [SEARCH]).replace("｜", "｜｜")),
    ],
    Repair.MISSPELT_NAME: [
        slip("qwen3_coder", "<parameter=query>", "<parameter=query"),
        slip("qwen3_coder", "<parameter=query>", "<parameter query>"),
        slip("minimax_m2", '"query">', '"query>'),
        slip("deepseek_v32", '"search">', '"search>'),
    ],
    Repair.FENCED: [
        ("qwen3", f"```\n{written('qwen3', [SEARCH])}\n```"),
        ("qwen3_coder", f"```xml\n{written('qwen3_coder', [SEARCH])}\n```"),
        ("kimi_k2", f"~~~\n{written('kimi_k2', [SEARCH])}\n~~~\n"),
    ],
    Repair.ENVELOPE: [("qwen35", f"<tool_call>\n{JSON}\n</tool_call>")],
    Repair.LOOSE_JSON: [
        slip("qwen3", "4}", "4,}"),
        slip("qwen3", '"tea"', "'tea'"),
        slip("kimi_k2", '"tea",', '"tea"'),
        ("qwen3", f"<tool_call>{{{JSON}}}</tool_call>"),
    ],
    Repair.FOREIGN: [
        ("glm47", f"<tool_call>{JSON}</tool_call>"),
        ("qwen3", written("qwen3_coder", [SEARCH])),
        ("qwen3", written("glm47", [SEARCH])),
        ("kimi_k2", f"Sure:\n```json\n{JSON}\n```"),
        ("granite", 'search(query="tea", limit=4)'),
        ("mistral_v3", f"[{JSON}]"),
    ],
    Repair.EMPTY_VALUE: [],
    Repair.INEXACT_NAME: [
        slip("qwen3", "search", "tools.search"),
        slip("glm47", "search", "search:0"),
    ],
}
ROWS = [(repair, *example, SEARCH) for repair in Repair for example in EXAMPLES[repair]]
ROWS += [
    (Repair.RAW_CONTROL, *slip("qwen3", "tea", "t\ta"), ("search", {"query": "t\ta", "limit": 4})),
    *[
        (Repair.EMPTY_VALUE, *slip(format, "4", ""), ("search", {"query": "tea"}))
        for format in ("qwen3_coder", "minimax_m3")
    ],
]


@pytest.mark.parametrize(
    ("repair", "format", "text", "call"), ROWS, ids=[f"{r[0].name}-{r[1]}" for r in ROWS]
)
def test_a_repair_is_made_from_its_level_on(repair, format, text, call):
    for level in LEVELS:
        turn = parse(text, format, tools=TOOLS, in_reasoning=False, recovery=level)
        if LEVELS.index(level) >= LEVELS.index(repair.level):
            assert (calls(turn), set(codes(turn))) == ([call], {repair.code}), level
        else:
            assert call not in calls(turn), level
            assert turn.diagnostics, level


def test_every_repair_has_an_example():
    assert {row[0] for row in ROWS} == set(Repair)


WELL_FORMED = {Repair.INEXACT_NAME: "unknown_tool", Repair.EMPTY_VALUE: "type_mismatch"}
"""Below their level, the examples of these are calls as they stand, with this diagnostic."""


@pytest.mark.parametrize(
    ("repair", "format", "text"),
    [row[:3] for row in ROWS],
    ids=[f"{r[0].name}-{r[1]}" for r in ROWS],
)
def test_no_repair_delivers_a_call_that_lacks_a_required_argument(repair, format, text):
    properties = TOOLS[0]["function"]["parameters"]["properties"] | {"shop": {"type": "string"}}
    tools = [tool_with("search", {"properties": properties, "required": ["query", "shop"]})]
    for level in LEVELS:
        options = {"tools": tools, "in_reasoning": False, "recovery": level}
        turn = toolwire.parse(text, format, **options)
        assert essence(stream(text, format, **options)[0]) == essence(turn), level
        if repair in WELL_FORMED and LEVELS.index(level) < LEVELS.index(repair.level):
            assert (len(turn.tool_calls), codes(turn)) == (1, [WELL_FORMED[repair]]), level
        else:
            assert (calls(turn), bool(turn.diagnostics)) == ([], True), level


@pytest.mark.parametrize("name", ["qwen3_coder", "kimi_k2", "deepseek_v32", "minimax_m3", "lfm2"])
def test_a_call_that_lacks_a_required_argument_needs_the_closer_of_its_section(name):
    call, options = ("search", {"limit": 4}), {"tools": TOOLS, "in_reasoning": False}
    text = written(name, [call])
    assert calls(parse(text, name, **options)) == [call]
    closer = markers_of(toolwire.get_format(name)).styles[0].sections[0].closer.strip()
    turn = parse(text.rpartition(closer)[0], name, **options)
    assert (calls(turn), "malformed_call" in codes(turn)) == ([], True)


def refused(format, old, new, call=SEARCH, codes="malformed_call"):
    return kept_as_text(slip(format, old, new, call)[1], codes)


TAG = ("tag", {"labels": ["a"], "force": True})
REFUSED = {
    "qwen3: the arguments' own brace": refused("qwen3", "}}", ""),
    "kimi_k2: the arguments' own brace": refused("kimi_k2", "4}", "4"),
    "qwen3: the envelope's brace and the closer": refused("qwen3", "}\n</tool_call>", ""),
    "glm47: the call's closer, where an argument may follow": kept_as_text(
        "<tool_call>search<arg_key>query</arg_key><arg_value>tea</arg_value>"
    ),
    "qwen3_coder: the head of a string twice": refused(
        "qwen3_coder", "<parameter=query>", "<parameter=query>" * 2
    ),
    "glm47: the opener of a string twice": refused("glm47", "<arg_value>", "<arg_value>" * 2),
    "minimax_m3: a control twice after a string": refused("minimax_m3", m3("tea§"), m3("tea§§")),
    "qwen3_coder: an argument's head": refused("qwen3_coder", "<parameter=limit>", ""),
    "gemma4: two places for a quote": kept_as_text(
        '<|tool_call>call:search{query:<|"|>tea,limit:4}<tool_call|>'
    ),
    "glm47: a repair of an undeclared tool": kept_as_text(
        "<tool_call>lose<arg_key>query</arg_key>tea</arg_value></tool_call>"
    ),
    "glm47: a repair without a required argument": kept_as_text(
        "<tool_call>search<arg_key>limit</arg_key>4</arg_value></tool_call>"
    ),
    "qwen3: loose JSON that does not fit": refused("qwen3", "4}", '"4",}'),
    "qwen3: a loose escape beside one that has two readings": refused("qwen3", "tea", r"\d\b"),
    "qwen3: a path with escapes": refused("qwen3", "tea", r"C:\dir\new"),
    "qwen3: a string of half the arguments": refused("qwen3", ARGUMENTS, r'"{\"query\": "'),
    "granite: a bare call, then prose": kept_as_text('search(query="tea")\nSo.', "unmarked_call"),
    "granite: a bare call to no tool": kept_as_text('lose(query="tea")', ""),
    "granite: a call in inline code": kept_as_text('Use `search(query="tea")`', ""),
    "qwen3: a longer name": Case(
        written("qwen3", [SEARCH]).replace("search", "search_all"),
        ("search_all", SEARCH[1]),
        codes="unknown_tool",
    ),
}


@each_case(REFUSED)
def test_what_no_level_repairs(case, request):
    format = request.node.callspec.id.partition(":")[0]
    case.check(format, tools=TOOLS, in_reasoning=False, recovery="eager")


@pytest.mark.parametrize("name", ["kimi_k3", "gemma4"])
def test_a_file_that_holds_half_a_call_is_whole_or_refused(name):
    call = written(name, [("bash", {"command": "HERE"})])
    content = f'HEAD = """{call.partition("HERE")[0]}"""\n{call.replace("HERE", "ls")}\nend'
    text = written(name, [("write_file", {"path": "a", "content": "HERE"})]).replace(
        "HERE", content
    )
    turn = parse(text, name, tools=TOOLS, in_reasoning=False, recovery="eager")
    assert calls(turn) in ([], [("write_file", {"path": "a", "content": content})])


def test_markers_dropped_and_doubled():
    tally = slips.tally(TRIED_WITH_CALLS)
    assert tally["right"] >= 0.8 * tally.total(), tally
    assert tally["altered"] <= 0.01 * tally.total(), tally
    assert tally["silent"] == 0


@pytest.mark.parametrize("name", TRIED_WITH_CALLS)
def test_a_slip_is_the_same_streamed(name):
    for n, (text, options, meant) in enumerate(some(slips.slips(name, 1, turns=1), 3, seed=name)):
        turn = parse(text, name, recovery=LEVELS[n % 3], **options)
        assert slips.outcome(turn, meant) != "silent"


@pytest.mark.parametrize(
    ("example", "endings"),
    [
        (EXAMPLES[Repair.AS_STRING][0], [CallEnd(0)]),
        (slip("deepseek_v32", dsml("</Đparameter>"), "</parameter>"), [CallAborted(0), CallEnd(1)]),
        (slip("glm47", "<arg_value>tea", "tea"), [CallEnd(0)]),
    ],
)
def test_a_repaired_call_goes_on_if_what_was_sent_still_holds(example, endings):
    format, text = example
    turn, events = stream(list(text), format, tools=TOOLS, in_reasoning=False)
    assert calls(turn) == [SEARCH]
    assert [event for event in events if isinstance(event, CallEnd | CallAborted)] == endings


def test_a_refusal_says_what_was_expected_and_what_was_found():
    format, text = slip("qwen3_coder", "<parameter=query>", "query:")
    (fault,) = toolwire.parse(text, format, tools=TOOLS).diagnostics
    assert fault.message.startswith("'search' was not called: expected '<parameter=KEY>")
    assert "found 'query:\\ntea" in fault.message


def test_a_repair_points_at_its_place():
    format, text = slip("glm47", "<arg_key>limit", "limit")
    (repair,) = toolwire.parse(text, format, tools=TOOLS, in_reasoning=False).diagnostics
    assert (repair.start, repair.end) == (text.index("limit"),) * 2


def test_a_format_of_ones_own_gets_every_repair():
    body = toolwire.Params("<k>$key</k><v>$value</v>")
    own = toolwire.Format(name="own", calls=toolwire.Calls(call="<do>$name$body</do>", body=body))
    turn = parse("<do>f<k>a<v>1</v></do>", own, tools=[tool("f", a="integer")])
    assert (calls(turn), codes(turn)) == ([("f", {"a": 1})], ["missing_marker"])


def test_an_unknown_level_is_refused():
    with pytest.raises(toolwire.ToolwireError, match='"none", "safe" or "eager", not \'all\''):
        toolwire.Parser("qwen3", recovery="all")


def test_an_id_after_the_arguments_is_kept():
    body = toolwire.Envelope('{"name": $name, "arguments": $json, "id": $id}')
    own = toolwire.Format(name="own", calls=toolwire.Calls(call="<c>$body</c>", body=body))
    turn, _ = stream(list(f'<c>{JSON[:-1]}, "id": "abc"}}</c>'), own)
    assert [(call.id, call.arguments) for call in turn.tool_calls] == [("abc", ARGUMENTS)]


def test_a_channel_can_be_opened_again():
    turn = parse("<|channel>thought\nA\n<channel|>B<|channel>thought\nC\n<channel|>D", "gemma4")
    assert (turn.reasoning, turn.content, codes(turn)) == ("AC", "BD", [])


def test_a_cut_after_a_whole_call_is_no_slip():
    text = written("kimi_k2", [("bash", {"command": "ls"})]).partition("<|tool_calls_section_e")[0]
    options = {"tools": TOOLS, "recovery": "none", "in_reasoning": False}
    assert calls(parse(text, "kimi_k2", finish_reason="length", **options)) == [
        ("bash", {"command": "ls"})
    ]
    assert calls(parse(text, "kimi_k2", **options)) == []


def test_only_a_few_brackets_too_many_are_removed():
    text = written("qwen3", [("bash", {"command": "ls"})]).replace("}}", "}" * 5002)
    turn = parse(text, "qwen3", tools=TOOLS)
    assert calls(turn) == [("bash", {"command": "ls"})]
    assert turn.content.count("}") > 4990
    assert len(turn.diagnostics) < 12


@pytest.mark.parametrize("name", ["hermes", "kimi_k2"])
def test_a_declared_input_is_no_wrapper(name):
    tools = [{"name": "run", "input_schema": {"properties": {"input": {"type": "object"}}}}]
    text = written(name, [("run", {"input": {"q": "tea"}})])
    turn = toolwire.parse(text, name, tools=tools, in_reasoning=False)
    assert (calls(turn), turn.diagnostics) == ([("run", {"input": {"q": "tea"}})], [])


def test_reasoning_that_is_opened_again_may_end_the_turn():
    turn = parse("<|channel>thought\na<channel|>Ok.<|channel>thought\nb", "gemma4")
    assert (turn.reasoning, turn.content, codes(turn)) == ("ab", "Ok.", ["unclosed_reasoning"])


@pytest.mark.parametrize("level", ["safe", "eager"])
@pytest.mark.parametrize("content", ["", "One moment."])
def test_a_call_whose_name_is_its_key_may_lack_its_opener(level, content):
    text = content + '[{"status": {}}]<|tools_suffix|>'
    turn = parse(text, "apertus", tools=TOOLS, in_reasoning=False, recovery=level)
    assert (calls(turn), turn.content) == ([("status", {})], content or None)


@pytest.mark.parametrize("name", TRIED_WITH_CALLS)
def test_a_character_too_many_in_a_marker_alters_no_value(name):
    text = written(name, [SEARCH])
    spans = toolwire.parse(text, name, tools=TOOLS, in_reasoning=False, spans=True).spans
    inside = [n for s in spans if s.role == "framing" for n in range(s.start + 1, s.end)]
    places = [n for n in inside if re.fullmatch(r"[^\s>][^\s<]", text[n - 1 : n + 1])]
    for at, char in some(list(product(places, " s\\")), 40, seed=name):
        damaged = text[:at] + char + text[at:]
        turn = toolwire.parse(damaged, name, tools=TOOLS, in_reasoning=False)
        assert [arguments for _, arguments in calls(turn)] in ([], [SEARCH[1]]), damaged


@pytest.mark.parametrize(
    ("name", "closer", "slip"),
    [
        *[
            ("qwen3_coder", "</parameter>", slip)
            for slip in ("</parameter >", "</PARAMETER>", r"<\/parameter>", "</parameter=query>")
        ],
        ("kimi_k3", "<|close|>argument<|sep|>", "<|close|>arguments<|sep|>"),
        ("sarashina", "'query'", "query'"),
    ],
)
def test_a_slip_is_no_part_of_a_value_or_key(name, closer, slip):
    text = written(name, [SEARCH]).replace(closer, slip, 1)
    turn = parse(text, name, tools=TOOLS, in_reasoning=False)
    assert (calls(turn), codes(turn)) == ([], ["malformed_call"])


@pytest.mark.parametrize("key", ["'query'", "query'"])
def test_an_unmarked_call_with_a_quoted_keyword_is_reported(key):
    turn = parse(f"[search({key}='tea')]", "pythonic", tools=TOOLS)
    assert (calls(turn), codes(turn)) == ([], ["unmarked_call"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pythonic", '[search("tea")]'),
        ("lfm2", '<|tool_call_start|>[status(), search("tea")]<|tool_call_end|>'),
        ("olmo3", '<function_calls>status()\nsearch("tea")</function_calls>'),
        ("llama3_json", '{"name": "search", "args": {"query": "tea"}}'),
        ("llama3_json", '{"name": "search", "query": "tea"}'),
        ("llama3_json", '{"name": "functions.search", "parameters": {"query": "tea"}}'),
        ("phi4_mini_json", 'functools[{"name": "search", "args": {"query": "tea"}}]'),
        ("xlam", '[{"name": "search", "args": {"query": "tea"}}]'),
    ],
)
def test_an_attempt_with_few_markers_is_reported(name, text):
    turn = parse(text, name, tools=TOOLS, in_reasoning=False)
    assert "search" not in dict(calls(turn))
    assert [(found.code, text[found.start :][:6]) for found in turn.diagnostics] == [
        ("unmarked_call", "search")
    ]


@pytest.mark.parametrize(
    "text", ['{"name": "search", "description": "It finds."}', "search() is what I would use."]
)
def test_an_answer_that_begins_with_a_tools_name_is_no_attempt(text):
    turn = parse(text, "llama3_json", tools=TOOLS)
    assert (turn.content, turn.diagnostics) == (text, [])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("gemma4", 'query:<|"|>tea<|"|>', "query:<|\"|>tea'"),
        ("gemma4", 'limit:4,query:<|"|>tea<|"|>', 'query:<|"|>tea",limit:4'),
        ("minimax_m3", m3("§</limit>"), "</parameter>"),
        ("glm47", "tea</arg_value>", "tea<arg_key>"),
        ("glm47", "tea</arg_value>", "tea<|tool_call_end|>"),
        ("qwen3_coder", "</parameter>\n</function>", "</function>\n</parameter>"),
        ("olmo3", ", limit", "), limit"),
        ("mistral", ', "limit"', '}, {"limit"'),
        ("hermes", ', "limit"', '}, {"limit"'),
    ],
)
def test_a_wrong_or_early_closer_alters_no_call(name, old, new):
    text = written(name, [SEARCH])
    assert old in text
    turn = parse(text.replace(old, new), name, tools=TOOLS, in_reasoning=False)
    assert (calls(turn), "malformed_call" in codes(turn)) == ([], True)
