"""Arguments as Python's or Gemma's literals."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "pythonic: a raw string": Case('[find(q=r"a\\n\\"b")]', ("find", {"q": 'a\\n\\"b'})),
    "pythonic: a raw string that ends in two backslashes": Case(
        "[find(q=r'a\\\\')]", ("find", {"q": "a\\\\"})
    ),
    "pythonic: an apostrophe in a word": Case(
        "[find(q='it's', n=2)]", ("find", {"q": "it's", "n": 2})
    ),
    "pythonic: escapes that are cut short stay as written": Case(
        '[find(q="\\u \\x \\d")]', ("find", {"q": "\\u \\x \\d"})
    ),
    "pythonic: escapes by number and by name": Case(
        '[find(q="\\x41\\101\\u0041\\U00000041\\N{DIGIT ONE}")]', ("find", {"q": "AAAA1"})
    ),
    "pythonic: the name of no character": kept_as_text(
        '[find(q="\\N{NO SUCH}")]', says="the escape of a character"
    ),
    "pythonic: a key twice in a dict": Case(
        '[put(free={"k": 1, "k": 2})]',
        ("put", {"free": {"k": 2}}),
        codes="repeated_key",
        about=['put(free={"k": 1, "k": 2})'],
    ),
    "pythonic: a key twice in a dict in a tuple": Case(
        '[put(any=({"k": 1, "k": 2},))]',
        ("put", {"any": [{"k": 2}]}),
        codes="repeated_key",
        about=['put(any=({"k": 1, "k": 2},))'],
    ),
    "pythonic: an argument with no name": kept_as_text(
        '[find(q="a", =2)]', says="an argument's name"
    ),
    "pythonic: a name with no value": kept_as_text('[find(q="a", n)]', says="an argument's name"),
    "pythonic: a word that is no literal": kept_as_text("[find(q=tea)]", says="found 'tea'"),
    "pythonic: a name that no bracket follows": kept_as_text("[ls", ""),
    "pythonic: a cut in an argument with no name": Case(
        '[find(q="a", 2)', codes="truncated_call", finish_reason="length"
    ),
    "pythonic: two calls need no repair": Case(
        '<|python_start|>[find(q="a"), ls()]<|python_end|>', FIND, LS, recovery="none"
    ),
    "pythonic: the second call of a bare list breaks": kept_as_text("[ls(), find(q=)]"),
    "pythonic: a list is begun again": Case(
        "<|python_start|>[find<|python_start|>[ls()]<|python_end|>So.",
        LS,
        content="<|python_start|>[findSo.",
        codes="malformed_call",
        about=["<|python_start|>[find"],
    ),
    "olmo3: calls on lines of their own": Case(
        '<function_calls>find(q="a")\nls()</function_calls>', FIND, LS
    ),
    "lfm2: no opener, and no such tool": kept_as_text(
        'So. [lose(k="a")]<|tool_call_end|>',
        "unmarked_call",
        about=['[lose(k="a")]<|tool_call_end|>'],
    ),
    "lfm2: no opener, and one of two is no tool": kept_as_text(
        'So. [ls(), lose(k="a")]<|tool_call_end|>',
        "unmarked_call",
        about=['[ls(), lose(k="a")]<|tool_call_end|>'],
    ),
    "gemma4: a cut after the brace": Case(
        "<|tool_call>call:find{", codes="truncated_call", finish_reason="length"
    ),
    "gemma4: a cut after the opener": Case(
        "<|tool_call> <channel|>", codes="truncated_call", finish_reason="length"
    ),
    "gemma4: the opener alone": kept_as_text("<|tool_call>"),
    "gemma4: a word before the head": kept_as_text("<|tool_call>mycall:ls{}<tool_call|>"),
    "gemma4: a bare word in a tuple": kept_as_text("<|tool_call>call:put{any:(a,b)}<tool_call|>"),
    "gemma4: a bare word": Case(
        "<|tool_call>call:put{any:tea}<tool_call|>",
        ("put", {"any": "tea"}),
        codes="type_mismatch",
        about=["tea"],
        says="'tea' has no quotes",
    ),
    "gemma4: a key twice in an object": Case(
        "<|tool_call>call:put{free:{k:1,k:2}}<tool_call|>",
        ("put", {"free": {"k": 2}}),
        codes="repeated_key",
    ),
    "gemma4: a string quotes a call's string": Case(
        '<|tool_call>call:put{text:<|"|>q:<|"|>a<|"|> b<|"|>}<tool_call|>',
        ("put", {"text": 'q:<|"|>a<|"|> b'}),
    ),
    "gemma4: a string quotes a call's list": Case(
        '<|tool_call>call:put{text:<|"|>[<|"|>a<|"|>]<|"|>}<tool_call|>',
        ("put", {"text": '[<|"|>a<|"|>]'}),
    ),
    "gemma4: a string is not closed, and another call follows": Case(
        '<|tool_call>call:put{text:<|"|>a}<tool_call|>⟨ls⟩',
        ("put", {"text": "a"}),
        LS,
        codes="missing_marker",
        about=[32],
    ),
    "gemma4: no opener, and no such tool": Case(
        "call:lose{}<tool_call|>",
        content="call:lose{}",
        codes="stray_marker",
        about=["<tool_call|>"],
    ),
    "gemma4: no opener and no closer, and no such tool": kept_as_text("call:lose{}", ""),
    "gemma4: no opener, and text after the call": Case(
        "call:ls{}<tool_call|>So. call:ls{}",
        LS,
        content="So. call:ls{}",
        codes="missing_opener unmarked_call",
        about=["call:ls", "ls"],
    ),
    "gemma4: a second call that is only a word": Case(
        "⟨ls⟩<|tool_call>call<tool_call|>",
        LS,
        content="<|tool_call>call<tool_call|>",
        codes="malformed_call",
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
