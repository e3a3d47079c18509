"""Where a raw value between two tags ends, and what type it has."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "qwen3_coder: an empty value with one line break": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\n</parameter>\n"
            "<parameter=flag>\nTrue\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "", "flag": True}),
    ),
    "qwen3_coder: a value that loses only its last line break": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na</parameter>\n"
            "<parameter=flag>\nTrue\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "a", "flag": True}),
    ),
    "qwen3_coder: a closer twice": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na\n</parameter></parameter>\n"
            "</function>\n</tool_call>"
        ),
        ("put", {"text": "a"}),
        codes="stray_marker",
        about=["\n</parameter></parameter>"],
    ),
    "qwen3_coder: the head of a string twice": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=text>\n<parameter=text>\na\n"
        "</parameter>\n</function>\n</tool_call>"
    ),
    "qwen3_coder: the head of a boolean twice": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=flag>\n<parameter=flag>\nTrue\n"
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"flag": True}),
        codes="stray_marker",
        about=["<parameter=flag>\n"],
    ),
    "qwen3_coder: a head in a value, which is given later": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na\n<parameter=flag>\nb\n"
            "</parameter>\n<parameter=flag>\nTrue\n</parameter>\n</function>\n"
            "</tool_call>"
        ),
        ("put", {"text": "a\n<parameter=flag>\nb", "flag": True}),
    ),
    "qwen3_coder: a head in a value, which is not declared": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na\n<parameter=k>\nb\n"
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "a\n<parameter=k>\nb"}),
        codes="ambiguous_value",
        about=["\n<parameter=k>"],
    ),
    "qwen3_coder: with no tools, a head on a new line may or may not end a value": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=text>\na\n<parameter=k>\nb\n"
        "</parameter>\n</function>\n</tool_call>",
        tools=None,
    ),
    "qwen3_coder: an undeclared argument after a value with an open tag": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na <parameter=x> b\n"
            "</parameter>\n<parameter=k>\nc\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "a <parameter=x> b\n</parameter>\n<parameter=k>\nc"}),
        codes="ambiguous_value",
        about=["\n</parameter>\n<parameter=k>"],
    ),
    "qwen3_coder: with no tools, a head after a word may or may not end a value": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=text>\na<parameter=x> b\n"
        "</parameter>\n<parameter=k>\nc\n</parameter>\n</function>\n</tool_call>",
        tools=None,
    ),
    "qwen3_coder: with no tools, any argument may follow a mention of a head": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na `<parameter=x>` b\n"
            "</parameter>\n<parameter=k>\nc\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "a `<parameter=x>` b", "k": "c"}),
        tools=None,
    ),
    "qwen3_coder: an undeclared argument after a value with a lone closer": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=text>\na `\n</parameter>` b\n"
            "</parameter>\n<parameter=k>\nc\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"text": "a `\n</parameter>` b", "k": "c"}),
    ),
    "qwen3_coder: a cut in the look for a later head": Case(
        "<tool_call>\n<function=put>\n<parameter=flag>\nTrue</parameter>\n<parameter=text>",
        codes="truncated_call",
        finish_reason="length",
    ),
    "qwen3_coder: a closer that is half spelled": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=text>\na\n</para>\n</function>\n</tool_call>"
    ),
    "qwen3_coder: a tag that was never opened may be a misspelt closer": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=text>\na\n</span>\n</function>\n</tool_call>"
    ),
    "qwen3_coder: a tag that the value opened is no misspelt closer": Case(
        "<tool_call>\n<function=put>\n<parameter=text>\n<b id=1>a\n</b>\n</function>\n</tool_call>",
        ("put", {"text": "<b id=1>a\n</b>"}),
        codes="missing_closer",
        about=["<b id=1>a\n</b>\n</function>"],
    ),
    "qwen3_coder: JSON that holds a call": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=list>\n["<function=ls></function>"]'
            "\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"list": ["<function=ls></function>"]}),
    ),
    "qwen3_coder: JSON that holds a closer": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=list>\n["</parameter></function>"]\n'
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"list": ["</parameter></function>"]}),
    ),
    "qwen3_coder: a string that begins as JSON does": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=text>\n["\n</parameter>\n'
            '<parameter=any>\n"]\n</parameter>\n</function>\n</tool_call>'
        ),
        ("put", {"text": '["', "any": '"]'}),
    ),
    "qwen3_coder: a boolean that begins as JSON does": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=flag>\n["</parameter>\n'
            '<parameter=any>\n"]\n</parameter>\n</function>\n</tool_call>'
        ),
        ("put", {"flag": '["', "any": '"]'}),
        codes="type_mismatch",
        about=['["'],
    ),
    "qwen3_coder: markup in a boolean": kept_as_text(
        "<tool_call>\n<function=put>\n<parameter=flag>\nTrue <parameter=x>a"
        "</parameter>\n</parameter>\n</function>\n</tool_call>"
    ),
    "qwen3_coder: markup in a value that may be a string": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=some>\n1<parameter=x>a</parameter>\n"
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"some": "1<parameter=x>a</parameter>"}),
    ),
    "qwen3_coder: a list that is not closed": Case(
        "<tool_call>\n<function=put>\n<parameter=list>\n[a\n</function>\n</tool_call>",
        ("put", {"list": "[a"}),
        codes="missing_closer type_mismatch",
        about=["[a\n</function>", "[a"],
    ),
    "qwen3_coder: JSON keeps its spacing": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=pair>\n{"a":1}\n</parameter>\n'
            "</function>\n</tool_call>"
        ),
        ("put", '{"pair": {"a":1}}'),
    ),
    "qwen3_coder: Python's list where a string will do": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=some>\n['a']\n</parameter>\n"
            "</function>\n</tool_call>"
        ),
        ("put", {"some": "['a']"}),
    ),
    "qwen3_coder: Python's list where only a list will do": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=list>\n ['a'] \n</parameter>\n"
            "</function>\n</tool_call>"
        ),
        ("put", {"list": ["a"]}),
    ),
    "qwen3_coder: Python's dict where a list is declared": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=list>\n{'a': 1}\n</parameter>\n"
            "</function>\n</tool_call>"
        ),
        ("put", {"list": "{'a': 1}"}),
        codes="type_mismatch",
        about=["{'a': 1}"],
    ),
    "qwen3_coder: a text of several types streams on": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=some>\nabcdefg "h" <b>\ni\n'
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"some": 'abcdefg "h" <b>\ni'}),
    ),
    "qwen3_coder: a wrapper's JSON is typed as the arguments are": Case(
        (
            '<tool_call>\n<function=put>\n<parameter=input>\n{"flag": true}\n'
            "</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"flag": True}),
        codes="unwrapped_arguments",
    ),
    "qwen3_coder: a wrapper that holds no object": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=input>\n[1]\n</parameter>\n"
            "</function>\n</tool_call>"
        ),
        ("put", {"input": "[1]"}),
        codes="type_mismatch",
        about=["[1]"],
    ),
    "qwen3_coder: an empty list is left out": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=list>\n\n</parameter>\n"
            "<parameter=any>\n\n</parameter>\n</function>\n</tool_call>"
        ),
        ("put", {"any": ""}),
        codes="empty_value",
        recovery="eager",
        about=["\n</parameter>\n<parameter=any>"],
    ),
    "qwen3_coder: an empty value that may be a string is kept": Case(
        (
            "<tool_call>\n<function=put>\n<parameter=some>\n\n</parameter>\n</function>\n"
            "</tool_call>"
        ),
        ("put", {"some": ""}),
        recovery="eager",
    ),
    "qwen3_coder: with no tools, a call's closer is implied": Case(
        "<tool_call>\n<function=find>\n</tool_call>",
        ("find", {}),
        codes="missing_closer",
        tools=None,
        about=["\n<function=find>"],
    ),
    "qwen3_coder: a brace where a call's closer should be": kept_as_text(
        "<tool_call>\n<function=ls>\n}</function>\n</tool_call>"
    ),
    "qwen3_coder: the head of the call twice": Case(
        (
            "<tool_call>\n<function=find>\n<function=find>\n<parameter=q>\na\n"
            "</parameter>\n</function>\n</tool_call>"
        ),
        FIND,
        codes="stray_marker",
        about=["\n<function=find>"],
    ),
    "glm47: a tool with no properties is given an argument, and not closed": kept_as_text(
        "<tool_call>ls<arg_key>k</arg_key><arg_value>a</arg_value>"
    ),
    "glm47: the name of no tool, and not closed": kept_as_text("<tool_call>item"),
    "glm47: the marker before a string twice": kept_as_text(
        "<tool_call>find<arg_key>q</arg_key><arg_value><arg_value>a</arg_value></tool_call>"
    ),
    "glm47: the marker before a boolean twice": Case(
        "<tool_call>put<arg_key>flag</arg_key><arg_value><arg_value>true</arg_value></tool_call>",
        ("put", {"flag": True}),
        codes="stray_marker",
        about=["<arg_value>"],
    ),
    "glm47: the name runs into the key": Case(
        "<tool_call>findq</arg_key><arg_value>a</arg_value></tool_call>",
        FIND,
        codes="missing_marker",
        about=[15],
    ),
    "glm47: a stray closer after a key": Case(
        "<tool_call>find<arg_key>q</b></arg_key><arg_value>a</arg_value></tool_call>",
        FIND,
        codes="stray_marker",
        about=["</b>"],
    ),
    "glm47: half of a JSON string": Case(
        '<tool_call>put<arg_key>pair</arg_key><arg_value>"a</arg_value></tool_call>',
        ("put", {"pair": '"a'}),
        codes="type_mismatch",
        about=['"a'],
        says="is not object",
    ),
    "minicpm5: Python's list where the template writes it": Case(
        '<function name="put"><param name="some">[\'a\']</param></function>',
        ("put", {"some": ["a"]}),
    ),
    "minicpm5: Python's list and a space are a string": Case(
        '<function name="put"><param name="some">[\'a\'] </param></function>',
        ("put", {"some": "['a'] "}),
    ),
    "minicpm5: a space and Python's list are a string": Case(
        '<function name="put"><param name="some"> [\'a\']</param></function>',
        ("put", {"some": " ['a']"}),
    ),
    "minicpm5: a guarded value is a string": Case(
        '<function name="put"><param name="some"><![CDATA[1]]></param></function>',
        ("put", {"some": "1"}),
    ),
    "minicpm5: a guarded boolean is a boolean": Case(
        '<function name="put"><param name="flag"><![CDATA[true]]></param></function>',
        ("put", {"flag": True}),
    ),
    "minicpm5: Python's string holds a tag": Case(
        (
            '<function name="put"><param name="list">[\'<param name="k">a</param>\']'
            "</param></function>"
        ),
        ("put", {"list": ['<param name="k">a</param>']}),
    ),
    "minicpm5: a number holds its own head": kept_as_text(
        '<function name="find"><param name="n">2<param name="n">2</param></function>'
    ),
    "minicpm5: text after a lone closer may be an argument": kept_as_text(
        '<function name="find"><param name="q">a</param>2</param></function>',
        says="for each argument's tag",
    ),
    "minicpm5: text after a lone closer that fits no argument": Case(
        '<function name="find"><param name="q">a</param>b</param></function>',
        ("find", {"q": "a</param>b"}),
    ),
    "minicpm5: text after a lone closer may be a string": kept_as_text(
        '<function name="put"><param name="text">a</param>b</param></function>'
    ),
    "minicpm5: a mention of the closer": Case(
        '<function name="put"><param name="text">a `</param>` b</param></function>',
        ("put", {"text": "a `</param>` b"}),
    ),
    "minicpm5: a call ends before a cut": Case(
        '<function name="ls"></function>', LS, finish_reason="length"
    ),
    "dots: a lone closer on its own line, after a space": kept_as_text(
        '<dots_function_call><invoke name="find"><parameter name="q">\na \n'
        "</parameter>\n2\n</parameter>\n</invoke></dots_function_call>"
    ),
    "deepseek_v32: a value that is marked as JSON and is none": Case(
        (
            '<Đfunction_calls><Đinvoke name="put"><Đparameter name="any" string="false">a'
            "</Đparameter></Đinvoke></Đfunction_calls>"
        ),
        ("put", {"any": "a"}),
        codes="type_mismatch",
        about=["a"],
        says="is not JSON",
    ),
    "deepseek_v32: a quoted string holds a closer, where a list is declared": Case(
        (
            '<Đfunction_calls><Đinvoke name="put"><Đparameter name="list" string="false">'
            '"</Đparameter></Đinvoke>"</Đparameter></Đinvoke></Đfunction_calls>'
        ),
        ("put", {"list": "</Đparameter></Đinvoke>"}),
    ),
    "kimi_k3: the last closer loses a control": Case(
        (
            '‹tools›‹call tool="find" index="1"›‹argument key="q" type="string"›a‹/'
            "argument‹/call›‹/tools›"
        ),
        FIND,
        codes="missing_marker",
        about=[124],
    ),
    "kimi_k3: a closer's first control twice, after a string": kept_as_text(
        '‹tools›‹call tool="find" index="1"›‹argument key="q" type="string"›a‹/‹/'
        "argument›‹/call›‹/tools›"
    ),
    "kimi_k3: a closer's first control twice, after a boolean": Case(
        (
            '‹tools›‹call tool="put" index="1"›‹argument key="flag" type="boolean"›true‹/‹/'
            "argument›‹/call›‹/tools›"
        ),
        ("put", {"flag": True}),
        codes="stray_marker",
        about=["‹/"],
    ),
    "kimi_k3: a call's number is a word": Case(
        '‹tools›‹call tool="ls" index="one"›‹/call›‹/tools›',
        LS,
        codes="ignored_text",
        about=['‹call tool="ls" index="one"›'],
    ),
    "kimi_k3: a call has no number": Case('‹tools›‹call tool="ls"›‹/call›‹/tools›', LS),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
