"""Arguments as nested elements, whole and damaged."""

from tests.support.parsing.corners import check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "minimax_m3: literals take their types all through a free object": Case(
        (
            '§<tool_call>§<invoke name="put">§<free>§<k>§<item>1§</item>§<item>a§</item>'
            "§</k>§</free>§</invoke>§</tool_call>"
        ),
        ("put", {"free": {"k": [1, "a"]}}),
    ),
    "minimax_m3: an undeclared member of a declared object is text": Case(
        (
            '§<tool_call>§<invoke name="put">§<pair>§<a>1§</a>§<c>2§</c>§</pair>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"pair": {"a": 1, "c": "2"}}),
    ),
    "minimax_m3: the first child decides between list and object": Case(
        (
            '§<tool_call>§<invoke name="put">§<any>§<item>1§</item>§<k>2§</k>§</any>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"any": {"item": "1", "k": "2"}}),
    ),
    "minimax_m3: items in an element with no type": Case(
        (
            '§<tool_call>§<invoke name="put">§<any>§<item>1§</item>§<item>2§</item>'
            "§</any>§</invoke>§</tool_call>"
        ),
        ("put", {"any": ["1", "2"]}),
    ),
    "minimax_m3: text straight after an item": kept_as_text(
        '§<tool_call>§<invoke name="put">§<any>§<item>1§</item>b§</any>§</invoke>§</tool_call>'
    ),
    "minimax_m3: a member that is called $text": Case(
        (
            '§<tool_call>§<invoke name="put">§<free>b§<$text>a§</$text>§</free>§</invoke>'
            "§</tool_call>"
        ),
        ("put", {"free": {"$text": "a", "$$text": "b"}}),
    ),
    "minimax_m3: a repeated list of plain items": Case(
        ('§<tool_call>§<invoke name="put">§<list>1§</list>§<list>2§</list>§</invoke>§</tool_call>'),
        ("put", {"list": ["1", "2"]}),
    ),
    "minimax_m3: a repeated list with children, and an empty one": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<item>a§</item>§</list>§<list>'
            "§</list>§</invoke>§</tool_call>"
        ),
        ("put", {"list": [["a"], []]}),
    ),
    "minimax_m3: a name that comes again after another": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>a§</text>§<flag>true§</flag>§<text>b'
            "§</text>§</invoke>§</tool_call>"
        ),
        ("put", {"text": ["a", "b"], "flag": True}),
        codes="repeated_key",
    ),
    "minimax_m3: a long text that is given again": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>⟨long⟩§</text>§<text>⟨long⟩§</text>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"text": ["⟨long⟩", "⟨long⟩"]}),
        codes="repeated_key",
    ),
    "minimax_m3: a long text with markup in it": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>⟨long⟩§<b>"c"§</b> d§</text>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"text": '⟨long⟩§<b>"c"§</b> d'}),
    ),
    "minimax_m3: a long text that is no boolean": Case(
        '§<tool_call>§<invoke name="put">§<flag>⟨long⟩§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": "⟨long⟩"}),
        codes="type_mismatch",
        about=["⟨long⟩"],
    ),
    "minimax_m3: children where a boolean is declared": Case(
        '§<tool_call>§<invoke name="put">§<flag>§<k>1§</k>§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": {"k": "1"}}),
        codes="type_mismatch",
        about=["§<k>1§</k>§</flag>"],
    ),
    "minimax_m3: a string that is an element is read as written": Case(
        '§<tool_call>§<invoke name="put">§<text>§<b>c§</b>§</text>§</invoke>§</tool_call>',
        ("put", {"text": "§<b>c§</b>"}),
    ),
    "minimax_m3: a string that is an element and text": Case(
        '§<tool_call>§<invoke name="put">§<text>§<b>c§</b>d§</text>§</invoke>§</tool_call>',
        ("put", {"text": "§<b>c§</b>d"}),
    ),
    "minimax_m3: an empty boolean is left out": Case(
        '§<tool_call>§<invoke name="put">§<flag>§</flag>§</invoke>§</tool_call>',
        ("put", {}),
        codes="empty_value",
        recovery="eager",
        about=["§</flag>"],
    ),
    "minimax_m3: an empty list is kept": Case(
        '§<tool_call>§<invoke name="put">§<list>§</list>§</invoke>§</tool_call>',
        ("put", {"list": []}),
        recovery="eager",
    ),
    "minimax_m3: an empty element with no type is kept": Case(
        '§<tool_call>§<invoke name="put">§<any>§</any>§</invoke>§</tool_call>',
        ("put", {"any": ""}),
        recovery="eager",
    ),
    "minimax_m3: an empty boolean that is given again": Case(
        (
            '§<tool_call>§<invoke name="put">§<flag>§</flag>§<flag>true§</flag>§</invoke>'
            "§</tool_call>"
        ),
        ("put", {"flag": ["", True]}),
        codes="type_mismatch",
        recovery="eager",
        about=[75],
    ),
    "minimax_m3: a boolean with children is not empty": Case(
        '§<tool_call>§<invoke name="put">§<flag>§<k>1§</k>§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": {"k": "1"}}),
        codes="type_mismatch",
        recovery="eager",
        about=["§<k>1§</k>§</flag>"],
    ),
    "minimax_m3: an item loses its opener": kept_as_text(
        '§<tool_call>§<invoke name="put">§<list>§<item>a§</item>§b§</item>§</list>'
        "§</invoke>§</tool_call>"
    ),
    "minimax_m3: the first item loses its control": Case(
        (
            '§<tool_call>§<invoke name="put">§<list><item>a§</item>§<item>b§</item>'
            "§</list>§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a", "b"]}),
        codes="missing_marker",
        about=[75],
    ),
    "minimax_m3: an item loses its closer": kept_as_text(
        '§<tool_call>§<invoke name="put">§<list>§<item>a§<item>b§</item>§</list>'
        "§</invoke>§</tool_call>"
    ),
    "minimax_m3: an item mentions its opener": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<item>a `§<item>` b§</item>§</list>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a `§<item>` b"]}),
    ),
    "minimax_m3: an item holds another tag": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<item>a§<b>c§</item>§</list>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a§<b>c"]}),
    ),
    "minimax_m3: an item holds another closer": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<item>a§</b>c§</item>§</list>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a§</b>c"]}),
    ),
    "minimax_m3: a control twice before a child": Case(
        '§<tool_call>§<invoke name="put">§<free>§§<k>1§</k>§</free>§</invoke>§</tool_call>',
        ("put", {"free": {"k": 1}}),
        codes="stray_marker",
        about=["§"],
    ),
    "minimax_m3: a control twice before the closer of a string": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text>a§§</text>§</invoke>§</tool_call>'
    ),
    "minimax_m3: a control twice before the closer of a boolean": Case(
        '§<tool_call>§<invoke name="put">§<flag>true§§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": True}),
        codes="stray_marker",
        about=["§"],
    ),
    "minimax_m3: a closer loses its control": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>a</text>§<flag>true§</flag>§</invoke>'
            "§</tool_call>"
        ),
        ("put", {"text": "a", "flag": True}),
        codes="missing_marker",
        about=[76],
    ),
    "minimax_m3: the last closer loses its control": Case(
        '§<tool_call>§<invoke name="put">§<text>a</text>§</invoke>§</tool_call>',
        ("put", {"text": "a"}),
        codes="missing_marker",
        about=[76],
    ),
    "minimax_m3: an opener loses its control": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>a§</text><flag>true§</flag>§</invoke>'
            "§</tool_call>"
        ),
        ("put", {"text": "a", "flag": True}),
        codes="missing_marker",
        about=[96],
    ),
    "minimax_m3: a string holds a closer and a plain tag": Case(
        '§<tool_call>§<invoke name="put">§<text>a§</b><i>c§</text>§</invoke>§</tool_call>',
        ("put", {"text": "a§</b><i>c"}),
    ),
    "minimax_m3: the opener of a boolean twice": Case(
        '§<tool_call>§<invoke name="put">§<flag>§<flag>true§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": True}),
        codes="stray_marker",
        about=["§<flag>"],
    ),
    "minimax_m3: the opener of a string twice": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text>§<text>a§</text>§</invoke>§</tool_call>'
    ),
    "minimax_m3: the opener of an object twice": Case(
        ('§<tool_call>§<invoke name="put">§<free>§<free>§<k>1§</k>§</free>§</invoke>§</tool_call>'),
        ("put", {"free": {"k": 1}}),
        codes="stray_marker",
        about=["§<free>"],
    ),
    "minimax_m3: an object in one of the same name": Case(
        (
            '§<tool_call>§<invoke name="put">§<free>§<free>§<k>1§</k>§</free>§</free>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"free": {"free": {"k": 1}}}),
    ),
    "minimax_m3: a boolean is given again without being closed": kept_as_text(
        '§<tool_call>§<invoke name="put">§<flag>true§<flag>false§</flag>§</invoke>§</tool_call>'
    ),
    "minimax_m3: a list is not closed before the next argument": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<item>a§</item>§<flag>true§</flag>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a"], "flag": True}),
        codes="missing_closer",
        about=["§<item>a§</item>"],
    ),
    "minimax_m3: a list's children have an argument's name": Case(
        (
            '§<tool_call>§<invoke name="put">§<list>§<text>a§</text>§<text>b§</text>'
            "§</list>§</invoke>§</tool_call>"
        ),
        ("put", {"list": ["a", "b"]}),
    ),
    "minimax_m3: an object is not closed before the next argument": Case(
        (
            '§<tool_call>§<invoke name="put">§<pair>§<a>1§</a>§<flag>true§</flag>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"pair": {"a": 1}, "flag": True}),
        codes="missing_closer",
        about=["§<a>1§</a>"],
    ),
    "minimax_m3: an object's first member has an argument's name": Case(
        ('§<tool_call>§<invoke name="put">§<pair>§<flag>1§</flag>§</pair>§</invoke>§</tool_call>'),
        ("put", {"pair": {"flag": "1"}}),
    ),
    "minimax_m3: a free object's member has an argument's name": Case(
        (
            '§<tool_call>§<invoke name="put">§<free>§<k>1§</k>§<flag>2§</flag>§</free>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"free": {"k": 1, "flag": 2}}),
    ),
    "minimax_m3: a child with an argument's name, where there is no type": Case(
        '§<tool_call>§<invoke name="put">§<any>§<flag>1§</flag>§</any>§</invoke>§</tool_call>',
        ("put", {"any": {"flag": "1"}}),
    ),
    "minimax_m3: a string is not closed before the next argument": Case(
        '§<tool_call>§<invoke name="put">§<text>a§<flag>true§</flag>§</invoke>§</tool_call>',
        ("put", {"text": "a", "flag": True}),
        codes="missing_closer",
        about=["a"],
    ),
    "minimax_m3: an open string holds an argument already given": kept_as_text(
        '§<tool_call>§<invoke name="put">§<flag>true§</flag>§<text>a§<flag>false'
        "§</flag>§</invoke>§</tool_call>"
    ),
    "minimax_m3: an open string holds other markup": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text>a§<b>c§</invoke>§</tool_call>'
    ),
    "minimax_m3: a member is closed by its parent": Case(
        '§<tool_call>§<invoke name="put">§<pair>§<a>1§</pair>§</invoke>§</tool_call>',
        ("put", {"pair": {"a": 1}}),
        codes="missing_closer",
        about=["1§</pair>"],
    ),
    "minimax_m3: an object is closed by the call": Case(
        '§<tool_call>§<invoke name="put">§<pair>§<a>1§</a>§</invoke>§</tool_call>',
        ("put", {"pair": {"a": 1}}),
        codes="missing_closer",
        about=["§<a>1§</a>"],
    ),
    "minimax_m3: a closer of nothing that is open": kept_as_text(
        '§<tool_call>§<invoke name="put">§<pair>§<a>1§</c>§</pair>§</invoke>§</tool_call>'
    ),
    "minimax_m3: text after a member": Case(
        '§<tool_call>§<invoke name="put">§<pair>§<a>1§</a>c§</pair>§</invoke>§</tool_call>',
        ("put", {"pair": {"a": 1, "$text": "c"}}),
    ),
    "minimax_m3: a member's string holds a closer": Case(
        ('§<tool_call>§<invoke name="put">§<pair>§<b>a§</i>c§</b>§</pair>§</invoke>§</tool_call>'),
        ("put", {"pair": {"b": "a§</i>c"}}),
    ),
    "minimax_m3: a boolean holds a closer": Case(
        '§<tool_call>§<invoke name="put">§<flag>a§</i>c§</flag>§</invoke>§</tool_call>',
        ("put", {"flag": "a§</i>c"}),
        codes="type_mismatch",
        about=["a§</i>c"],
    ),
    "minimax_m3: an element that closes itself": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text/>§</text/>§</invoke>§</tool_call>'
    ),
    "minimax_m3: a string holds a whole call": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>§<invoke name="find">§<q>a§</q>'
            "§</invoke>§</text>§</invoke>§</tool_call>"
        ),
        ("put", {"text": '§<invoke name="find">§<q>a§</q>§</invoke>'}),
    ),
    "minimax_m3: a boolean holds a call": kept_as_text(
        (
            '§<tool_call>§<invoke name="put">§<flag>§<invoke name="ls">§</invoke>§</flag>'
            "§</invoke>§</tool_call>"
        ),
        "malformed_call malformed_call malformed_call",
    ),
    "minimax_m3: a call follows an element's child": kept_as_text(
        (
            '§<tool_call>§<invoke name="put">§<any>§<k>1§</k>§<invoke name="ls">'
            "§</invoke>§</any>§</invoke>§</tool_call>"
        ),
        "malformed_call malformed_call malformed_call",
    ),
    "minimax_m3: an open string holds a call": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text>a§<invoke name="find">§<q>b§</q>'
        "§</invoke>§</tool_call>"
    ),
    "minimax_m3: a string holds half a call": Case(
        (
            '§<tool_call>§<invoke name="put">§<text>a§<invoke name="find">§<text>b'
            "§</text>§</invoke>§</tool_call>"
        ),
        ("put", {"text": 'a§<invoke name="find">§<text>b'}),
    ),
    "minimax_m3: a call's closer alone": Case("§</invoke>", codes="stray_marker"),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
