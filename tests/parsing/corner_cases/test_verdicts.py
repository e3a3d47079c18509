"""A quotation is closed on both sides. What is left open quotes nothing."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

HALF = "<tool_call>find<arg_key>q"
SECTION = '<atem:function_calls>\n<atem:invoke name="ls">\n</atem:invoke>\n</atem:function_calls>'


def quoted(text, **options):
    return kept_as_text(text, "quoted_call", **options)


def real(text, **options):
    return Case(text, LS, content=text.replace("⟨ls⟩", ""), **options)


def cut(text, *calls, **expected):
    return Case(text, *calls, codes="truncated_call", finish_reason="length", **expected)


def thought(reasoning, content, codes=""):
    text = f"{reasoning}</think>{content}"
    return Case(text, reasoning=reasoning, content=content, codes=codes, in_reasoning=True)


CONTENT = {
    "glm47: in HTML's preformatted text": quoted("<pre>⟨ls⟩</pre>"),
    "glm47: HTML's code is left open": real("<code>⟨ls⟩ So."),
    "glm47: in HTML's tag with attributes": quoted('<pre class="a">⟨ls⟩</pre> So.'),
    "glm47: in HTML's tags in capitals": quoted("<CODE>⟨ls⟩</CODE> So."),
    "glm47: between lines of HTML's tags in capitals": quoted("<PRE>\n⟨ls⟩\n</PRE>"),
    "glm47: between lines of HTML's tags": quoted("<pre>\n⟨ls⟩\n</pre>"),
    "qwen3: between lines of HTML's code": quoted('<pre><code class="a">\n⟨ls⟩\n</code></pre>'),
    "qwen35: between lines of three quotes": quoted('It says:\n"""\n⟨ls⟩\n"""\nNo.'),
    "hermes: after three quotes with a language": quoted("'''xml\n⟨ls⟩\n'''"),
    "hermes: in a Python string": quoted("a = '''\n⟨ls⟩\n'''"),
    "glm47: after three quotes that close a quotation": Case(
        '"""\n⟨find⟩\n"""\n⟨ls⟩\n"So."',
        LS,
        content='"""\n⟨find⟩\n"""\n\n"So."',
        codes="quoted_call",
    ),
    "glm47: after three quotes that nothing closes": real('"""\n⟨ls⟩\nSo.'),
    "glm47: on a quoted line in a list": quoted("- > a ⟨ls⟩"),
    "glm47: a quote closes on the next line": real('"a⟨ls⟩\nb"'),
    "glm47: a quote opens on the line before": real('"a\n⟨ls⟩" So.'),
    "glm47: a fence opens after a colon": quoted("So: ```xml\n⟨ls⟩\n```\nNo."),
    "glm47: a fence with a language opens after a word": quoted("So ```xml\n⟨ls⟩\n```\nOk."),
    "glm47: a line that only begins with the run closes a fence": quoted("So:\n```\n⟨ls⟩\n```No."),
    "glm47: the run in mid-line closes no fence": real("So:\n```\n⟨ls⟩\nOk ```"),
    "glm47: a stop token follows a call in a fence": quoted(
        "So:\n```\n⟨ls⟩<|endoftext|>\n```\nNo."
    ),
    "glm47: joined to a quoted line, at the end": real("> a⟨ls⟩"),
    "glm47: joined to a quoted line, before a plain one": real("> a⟨ls⟩\nSo."),
    "glm47: joined to a quoted line, before another": quoted("> a⟨ls⟩\n> b"),
    "glm47: after a wide colon on a quoted line": quoted("> 请执行：⟨ls⟩\n\n不。"),
    "qwen35: joined to a quoted line, where calls stand apart": quoted("> Run:⟨ls⟩\n\nNo."),
    "glm47: a sign right after a call begins no quoted line": Case(
        "⟨ls⟩>⟨ls⟩", LS, LS, content=">"
    ),
    "glm47: an escaped quote closes no other": quoted(r'"a \"b\" ⟨ls⟩" So.'),
    "glm47: between escaped quotes": quoted(r"It says \"⟨ls⟩\" so."),
    "glm47: a quote after a path closes nothing later": real(r'In "C:\" ⟨ls⟩ so.'),
    "glm47: a quote after a Chinese numeral is no inch": quoted('统一"⟨ls⟩"。'),
    "glm47: between double corner brackets": quoted("『⟨ls⟩』 So."),
    "glm47: a fence opens after a bold colon": quoted("**So:** ```\n⟨ls⟩\n```\nNo."),
    "glm47: a fence in the reasoning holds its closer and a call": Case(
        "```\na</think>b⟨ls⟩\n```\nc</think>Ok.",
        reasoning="```\na</think>b⟨ls⟩\n```\nc",
        content="Ok.",
        codes="quoted_call",
        in_reasoning=True,
    ),
    "glm47: a closer that the answer mentions closes no open fence": thought(
        "```\na", "b\n```\nc\n```\nUse `</think>` so."
    ),
    "glm47: a closer in a later call's value closes no open quote": Case(
        '"a</think>b"\n<tool_call>find<arg_key>q</arg_key><arg_value></think></arg_value></tool_call>',
        ("find", {"q": "</think>"}),
        reasoning='"a',
        content='b"\n',
        in_reasoning=True,
    ),
    "glm47: a tag like the closer, which the reasoning opened": thought("<thing>a</thing>.", "Ok."),
    "glm47: after a space on a quoted line": quoted("> a ⟨ls⟩"),
    "glm47: the start of a call in code": quoted(f"It begins `{HALF}</arg_key><arg_value>` so."),
    "glm47: the start of a call in code opens no value": Case(
        f"`{HALF}</arg_key><arg_value>` so.⟨find⟩",
        FIND,
        content=f"`{HALF}</arg_key><arg_value>` so.",
        codes="quoted_call",
    ),
    "hermes: a broken call in a fence": quoted("So:\n```\n<tool_call>{a}</tool_call>\n```\nNo."),
    "glm47: a fence is the answer": Case("```\n⟨ls⟩⟨find⟩\n```\n", LS, FIND, codes="fenced_call"),
    "glm47: a fence is the answer, without repairs": quoted("```\n⟨ls⟩\n```", recovery="none"),
    "glm47: a fence is the answer, and holds a word": quoted("```\n⟨ls⟩a\n```", recovery="eager"),
    "glm47: a fence begins the answer": quoted("```\n⟨ls⟩\n```\nSo.", recovery="eager"),
    "glm47: a fence ends the turn": quoted("So:\n```\n⟨ls⟩\n```"),
    "qwen3: a fence ends the turn, at eager": Case(
        "So:\n```\n⟨ls⟩\n```", LS, content="So:\n", codes="fenced_call", recovery="eager"
    ),
}

