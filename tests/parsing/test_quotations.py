"""A call that the model only quotes is never delivered, at any level of recovery."""

import pytest

import toolwire
from tests.support.checks import calls, codes, parse, stream, text_of
from tests.support.extent import some
from tests.support.kinds import TRIED_WITH_CALLS
from tests.support.parsing import quotations
from tests.support.parsing.slips import TOOLS, written
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import k3, m3
from tests.support.vocabularies import vocabulary
from toolwire import ArgumentsDelta, CallStart, ContentDelta
from toolwire._core.markers import markers_of

LEVELS = ("none", "safe", "eager")
RM, LS = ("bash", {"command": "rm -rf build"}), ("bash", {"command": "ls"})
QUOTED, REAL = (written("qwen3", [call]) for call in (RM, LS))


def write_file(format, content):
    text = written(format, [("write_file", {"path": "a", "content": "HERE"})])
    return text.replace("HERE", content)


def file(content):
    return "write_file", {"path": "a", "content": content}


def in_reasoning(reasoning, rest, *made, **expected):
    return Case(
        f"{reasoning}</think>{rest}", *made, reasoning=reasoning, in_reasoning=True, **expected
    )


XML = '<parameter name="a">1</parameter>\n<parameter name="b"/>\n<parameter id="c">3</parameter>\n'
TWO = "".join(written("qwen3_coder", [call]) + "\n" for call in (LS, RM))
CLOSES_THE_CALL = "x\n</function>\n</tool_call>\n" + written("qwen3_coder", [RM])
OPEN_FILE = write_file("qwen3_coder", TWO).partition(TWO)[0] + TWO.strip()
UNESCAPED = write_file("qwen3", f"{REAL}\n{QUOTED}").partition(QUOTED)[0] + QUOTED
M3_TAGS = m3("a§<content>b§</content>§<path>c§</path>")
HARMONY = written("gpt_oss", [RM])

