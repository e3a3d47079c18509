"""Damaged markup gives the call that was meant, or no call and a diagnostic. Never a wrong one."""

import pytest

from tests.support.checks import tool, tool_with
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import dsml, k3, m3

NOTE = tool("note", path="string", body="string")
NOTE["function"]["parameters"]["required"] = ["path", "body"]
TEXTS = {key: {"type": "string"} for key in ("path", "url", "body")}
BRANCHES = [{"required": ["path", "body"]}, {"required": ["url", "body"]}]
SEND = tool_with("send", {"properties": TEXTS, "anyOf": BRANCHES})
TOOLS = [NOTE, SEND, tool("tide", port="string", days="integer"), tool("ls")]
TIDE, LS = ("tide", {"port": "B"}), ("ls", {})
WHOLE_NOTE = ("note", {"path": "p", "body": "b"})


def hermes(inside):
    return f"<tool_call>\n{inside}\n</tool_call>"


def qwen(name, inside):
    return f"<tool_call>\n<function={name}>\n{inside}</function>\n</tool_call>"


def param(key, value):
    return f"<parameter={key}>\n{value}\n</parameter>\n"


def glm(name, **arguments):
    pairs = [f"<arg_key>{k}</arg_key><arg_value>{v}</arg_value>" for k, v in arguments.items()]
    return f"<tool_call>{name}{''.join(pairs)}</tool_call>"


def m2(inside):
    return f"<minimax:tool_call>\n{inside}\n</minimax:tool_call>"


def k2_ls(noise):
    call = "<|tool_call_begin|>functions.ls:0<|tool_call_argument_begin|>{}<|tool_call_end|>"
    return f"<|tool_calls_section_begin|>{noise}{call}<|tool_calls_section_end|>"


def v4(inside):
    return dsml(f'<Đtool_calls>\n<Đinvoke name="tide">\n{inside}\n</Đinvoke>\n</Đtool_calls>')


TIDE_JSON = '{"name": "tide", "arguments": {"port": "B"}}'
EXAMPLE = f"a {glm('tide', days=2, port='B')} b"
MUSING = "Maybe <tool_call>\n<function=tide>\n<parameter=port> is needed.\n"
RESTART = "<tool_call>note<arg_key>path</arg_key><arg_value>p</arg_value>"
REGIVEN = "a <parameter=x>\nb\n</parameter>\n<parameter=path>\nq"
OWN_TAG = "a\n<parameter=body>\nb"