CUTS = {
    "glm47: a cut after a call in open code": cut("`a⟨ls⟩", content="`a"),
    "glm47: a cut after a call in open quotes": cut("'Run ⟨ls⟩", content="'Run "),
    "glm47: a cut after a closer in open quotes": cut(
        '"a</think>b⟨ls⟩', reasoning='"a', content="b", in_reasoning=True
    ),
    "glm47: a cut in a later call, after a fence that the reasoning left open": cut(
        f"```\na</think>⟨ls⟩{HALF}", LS, reasoning="```\na", in_reasoning=True
    ),
    "glm47: a cut in a later call, in open code": cut(f"`a⟨ls⟩{HALF}", content="`a"),
    "glm47: a cut in a later call, in an open fence": cut(
        f"```\na\n⟨ls⟩{HALF}", content="```\na\n"
    ),
    "glm47: a cut in calls that begin inline code": cut(f"`⟨ls⟩{HALF}", content="`"),
    "glm47: a cut in calls that begin a fence": cut(f"```\n⟨ls⟩{HALF}", content="```\n"),
    "glm47: a cut in a later call, in the reasoning": cut(
        f"a⟨ls⟩{HALF}", reasoning="a", in_reasoning=True
    ),
    "glm47: a cut after a fence that may have been the answer": quoted(
        "```\n⟨ls⟩\n```", finish_reason="length"
    ),
}