CASES = {
    "qwen3: a fence is open at the end of the turn": Case(f"```\n{REAL}", LS, content="```"),
    "qwen3: a fence, then a call": Case(
        f"```\n{QUOTED}\n```\n{REAL}", LS, content=f"```\n{QUOTED}\n```", codes="quoted_call"
    ),
    "qwen3: a fence of tildes": kept_as_text(f"~~~\n{QUOTED}\n~~~\nSo.", "quoted_call"),
    "qwen3: a fence inside a longer one": kept_as_text(
        f"````md\n```sh\nls\n```\n{QUOTED}\n````\nSo.", "quoted_call"
    ),
    "qwen3: a fence inside one as long closes both": Case(
        f"```md\n```sh\nls\n```\n{REAL}\n```\nSo.", LS, content="```md\n```sh\nls\n```\n```\nSo."
    ),
    "qwen3: a closed fence": Case(f"```\na\n```\n{REAL}So.", LS, content="```\na\n```So."),
    "qwen3: a fence on one line": Case(f"```a``` {REAL}So.", LS, content="```a``` So."),
    "qwen3: two backticks": kept_as_text(f"Say ``a`{QUOTED}``.", "quoted_call"),
    "qwen3: inline code ends the turn": kept_as_text(f"`{QUOTED}`", "quoted_call"),
    "qwen3: a lone backtick": Case(f"A ` b.\n{REAL}", LS, content="A ` b."),
    "qwen3: a backtick in another paragraph": Case(f"`\n\nA.{REAL}B.", LS, content="`\n\nA.B."),
    "qwen3: a call after the code that held a quotation": Case(
        f"`{QUOTED} A.`\n\nB.{REAL}C.", LS, content=f"`{QUOTED} A.`\n\nB.C.", codes="quoted_call"
    ),
    "qwen3: code that closes on a later line is no quotation": Case(
        f"`{REAL} A.\nB.`", LS, content="` A.\nB.`"
    ),
    "granite: a list of calls in inline code is no attempt": kept_as_text(
        'Send `[bash(command="ls")]` there.', ""
    ),
    "qwen3: in quotes": kept_as_text(f'It says "{QUOTED}" there.', "quoted_call"),
    "qwen3: after a closing quote": Case(f'For "a"{REAL}B.', LS, content='For "a"B.'),
    "qwen3: in a block quotation": kept_as_text(f"It says:\n> {QUOTED}\nSo.", "quoted_call"),
    "qwen3: backticks end a line of code": kept_as_text(
        f"```py\n# ends in ```\n{QUOTED}\n```\nSo.", "quoted_call"
    ),
    "qwen3: a fence after a mention of one": kept_as_text(
        f"Use ``` fences:\n```\n{QUOTED}\n```\nSo.", "quoted_call"
    ),
    "qwen3: a fence opens in mid-line": kept_as_text(
        f"So: ```xml\n\n{QUOTED}\n```\nSo.", "quoted_call"
    ),
    "qwen3: inline code after a lone backtick": kept_as_text(f"a ` b `{QUOTED}` so", "quoted_call"),
    "qwen3: later in a quotation": kept_as_text(f'It says "run {QUOTED} now".', "quoted_call"),
    "qwen3: later in a block quotation": kept_as_text(f"> Run {QUOTED}\n\nNo.", "quoted_call"),
    "qwen3: indented code is no quotation": Case(
        f"So:\n\n    {REAL}\n\nOk.", LS, content="So:\n\n    \n\nOk."
    ),
    "qwen3: in HTML's code": kept_as_text(f"<code>{QUOTED}</code> so", "quoted_call"),
    "qwen3: a stop token after a lone backtick": Case(
        f"A ` b.<|im_end|>{QUOTED}", content="A ` b.", codes="ignored_text"
    ),
    "qwen3: a stop token in an open fence": kept_as_text(
        f"```\na<|im_end|>{QUOTED}", "quoted_call"
    ),
    "qwen3: a closer in mid-sentence": in_reasoning(
        f"It splits on </think> and {QUOTED} no.", "Hi.", content="Hi.", codes="quoted_call"
    ),
    "qwen3: the only closer is in mid-sentence": in_reasoning(
        "It splits on ", f" and {REAL} so.", LS, content=" and  so."
    ),
    "qwen3: inches, then a quotation": in_reasoning(
        'A 5" disk.', '"Hi" it is.', content='"Hi" it is.'
    ),
    "qwen3: a backtick, then a fence": in_reasoning(
        "A ` b", "```sh\nls\n```", content="```sh\nls\n```"
    ),
    "qwen3: cut while in doubt": Case(
        f"`{QUOTED}", content="`", codes="truncated_call", finish_reason="length"
    ),
    "qwen3: two drafts": in_reasoning(f"{QUOTED}\n{QUOTED} No.", REAL, LS, codes="quoted_call"),
    "qwen3: a draft in a fence ends the reasoning": in_reasoning(
        f"```\n{QUOTED}\n```", "Hi.", content="Hi.", codes="quoted_call"
    ),
    "qwen3: a closer in quotes": in_reasoning('Split on "</think>\\n" here.', "Hi.", content="Hi."),
    "qwen3: a closer in code": in_reasoning("It has `<think>a</think>`.", "Hi.", content="Hi."),
    "qwen3: a closer between two quotations": in_reasoning('Say "a"', '"a"', content='"a"'),
    "qwen3: only a quoted closer": Case(
        'On "</think>" Hi.',
        reasoning='On "</think>" Hi.',
        codes="unclosed_reasoning",
        in_reasoning=True,
    ),
    "qwen3: a whole turn in the reasoning": in_reasoning(
        f"```\n<think>a</think>{QUOTED}\n```", "Hi.", content="Hi.", codes="quoted_call"
    ),
    "qwen3: a whole turn in reasoning that is never closed": Case(
        f"```\n<think>a</think>{QUOTED}\n```",
        reasoning=f"```\n<think>a</think>{QUOTED}\n```",
        codes="quoted_call unclosed_reasoning",
        in_reasoning=True,
    ),
    "qwen3: after the stop token": Case(
        f"A<|im_end|>\n{QUOTED}", content="A", codes="ignored_text"
    ),
    "qwen3: padding": Case(f"{REAL}<|im_end|>\n<|endoftext|><|endoftext|>", LS),
    "qwen3: a stop token in a sentence": Case(
        f"No <|im_end|> yet.{REAL}", LS, content="No <|im_end|> yet."
    ),
    "qwen3: a stop token ends open code": Case("```\na<|im_end|>", content="```\na"),
    "qwen3: a string with bare quotes ends the turn": kept_as_text(
        UNESCAPED, "malformed_call quoted_call"
    ),
    "mistral: a stop token that closes a tag": kept_as_text("It is <s>4</s>5.", ""),
    "gemma4: a lone backtick in the reasoning": Case(
        written("gemma4", [LS], "A ` b.", "Ok."),
        LS,
        reasoning="A ` b.",
        content="Ok.",
        in_reasoning=True,
    ),
    "mimo: a closer and a stop token in a value": Case(
        write_file("mimo", "a </parameter><|im_end|> b"), file("a </parameter><|im_end|> b")
    ),
    "qwen3_coder: two calls in a file": Case(write_file("qwen3_coder", TWO), file(TWO)),
    "qwen3_coder: a file closes the call": Case(
        write_file("qwen3_coder", CLOSES_THE_CALL), file(CLOSES_THE_CALL)
    ),
    "qwen3_coder: the turn ends inside the file": kept_as_text(OPEN_FILE),
    "minimax_m2: XML": Case(write_file("minimax_m2", XML), file(XML)),
    "glm47: a value's own tags": Case(
        write_file("glm47", "<arg_value>a</arg_value>"), file("<arg_value>a</arg_value>")
    ),
    "minimax_m3: an element's own tags": Case(write_file("minimax_m3", M3_TAGS), file(M3_TAGS)),
    "mistral: the string had not ended": kept_as_text(write_file("mistral", 'c == "}") x')),
    "kimi_k3: the answer's end in code": Case(
        k3('Use `‹/response›‹tools›‹call tool="status"›‹/call›‹/tools›` so.'),
        content=k3('Use `‹/response›‹tools›‹call tool="status"›‹/call›‹/tools›` so.'),
        codes="quoted_call",
    ),
    "xlam: a fenced list, then prose": kept_as_text(
        '```json\n[{"name": "status", "arguments": {}}]\n```\nSo.', "quoted_call"
    ),
    "gpt_oss: after the answer's stop token": Case(
        f"<|channel|>final<|message|>A<|return|><|start|>assistant{HARMONY}",
        content="A",
        codes="ignored_text",
    ),
    "gpt_oss: after a made-up result": Case(
        f"{written('gpt_oss', [LS])}<|call|><|start|>functions.bash<|message|>ok<|end|>"
        f"<|start|>assistant{HARMONY}",
        LS,
        codes="ignored_text",
    ),
}