DAMAGE = {
    "hermes: JSON closed early": kept_as_text(
        hermes('{"name": "tide", "arguments": {"port": "B"}}, "days": 2}}')
    ),
    "mistral: JSON closed early": kept_as_text('[TOOL_CALLS]tide[ARGS]{"port": "B"}, "days": 2}'),
    "hermes: argument beside the arguments": kept_as_text(hermes(TIDE_JSON[:-1] + ', "days": 2}')),
    "hermes: surplus brace": Case(hermes(TIDE_JSON + "}"), TIDE, codes="stray_marker"),
    "mistral: surplus brace": Case(
        '[TOOL_CALLS]tide[ARGS]{"port": "B"}}', TIDE, codes="stray_marker"
    ),
    "hermes: no opener": Case(f"{TIDE_JSON}\n</tool_call>", TIDE, codes="missing_opener"),
    "qwen3_coder: a key already given, in a value that has a tag open": Case(
        qwen("note", param("path", "p") + param("body", REGIVEN)),
        ("note", {"path": "p", "body": REGIVEN}),
        codes="ambiguous_value",
    ),
    "qwen3_coder: no closer, and a mention of one after the call": Case(
        qwen("note", "<parameter=path>\np\n" + param("body", "b")) + "See </parameter> there.",
        WHOLE_NOTE,
        content="See </parameter> there.",
        codes="missing_closer",
    ),
    "qwen3_coder: a head alone, then another call": Case(
        "<tool_call>\n<function=tide>\n" + qwen("ls", ""),
        LS,
        content="<tool_call>\n<function=tide>\n",
        codes="malformed_call",
    ),
    "hermes: JSON that names no tool": kept_as_text(TIDE_JSON.replace("tide", "Tern"), ""),
    "hermes: JSON and no tools": kept_as_text(f" {TIDE_JSON}", "", tools=None),
    "glm47: begun again": Case(
        RESTART + glm("note", path="p", body="b"),
        WHOLE_NOTE,
        content=RESTART,
        codes="missing_closer malformed_call",
    ),
    "mistral: begun again": Case(
        '[TOOL_CALLS]tide[ARGS][TOOL_CALLS]tide[ARGS]{"port": "B"}',
        TIDE,
        codes="stray_marker",
    ),
    "qwen3_coder: half a call in a thought": Case(
        f"{MUSING}</think>\n\nHi",
        reasoning=MUSING.removesuffix("\n"),
        content="Hi",
        codes="quoted_call",
        in_reasoning=True,
    ),
    "qwen3_coder: half a call in a thought, then a whole one": Case(
        f"{MUSING}</think>\n\n" + qwen("tide", param("port", "B")),
        TIDE,
        reasoning=MUSING.removesuffix("\n"),
        codes="quoted_call",
        in_reasoning=True,
    ),
    "kimi_k3: the answer's opener quoted in a thought": Case(
        k3("Use `‹response›`.‹/think›‹response›Ok.‹/response›"),
        reasoning=k3("Use `‹response›`."),
        content="Ok.",
        in_reasoning=True,
    ),
    "deepseek_v4: a later tag is damaged": kept_as_text(
        v4(
            '<Đparameter name="port" string="true">B</Đparameter>\n'
            '<Đparameter string="false" name="days">2</Đparameter>'
        )
    ),
    "glm47: a later opener is missing": Case(
        glm("note", body="b", path="p").replace("<arg_key>path", "path"),
        ("note", {"body": "b", "path": "p"}),
        codes="missing_marker",
    ),
    "qwen3_coder: a foreign tag follows": kept_as_text(
        qwen("tide", param("port", "B") + "<days>\n2\n</days>\n")
    ),
    "qwen3_coder: a key runs on": kept_as_text(qwen("tide", "<parameter=days\n2\n</parameter>\n")),
    "qwen3_coder: misspelt closer": kept_as_text(qwen("tide", "<parameter=port>\nB\n</port>\n")),
    "deepseek_v4: a closer without its control": Case(
        v4('<Đparameter name="port" string="true">B</parameter>'), TIDE, codes="missing_marker"
    ),
    "minimax_m3: a number is not closed": Case(
        m3('§<tool_call>§<invoke name="tide">§<days>2§<port>B§</port>§</invoke>§</tool_call>'),
        ("tide", {"days": 2, "port": "B"}),
        codes="missing_closer",
    ),
    "minimax_m2: two closers in a value": Case(
        m2(
            '<invoke name="tide"><parameter name="port">a </parameter></invoke> b</parameter>'
            "</invoke>"
        ),
        ("tide", {"port": "a </parameter></invoke> b"}),
    ),
    "glm47: a whole call in a value": Case(
        glm("note", body=EXAMPLE, path="p"), ("note", {"body": EXAMPLE, "path": "p"})
    ),
    "minimax_m2: a later call is damaged": Case(
        m2('<invoke name="ls">\n</invoke>\nvoke name="tide">\n</invoke>'),
        LS,
        content='\nvoke name="tide">\n</invoke>\n',
        codes="malformed_call",
    ),
    "qwen3_coder: closers again": Case(
        qwen("ls", "") + "\n</function>\n</tool_call>", LS, codes="stray_marker stray_marker"
    ),
    "qwen3_coder: a value spells its own key's tag": Case(
        qwen("note", param("path", "p") + param("body", OWN_TAG)),
        ("note", {"path": "p", "body": OWN_TAG}),
    ),
    "qwen3_coder: a value spells an earlier key's tag": Case(
        qwen("note", param("body", "b") + param("path", OWN_TAG)),
        ("note", {"body": "b", "path": OWN_TAG}),
    ),
    "hermes: a guess with what one branch requires": Case(
        '{"name": "send", "arguments": {"url": "u", "body": "b"}}\n</tool_call>',
        ("send", {"url": "u", "body": "b"}),
        codes="missing_opener",
    ),
    "hermes: a guess without what every branch requires": kept_as_text(
        '{"name": "send", "arguments": {"url": "u"}}\n</tool_call>'
    ),
    "hermes: a wrapper around declared keys": Case(
        hermes('{"name": "tide", "arguments": {"input": {"port": "B", "sea": 1}}}'),
        ("tide", {"port": "B", "sea": 1}),
        codes="unwrapped_arguments",
    ),
    "hermes: a wrapper around undeclared keys only": Case(
        hermes('{"name": "tide", "arguments": {"input": {"sea": 1}}}'),
        ("tide", {"input": {"sea": 1}}),
    ),
    "hermes: a wrapper around nothing": Case(
        hermes('{"name": "tide", "arguments": {"input": {}}}'),
        ("tide", {}),
        codes="unwrapped_arguments",
    ),
    "kimi_k2: 40 characters before the first call": Case(k2_ls("~" * 40), LS, codes="ignored_text"),
    "kimi_k2: 41 characters before the first call": Case(
        k2_ls("~" * 41),
        LS,
        content="<|tool_calls_section_begin|>" + "~" * 41,
        codes="malformed_call",
    ),
    "llama3_json: a comma between calls": Case(f"{TIDE_JSON}, {TIDE_JSON}", TIDE, TIDE),
}

