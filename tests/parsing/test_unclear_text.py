"""Where a quote, a fence or a value may or may not have ended, no call is made up or cut short."""

import pytest

from tests.support.checks import calls, codes, parse
from tests.support.parsing.slips import TOOLS, written
from tests.support.parsing.tables import Case, kept_as_text

RM, LS = ("bash", {"command": "rm -rf build"}), ("bash", {"command": "ls"})
SEARCH = ("search", {"query": "tea", "limit": 4})
QUOTED, REAL = (written("qwen3", [call]) for call in (RM, LS))
ENVELOPE = '{"name": "bash", "arguments": {"command": "ls"}}'


def reasoning_goes_on(reasoning, codes=""):
    text = f"{reasoning}</think>Hi."
    return Case(text, reasoning=reasoning, content="Hi.", codes=codes, in_reasoning=True)


def real_after(content):
    return Case(f"{content}{REAL}So.", LS, content=f"{content}So.")


def slip(format, old, new, call=SEARCH):
    before, found, after = written(format, [call]).partition(old)
    assert found
    return before + new + after


def with_list(text):
    return written("qwen3_coder", [("tag", {"labels": [7]})]).replace("[7]", text)


CASES = {
    "qwen3: a closer begins a quotation": reasoning_goes_on('It has "</think> and more" in it.'),
    "qwen3: a closer in a pattern": reasoning_goes_on("The regex `</think>\\s*` strips it."),
    "qwen3: a closer in two backticks": reasoning_goes_on("Use ``</think>`` here."),
    "qwen3: two calls end the reasoning": Case(
        f"A.{REAL}\n{REAL}\n</think>",
        LS,
        LS,
        reasoning="A.",
        codes="unclosed_reasoning",
        in_reasoning=True,
    ),
    "qwen3: two calls before an answer are drafts": reasoning_goes_on(
        f"A.{QUOTED}\n{QUOTED}", "quoted_call"
    ),
    "qwen3: a call is quoted with its stop token": kept_as_text(
        f'It says "{QUOTED}<|im_end|>" but no.', "quoted_call"
    ),
    "qwen3_coder: the section ends before a required argument": kept_as_text(
        "<tool_call>\n<function=search>\n</tool_call>", "missing_closer malformed_call"
    ),
    "qwen3_coder: the next argument follows a head": Case(
        slip("qwen3_coder", "tea\n</parameter>\n", ""),
        ("search", {"query": "", "limit": 4}),
        codes="missing_closer",
    ),
    "hermes: a cut after a stray quote": Case(
        f'<tool_call>\n{ENVELOPE} x" y', codes="truncated_call", finish_reason="length"
    ),
    "qwen3: a closer in single quotes": reasoning_goes_on("Match '<think>.*?</think>' first."),
    "qwen3: a closer in brackets": reasoning_goes_on(f"(</think>) {QUOTED} no.", "quoted_call"),
    "qwen3: a closer among Chinese words": reasoning_goes_on("用“</think>”分割。"),
    "qwen3: a closer and a call in one quotation": reasoning_goes_on(
        f'It has "</think>{QUOTED}" but no.', "quoted_call"
    ),
    "qwen3: the only closer is quoted with a call": Case(
        f'It has "</think>{QUOTED}" but no.',
        reasoning=f'It has "</think>{QUOTED}" but no.',
        codes="quoted_call unclosed_reasoning",
        in_reasoning=True,
    ),
    "qwen3: a budget ends the reasoning at a quote": Case(
        'It says "</think>Use "tea" here.',
        reasoning='It says "',
        content='Use "tea" here.',
        in_reasoning=True,
    ),
    "qwen3: a stop token after inline code": Case(
        f"Use `x`<|im_end|> user {QUOTED}", content="Use `x`", codes="ignored_text"
    ),
    "qwen3: in single quotes": kept_as_text(f"It's 'don't run {QUOTED}' but no.", "quoted_call"),
    "qwen3: far into a quotation": kept_as_text(f'"{"so " * 200}{QUOTED}" no.', "quoted_call"),
    "qwen3: backticks that stand on the code close no fence": kept_as_text(
        f"```sh\nls```\nThen:\n{QUOTED}\n```\nNot run.", "quoted_call"
    ),
    "qwen3: the next line of backticks closes that fence": Case(
        f"```sh\nls```\nThen:\n```\n{REAL}\n```\nSo.",
        LS,
        content="```sh\nls```\nThen:\n```\n```\nSo.",
    ),
    "qwen3: an indented fence closes none": kept_as_text(
        f"```\nA:\n    ```\n{QUOTED}\n```\nNo.", "quoted_call"
    ),
    "qwen3: a quoted fence closes none": kept_as_text(
        f"```\n> ```\n{QUOTED}\n```\nNo.", "quoted_call"
    ),
    "qwen3: after a fence in a list": real_after("1. A:\n    ```\n    a\n    ```\nOk."),
    "qwen3: after a mention of fences": real_after("Use ``` fences\n\nOk."),
    "qwen3: after an escaped backtick": real_after("A \\` b."),
    "qwen3: after a quote in code": real_after('Escape `"` there.'),
    "qwen3: after German quotes": real_after("Er sagt „Hallo“."),
    "qwen3: after apostrophes": real_after("The users' files are from the '90s, aren't they?"),
    "xlam: a stop token in the fence of its calls": Case(
        f"```\n[{ENVELOPE}]<|eot_id|>\n```\nSo.",
        content=f"```\n[{ENVELOPE}]",
        codes="quoted_call ignored_text",
    ),
    "xlam: unmarked calls after a doubtful closer": Case(
        f"Use ` so.</think>[{ENVELOPE}]", LS, reasoning="Use ` so.", in_reasoning=True
    ),
    "hermes: bare JSON that prose follows": kept_as_text(
        f"{ENVELOPE} is what the page asks.", "malformed_call"
    ),
    "deepseek_v31: a whole call before an unreadable one, without repairs": Case(
        slip("deepseek_v31", "<｜tool▁calls▁end｜>", "<｜tool▁call▁begin｜>", LS),
        LS,
        content="<｜tool▁call▁begin｜>",
        codes="malformed_call missing_closer",
        recovery="none",
    ),
    "hermes: an answer that is only a name": kept_as_text('{"name": "status"}', ""),
    "hermes: a string goes on in a later paragraph": kept_as_text(
        slip("hermes", '"ls"', '"a = "}}\n\nb"', LS), "malformed_call"
    ),
    "mistral: prose after a call outlasts a cut": Case(
        f"{written('mistral', [LS])}\n\nIt is", LS, content="\n\nIt is", finish_reason="length"
    ),
    "pythonic: two strings with no space between": kept_as_text(
        '[bash(command="if x == "": pass")]', "malformed_call"
    ),
    "lfm2: a call in the value of one that cannot be read": kept_as_text(
        f'<|tool_call_start|>x[bash(command="{written("lfm2", [RM])}")]',
        "malformed_call quoted_call",
    ),
    "gpt_oss: two recipients": kept_as_text(
        "<|channel|>commentary to=functions.status to=functions.bash<|message|>{}",
        "malformed_call",
    ),
    "glm47: a key's closer ends a value": kept_as_text(
        slip("glm47", "</arg_value>", "</arg_key>", LS), "malformed_call"
    ),
    "qwen3_coder: a closer before the last argument": Case(
        slip("qwen3_coder", "<parameter=limit>", "</function>\n<parameter=limit>"),
        SEARCH,
        codes="stray_marker",
    ),
    "qwen3_coder: backslashes of a path in a list": Case(
        with_list('["C:\\app\\bin"]'),
        ("tag", {"labels": '["C:\\app\\bin"]'}),
        codes="type_mismatch",
    ),
    "qwen3_coder: escapes that Python writes in a list": Case(
        with_list("['a\\n\\x1b\\\\']"), ("tag", {"labels": ["a\n\x1b\\"]})
    ),
    "deepseek_v3: a bracket too many before the fence": Case(
        slip("deepseek_v3", "}", "}}"), SEARCH, codes="stray_marker"
    ),
    "phi4_mini_json: no brace after the arguments": Case(
        slip("phi4_mini_json", "}}", "}"), SEARCH, codes="missing_closer"
    ),
    "phi4_mini_json: prose where the list's bracket should be": Case(
        slip("phi4_mini_json", "]", " So."), SEARCH, content=" So.", codes="missing_closer"
    ),
    "qwen35: JSON, then a tag's closer": Case(
        f"<tool_call>\n{ENVELOPE}\n</function>\n</tool_call>", LS, codes="foreign_call"
    ),
    "hermes: a fence inside the markers": Case(
        f"<tool_call>\n```json\n{ENVELOPE}\n```\n</tool_call>", LS, codes="foreign_call"
    ),
    "olmo3: a call with no opener is reported": Case(
        'bash(command="ls")</function_calls>',
        content='bash(command="ls")',
        codes="stray_marker unmarked_call",
    ),
}