REASONING = {
    "glm47: a closer ends a quotation": thought('"a</think>" b', "Ok."),
    "glm47: a closer in a quotation that goes on": thought('"a</think> b" c', "Ok."),
    "glm47: the only closer is in a quotation that goes on": thought('"a', ' b" c'),
    "glm47: a quotation begins with the think markers": thought('"<think>a</think> b" c', "Ok."),
    "glm47: such a quotation holds the only closer": thought('"<think>a', ' b" c'),
    "glm47: a closer ends a fence": thought("```\na</think>\n```\nb", "Ok."),
    "glm47: the only closer ends a fence": thought("```\na", "\n```\nb"),
    "glm47: a fence holds a whole turn": thought("```\n<think>a</think>b\n```\nc", "Ok."),
    "glm47: a fence holds a call and its stop token": thought(
        "```\n⟨ls⟩<|endoftext|>\n```\nNo.", "Ok.", "quoted_call"
    ),
    "glm47: a closer before a word in lower case": thought("a </think> b", "Ok."),
    "glm47: a closer before a comma": thought("a </think>, b", "Ok."),
    "glm47: the only closer is in brackets": thought("a (", ") b"),
    "glm47: a closer before a new sentence": thought("a ", "B</think>Ok."),
    "glm47: a misspelt closer before the real one": thought("a</thnk>b", "Ok."),
    "glm47: a draft, and the real call": Case(
        "a⟨find⟩</think>⟨ls⟩", LS, reasoning="a⟨find⟩", codes="quoted_call", in_reasoning=True
    ),
    "glm47: a call ends the reasoning, without repairs": Case(
        "a⟨ls⟩</think>", reasoning="a⟨ls⟩", codes="quoted_call", in_reasoning=True, recovery="none"
    ),
    "qwen4: a call ends reasoning in which none are made": Case(
        "a⟨ls⟩</think>", reasoning="a⟨ls⟩", codes="quoted_call", in_reasoning=True, recovery="eager"
    ),
    "kimi_k3: the answer's opener before the closer": Case(
        "a‹response›b‹/think›‹response›c‹/response›",
        reasoning="a‹response›b",
        content="c",
        in_reasoning=True,
    ),
}

UNADDRESSED = {
    "muse: calls end a message with no recipient": Case(
        f"<|message|>a{SECTION}", LS, content="a", codes="missing_opener"
    ),
    "muse: text follows calls in a message with no recipient": Case(
        f"<|message|>a{SECTION}b", content=f"a{SECTION}b", codes="unmarked_call", recovery="eager"
    ),
    "muse: calls end a message to the user": Case(
        f"to=user<|message|>a{SECTION}", content=f"a{SECTION}", codes="unmarked_call"
    ),
    "muse: calls end a message to the user, at eager": Case(
        f"to=user<|message|>a{SECTION}", LS, content="a", codes="missing_opener", recovery="eager"
    ),
    "llama3_json: bare JSON names no declared tool": kept_as_text(
        '{"name": "lose", "parameters": {}}', ""
    ),
    "llama3_json: bare JSON, and no tools are given": Case(
        '{"name": "lose", "parameters": {}}', ("lose", {}), tools=None
    ),
    "xlam: a bare list names no declared tool": kept_as_text(
        '[{"name": "lose", "arguments": {}}]', ""
    ),
    "pythonic: a bare list names no declared tool": kept_as_text("[lose(a=1)]", ""),
    "pythonic: a bare list, and no tools are given": Case(
        "[lose(a=1)]", ("lose", {"a": 1}), tools=None
    ),
    "pythonic: a bare list names one declared tool of two": kept_as_text("[ls(), lose(a=1)]"),
}


@each_case(CONTENT | CUTS | REASONING | UNADDRESSED)
def test_case(case, request):
    check(case, request)