NO_ARGUMENTS = {
    "gpt_oss: header alone": Case("<|channel|>commentary to=functions.ls<|message|>", LS),
    "mistral: head alone": Case("[TOOL_CALLS]ls[ARGS]", LS, codes="missing_closer"),
    "glm47: name alone": Case("<tool_call>ls", LS, codes="missing_closer"),
    "glm47: name alone, though it takes arguments": kept_as_text("<tool_call>tide"),
    "kimi_k2: no marker for arguments": Case(
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.ls:0<|tool_call_end|>"
        "<|tool_calls_section_end|>",
        LS,
    ),
    "minimax_m2: self-closing": Case(m2('<invoke name="ls"/>'), LS),
    "qwen3_coder: self-closing": Case(hermes("<function=ls/>"), LS, codes="missing_closer"),
}

MENTIONS = {
    "qwen3_coder: in backticks": kept_as_text(
        "Use `<function=ls></function>` to call.", "quoted_call"
    ),
    "qwen3_coder: a tag of any XML": kept_as_text("It ends in\n</function>\nhere.", ""),
    "minimax_m2: without its required arguments": kept_as_text(
        'Like <invoke name="note"></invoke> here.', "missing_opener malformed_call"
    ),
    "glm47: of no tool": kept_as_text("Use <tool_call>name</tool_call> to call."),
    "hermes: a closer in a code fence": kept_as_text("It is:\n```\n</tool_call>\n```\nok", ""),
}


def check(case, request):
    format = request.node.callspec.id.partition(":")[0]
    case.check(format, tools=TOOLS, in_reasoning=False)


@each_case(DAMAGE)
def test_damage(case, request):
    check(case, request)


@each_case(NO_ARGUMENTS)
def test_a_call_with_no_arguments(case, request):
    check(case, request)


@pytest.mark.parametrize("before", [*' (`"“‘', " '"])
def test_a_closer_after_a_space_a_bracket_or_a_quote_is_a_mention(before):
    kept_as_text(f"It ends{before}</tool_call>) so.", "").check("hermes", tools=TOOLS)


@pytest.mark.parametrize("word", ["ends", '"ends"', "`ends`"])
def test_a_closer_after_a_word_is_removed(word):
    case = Case(f"It {word}</tool_call>) so.", content=f"It {word}) so.", codes="stray_marker")
    case.check("hermes")


@each_case(MENTIONS)
def test_a_mention_is_text(case, request):
    check(case, request)