@pytest.mark.parametrize("title", CASES)
def test_case(title):
    CASES[title].check(title.partition(":")[0], tools=TOOLS, in_reasoning=False)


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("hermes", "tea", "C:\\Program Files\\test"),
        ("glm45", "<arg_value>", "<arg_value>\n<arg_value>"),
        ("kimi_k3", '<|open|>argument key="limit" type="number"<|sep|>', ""),
        ("glm47", "search", "search<arg_key>limit</arg_key><arg_value>1</arg_value></tool_call>"),
    ],
)
def test_no_level_alters_a_value_or_leaves_one_out(format, old, new):
    turn = parse(slip(format, old, new), format, tools=TOOLS, in_reasoning=False, recovery="eager")
    assert (calls(turn), codes(turn)[0]) == ([], "malformed_call")


@pytest.mark.parametrize("format", ["hermes", "llama4_json", "hunyuan_a13b", "lfm2", "glm47"])
@pytest.mark.parametrize(
    "example", [ENVELOPE, f"[{ENVELOPE}]", '[bash(command="ls")]', "bash<arg_key>command"]
)
def test_an_example_with_no_markers_does_not_borrow_those_of_the_next_call(format, example):
    text = written(format, [SEARCH], content="HERE").replace("HERE", f"Not {example}")
    assert calls(parse(text, format, tools=TOOLS, in_reasoning=False)) == [SEARCH]