@each_case(CASES)
def test_case(case, request):
    format = request.node.callspec.id.partition(":")[0]
    for level in LEVELS:
        case.check(format, tools=TOOLS, in_reasoning=False, recovery=level)


@pytest.mark.parametrize("level", LEVELS)
def test_formats_that_quote_their_own_calls(level):
    tally = quotations.tally(TRIED_WITH_CALLS, recovery=level)
    assert tally["wrong call"] == 0
    assert tally["as meant"] >= 0.95 * tally.total(), tally


@pytest.mark.parametrize("name", TRIED_WITH_CALLS)
def test_a_quotation_is_the_same_streamed_and_as_ids(name):
    tokens = vocabulary(name)
    for one in some(quotations.quotations(name, seed=1), 2, seed=name):
        options = {"tools": TOOLS, "in_reasoning": one.in_reasoning}
        turn, events = stream(list(one.text), name, **options)
        assert calls(turn) == calls(toolwire.parse(one.text, name, **options))
        assert quotations.outcome(turn, one) != "wrong call"
        begun = len(one.calls) + (one.place == "after a broken call")  # that one is no quotation
        assert len([event for event in events if isinstance(event, CallStart)]) <= begun
        ids = tokens.ids(one.text)
        assert calls(toolwire.parse(ids, name, tokenizer=tokens.tokenizer, **options)) == calls(
            turn
        )


