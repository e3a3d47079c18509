"""Calls in JSON, and the ways in which their object can be wrong."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "hermes: the name twice": kept_as_text(
        '<tool_call>{"name": "ls", "name": "find", "arguments": {}}</tool_call>', says="one 'name'"
    ),
    "hermes: the arguments twice": kept_as_text(
        '<tool_call>{"name": "ls", "arguments": {}, "arguments": {}}</tool_call>',
        says="one 'arguments'",
    ),
    "hermes: the arguments under both names": kept_as_text(
        '<tool_call>{"name": "ls", "parameters": {}, "arguments": {}}</tool_call>',
        says="one 'arguments'",
    ),
    "hermes: the arguments under both names, the other way round": kept_as_text(
        '<tool_call>{"name": "ls", "arguments": {}, "parameters": {}}</tool_call>',
        says="'parameters' inside the arguments",
    ),
    "hermes: the arguments under an unknown key": kept_as_text(
        '<tool_call>{"name": "ls", "args": {}}</tool_call>',
        says="expected 'arguments', found 'args'",
    ),
    "hermes: a member beside the arguments": Case(
        '<tool_call>{"name": "ls", "why": 1, "arguments": {}}</tool_call>',
        LS,
        codes="ignored_text",
        about=['{"name": "ls", "why": 1, "arguments": {}}'],
        says="a member 'why'",
    ),
    "hermes: no name": kept_as_text(
        '<tool_call>{"nom": "ls", "arguments": {}}</tool_call>', says="a tool's name, found none"
    ),
    "hermes: a name that is a number": kept_as_text(
        '<tool_call>{"name": 1, "arguments": {}}</tool_call>', says="a tool's name"
    ),
    "hermes: no arguments and no brace": kept_as_text(
        '<tool_call>{"name": "ls"</tool_call>', says="`,` or `}`"
    ),
    "hermes: arguments that are a word": kept_as_text(
        '<tool_call>{"name": "ls", "arguments": }</tool_call>', says="as a JSON object"
    ),
    "hermes: arguments closed by a bracket": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"q": "a"]}</tool_call>'
    ),
    "hermes: no comma in the arguments": kept_as_text(
        (
            '<tool_call>{"name": "put", "arguments": {"text": "abcdefghij" "flag": true}}'
            "</tool_call>"
        ),
        says='found \'cdefghij" "flag": true}\' (Expecting',
    ),
    "hermes: no brace, and no required argument": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"n": 2}</tool_call>',
        "missing_closer malformed_call",
        says="the argument 'q'",
    ),
    "hermes: a brace too many, and no required argument": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"n": 2}}}</tool_call>',
        "stray_marker malformed_call",
        says="the argument 'q'",
    ),
    "hermes: the arguments come first and are wrapped": Case(
        '<tool_call>{"arguments": {"input": {"q": "a"}}, "name": "find"}</tool_call>',
        FIND,
        codes="unwrapped_arguments",
        about=['{"arguments": {"input": {"q": "a"}}, "name": "find"}'],
    ),
    "hermes: the arguments come first and repeat a key": Case(
        '<tool_call>{"arguments": {"q": "b", "q": "a"}, "name": "find"}</tool_call>',
        FIND,
        codes="repeated_key",
        about=['{"arguments": {"q": "b", "q": "a"}, "name": "find"}'],
    ),
    "hermes: the arguments come first and are not JSON": kept_as_text(
        '<tool_call>{"arguments": {"q" "a"}, "name": "find"}</tool_call>'
    ),
    "hermes: with no tools nothing is unwrapped": Case(
        '<tool_call>{"arguments": {"input": {}}, "name": "find"}</tool_call>',
        ("find", {"input": {}}),
        tools=None,
    ),
    "hermes: a wrapper beside another argument": Case(
        '<tool_call>{"name": "find", "arguments": {"input": {"q": "a"}, "n": 2}}</tool_call>',
        ("find", {"input": {"q": "a"}, "n": 2}),
    ),
    "hermes: a wrapper after another argument": Case(
        '<tool_call>{"name": "find", "arguments": {"n": 2, "input": {"q": "a"}}}</tool_call>',
        ("find", {"n": 2, "input": {"q": "a"}}),
    ),
    "hermes: a wrapper around a list": Case(
        '<tool_call>{"name": "find", "arguments": {"input": ["q"]}}</tool_call>',
        ("find", {"input": ["q"]}),
    ),
    "hermes: a wrapper around a string of JSON": Case(
        ('<tool_call>{"name": "find", "arguments": {"input": "{\\"q\\": \\"a\\"}"}}</tool_call>'),
        FIND,
        codes="unwrapped_arguments",
    ),
    "hermes: a backslash before a space": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"q": "a\\ b"}}</tool_call>', says="in valid JSON"
    ),
    "hermes: a whole answer with no markers": Case(
        '{"name": "ls", "arguments": {}}', LS, codes="missing_opener"
    ),
    "hermes: an answer that begins as a call does": kept_as_text('{"', ""),
    "hermes: an answer with a member that no call has": kept_as_text(
        '{"name": "ls", "age": 3}', ""
    ),
    "hermes: no opener, and a member after the arguments": Case(
        '{"name": "ls", "arguments": {}, "why": 1}</tool_call>',
        LS,
        codes="ignored_text missing_opener",
    ),
    "hermes: no opener and no brace": kept_as_text('{"name": "ls", "arguments": {}</tool_call>'),
    "hermes: no opener, after text": Case(
        "So.\n⟨json⟩</tool_call>", FIND, content="So.", codes="missing_opener", about=["\n⟨json⟩"]
    ),
    "hermes: no opener, after text, and no required argument": kept_as_text(
        'So.\n{"name": "find", "arguments": {"n": 2}}</tool_call>', "unmarked_call"
    ),
    "hermes: no opener, after text, and no such tool": Case(
        'So.\n{"name": "lose", "arguments": {}}</tool_call>',
        content='So.\n{"name": "lose", "arguments": {}}',
        codes="stray_marker",
        about=["</tool_call>"],
    ),
    "hermes: no opener, after text, and broken": kept_as_text(
        'So.\n{"name": "find", "arguments": {"q": a}}</tool_call>', "unmarked_call"
    ),
    "hermes: no opener, after text, and cut": Case(
        'So.\n{"name": "find", "arguments": {"q',
        content="So.",
        codes="truncated_call",
        finish_reason="length",
        about=['\n{"name": "find", "arguments": {"q'],
    ),
    "hermes: two calls with no closers": Case(
        "<tool_call>⟨json⟩<tool_call>⟨json⟩",
        FIND,
        FIND,
        codes="missing_closer missing_closer",
        about=["<tool_call>⟨json⟩", "<tool_call>⟨json⟩"],
    ),
    "hermes: a stray closer at the start of a call": Case(
        "<tool_call></think>⟨json⟩</tool_call>", FIND, codes="stray_marker", about=["</think>"]
    ),
    "hermes: an empty section, then whitespace": Case(
        "<tool_call></tool_call>\n", codes="stray_marker", about=["<tool_call></tool_call>"]
    ),
    "llama3_json: a marker, and the start of a key": kept_as_text(
        '<|python_tag|>{"', says="a call such as"
    ),
    "llama3_json: the start of a key": kept_as_text('{"', ""),
    "llama3_json: with no tools, a name alone is no call": kept_as_text(
        '{"name": "Ada"}', "", tools=None
    ),
    "llama3_json: with no tools, arguments make it one": Case(
        '{"parameters": {}, "name": "ls"}', LS, tools=None
    ),
    "llama3_json: a brace too many before a cut": Case(
        "⟨json⟩}", FIND, codes="stray_marker", finish_reason="length", about=["}"]
    ),
    "llama3_json: a cut after a comma": Case(
        "⟨json⟩,", codes="truncated_call", finish_reason="length"
    ),
    "llama3_json: a comma and the end": Case("⟨json⟩,", FIND),
    "granite: a list with no bracket at its end": Case(
        "<|tool_call|>[⟨json⟩", FIND, codes="missing_closer"
    ),
    "granite: a comma at the end of the list": Case(
        "<|tool_call|>[⟨json⟩,", FIND, codes="missing_closer"
    ),
    "granite: a cut after a comma in a list": Case(
        "<|tool_call|>[⟨json⟩,", FIND, codes="truncated_marker", finish_reason="length", about=[","]
    ),
    "granite: no list": Case("<|tool_call|>⟨json⟩", FIND),
    "granite: the second call breaks": Case(
        '<|tool_call|>[⟨json⟩, {"',
        FIND,
        content=', {"',
        codes="malformed_call missing_closer",
        about=[', {"', '<|tool_call|>[⟨json⟩, {"'],
    ),
    "apertus: a list with no opener": Case(
        '[{"find": {"q": "a"}}]<|tools_suffix|>',
        FIND,
        codes="missing_opener",
        about=['{"find": {"q": "a"}}'],
    ),
    "apertus: a list with no opener and no such tool": Case(
        '[{"lose": {"q": "a"}}]<|tools_suffix|>', content='[{"lose": {"q": "a"}}]'
    ),
    "mistral: a name and the end": kept_as_text("[TOOL_CALLS]put"),
    "mistral: a head alone, then another call": Case(
        "[TOOL_CALLS]put[ARGS]⟨ls⟩", LS, content="[TOOL_CALLS]put[ARGS]", codes="malformed_call"
    ),
    "mistral: a well-formed call may lack a required argument": Case(
        '[TOOL_CALLS]find{"n": 2}', ("find", {"n": 2})
    ),
    "mistral: the marker of arguments alone": kept_as_text("So [ARGS]{}", ""),
    "mistral: no opener, in a fence": kept_as_text("```\nls[ARGS]{}", ""),
    "mistral: no opener, after a namespace": Case(
        "So. functions.ls[ARGS]{}",
        LS,
        content="So. functions.ls",
        codes="missing_opener",
        about=["[ARGS]"],
    ),
    "kimi_k2: no marker before the arguments": Case(
        '⟨calls⟩⟨call⟩functions.put:0{"free": {"k": 1}}⟨/call⟩⟨/calls⟩',
        ("put", {"free": {"k": 1}}),
        codes="missing_marker",
        about=[62],
    ),
    "kimi_k2: the second call has no opener": Case(
        (
            '⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩functions.find:1⟨args⟩{"q": "a"}'
            "⟨/call⟩⟨/calls⟩"
        ),
        LS,
        FIND,
        codes="missing_marker",
        about=[108],
    ),
    "kimi_k2: two later calls have no opener": Case(
        (
            "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩functions.ls:1⟨args⟩{}⟨/call⟩"
            "functions.ls:2⟨args⟩{}⟨/call⟩⟨call⟩functions.ls:3⟨args⟩{}⟨/call⟩⟨/calls⟩"
        ),
        LS,
        LS,
        LS,
        LS,
        codes="missing_marker missing_marker",
        about=[108, 169],
    ),
    "kimi_k2: no section, and two calls": Case(
        '⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩⟨call⟩functions.find:1⟨args⟩{"q": "a"}⟨/call⟩',
        LS,
        FIND,
        codes="missing_opener",
        about=["⟨call⟩functions.ls:0⟨args⟩"],
    ),
    "kimi_k2: no section, and the second call lacks an argument": Case(
        '⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩⟨call⟩functions.find:1⟨args⟩{"n": 2}⟨/call⟩',
        LS,
        content='⟨call⟩functions.find:1⟨args⟩{"n": 2}⟨/call⟩',
        codes="missing_opener malformed_call",
    ),
    "kimi_k2: a head with no arguments, where one is required": kept_as_text(
        "⟨calls⟩⟨call⟩functions.find:0⟨/call⟩⟨/calls⟩"
    ),
    "kimi_k2: a closer twice, then a broken call": Case(
        (
            "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩⟨/call⟩⟨call⟩functions.ls:1⟨args⟩{"
            "a}⟨/call⟩⟨/calls⟩"
        ),
        LS,
        content="⟨call⟩functions.ls:1⟨args⟩{a}⟨/call⟩",
        codes="stray_marker malformed_call",
        about=["⟨/call⟩", "⟨call⟩functions.ls:1⟨args⟩{a}⟨/call⟩"],
    ),
    "kimi_k2: a head that cannot be read, after a call": Case(
        "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩⟨call⟩⟨/call⟩⟨/calls⟩",
        LS,
        content="⟨call⟩⟨/call⟩",
        codes="malformed_call",
    ),
    "kimi_k2: a call with a broken value, then a whole one": Case(
        (
            '⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩⟨call⟩functions.ls:1'
            "⟨args⟩{}⟨/call⟩⟨/calls⟩"
        ),
        LS,
        content='⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩',
        codes="malformed_call",
    ),
    "kimi_k2: a call with a broken value, a whole one and text": kept_as_text(
        (
            '⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩⟨call⟩functions.ls:1'
            "⟨args⟩{}⟨/call⟩⟨/calls⟩So."
        ),
        "malformed_call quoted_call",
    ),
    "kimi_k2: text interrupts a section": Case(
        (
            "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩So.⟨call⟩functions.lose:1⟨args⟩{}"
            "⟨/call⟩⟨/calls⟩"
        ),
        LS,
        ("lose", {}),
        content="So.",
        codes="unknown_tool",
        about=["⟨call⟩functions.lose:1⟨args⟩{}⟨/call⟩"],
    ),
    "deepseek_v3: no fence after the JSON": Case(
        (
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{}"
            "<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
        ),
        LS,
        codes="missing_closer",
        about=["<｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{}"],
    ),
    "deepseek_v3: a cut before the fence": Case(
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{}",
        codes="truncated_call",
        finish_reason="length",
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