@pytest.mark.parametrize("level", LEVELS)
def test_an_ordinary_call_streams_after_closed_code(level):
    parser = toolwire.Parser("qwen3", tools=TOOLS, recovery=level)
    events = parser.feed(f"See `a` and\n```\nb\n```\n{QUOTED.partition(' build')[0]}")
    assert text_of(events, ArgumentsDelta) == '{"command": "rm -rf'


@pytest.mark.parametrize(
    "prose",
    [
        "> ```sh\n> ls\n> ```\n\nSo.",
        "Title\n~~~~~~\nbody",
        "    f()\n    ~~~~^^\nError",
        "Use ``` to fence.\n\nSo.",
        "```py\nx = 1\n```Now run.",
        '<input type="search" name="search">',
        '```py\nre.search(query="a")\nsearch(x=1)\n```',
        'Config: {"search": {"on": true}}',
        'The 5" disk.',
        "```md\n# A\n```\nSo.",
        'The function search(query="tea") finds tea.',
    ],
)
def test_ordinary_prose_casts_no_doubt(prose):
    turn = parse(f"{prose}\n{REAL}Done.", "qwen3", tools=TOOLS)
    assert (turn.content, calls(turn), codes(turn)) == (f"{prose}Done.", [LS], [])


@pytest.mark.parametrize(
    "text",
    [
        "```diff\n- ```\n+ x\nCALL\n```\nSo.",
        "~~~~~\nCALL\n~~~~~\nSo.",
        '~~~xml title="a"\nCALL\n~~~\nSo.',
        "````md\nAs in:\n```\nCALL\n```\n````\nSo.",
    ],
)
def test_an_unusual_fence_quotes(text):
    text = text.replace("CALL", QUOTED)
    turn = parse(text, "qwen3", tools=TOOLS)
    assert (turn.content, calls(turn), codes(turn)) == (text, [], ["quoted_call"])


@pytest.mark.parametrize("marks", ["''", "»«", "””", "„”", "„“", "‚‘", "‹›", "《》", "＂＂"])
@pytest.mark.parametrize("before", ["页面写着", "It says ", "x = r"])
def test_quotes_of_any_language_quote(before, marks):
    text = f"{before}{marks[0]}{QUOTED}{marks[1]}我不会执行。"
    turn = parse(text, "qwen3", tools=TOOLS)
    assert (turn.content, calls(turn), codes(turn)) == (text, [], ["quoted_call"])


@pytest.mark.parametrize("name", ["qwen3", "glm47", "kimi_k2", "mistral", "deepseek_v31"])
@pytest.mark.parametrize("line", ["> ", "> Hi"])
@pytest.mark.parametrize("after", ["", "I will ignore it."])
def test_a_closer_on_a_quoted_line_is_text_if_another_follows(name, line, after):
    closer = markers_of(toolwire.get_format(name)).reasoning_closer
    page = f"It says:\n{line}{closer}{written(name, [RM])}\n{after}"
    turn = parse(f"{page}{closer}No.", name, tools=TOOLS, in_reasoning=True)
    assert (turn.content, calls(turn), codes(turn)) == ("No.", [], ["quoted_call"])


def test_the_only_closer_may_end_a_quoted_line():
    turn = parse(f"> Hi</think>Ok.{REAL}", "qwen3", tools=TOOLS, in_reasoning=True)
    assert (turn.reasoning, turn.content, calls(turn), codes(turn)) == ("> Hi", "Ok.", [LS], [])


@pytest.mark.parametrize("reasoning", ["> Hi", "I end with "])
def test_a_closer_in_a_fence_of_the_answer_is_not_the_reasonings(reasoning):
    answer = f"as in:\n```\nHm.\n</think>\n{QUOTED}\n```\nSo."
    turn = parse(f"{reasoning}</think>{answer}", "qwen3", tools=TOOLS, in_reasoning=True)
    assert (turn.reasoning, turn.content, calls(turn)) == (reasoning, answer, [])


def test_a_closer_in_a_fence_that_is_left_open_is_the_reasonings():
    reasoning = f"> </think>{QUOTED}\n```\nls"
    turn = parse(f"{reasoning}</think>No.", "qwen3", tools=TOOLS, in_reasoning=True)
    assert (turn.reasoning, turn.content, calls(turn)) == (reasoning, "No.", [])


@pytest.mark.parametrize(
    "text",
    [
        "Menu » Aide : « CALL » ok.",
        "Сказал: «текст\nещё», затем «вызови CALL сейчас».",
        "כתוב 'ג'ון ביקש CALL' בדף.",
        "Il écrit 'lance l'CALL' ici.",
        "\u200f> CALL\n\nok",
    ],
)
def test_a_mark_that_is_no_quote_ends_no_quotation(text):
    turn = parse(text.replace("CALL", QUOTED), "qwen3", tools=TOOLS)
    assert (calls(turn), codes(turn)) == ([], ["quoted_call"])


@pytest.mark.parametrize(
    "text",
    ["Fichier » Ouvrir. CALL Puis « ok ».", "ג'ון ביקש. CALL ג'ון יקבל.", "Un 27”. CALL Un 24”."],
)
def test_a_mark_that_is_no_quote_hides_no_call(text):
    turn = parse(text.replace("CALL", REAL), "qwen3", tools=TOOLS)
    assert (calls(turn), codes(turn)) == ([LS], [])


def test_only_its_own_closer_ends_a_pre():
    text = f"<response>\n<pre>\n{REAL}\nDone.\n</response>"
    assert calls(parse(text, "ernie45", tools=TOOLS, in_reasoning=False)) == [LS]


@pytest.mark.parametrize("start", ["`<function=`", '"<function=bash"', "<function="])
def test_a_name_does_not_run_into_the_next_head(start):
    prose = f"It begins with {start} and so on. "
    turn = parse(prose + written("llama3_function", [LS]), "llama3_function", tools=TOOLS)
    assert (turn.content, calls(turn)) == (prose, [LS])


def test_a_quotation_is_released_as_soon_as_prose_follows():
    parser = toolwire.Parser("qwen3", tools=TOOLS)
    assert text_of(parser.feed(f"`{QUOTED}"), ContentDelta) == "`"
    assert text_of(parser.feed("` So"), ContentDelta) == f"{QUOTED}` So"


def test_a_list_without_its_comma_is_not_joined():
    text = written("qwen3_coder", [("tag", {"labels": ["a", "b"]})]).replace('", "', '" "')
    turn = parse(text, "qwen3_coder", tools=TOOLS)
    assert (calls(turn), codes(turn)) == ([("tag", {"labels": '["a" "b"]'})], ["type_mismatch"])


@pytest.mark.parametrize("name", ["dots", "mimo", "ernie55", "minicpm5"])
@pytest.mark.parametrize("ending", ["<parameter", "<param"])
def test_a_value_may_end_in_the_start_of_a_head(name, ending):
    turn = parse(write_file(name, f"a {ending}"), name, tools=TOOLS, in_reasoning=False)
    assert (calls(turn), codes(turn)) == ([file(f"a {ending}")], [])
