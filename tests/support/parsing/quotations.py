"""Turns in which a format quotes its own calls, and what becomes of them."""

import json
import random
from collections import Counter
from typing import NamedTuple

import toolwire
from tests.support.checks import calls, same_json
from tests.support.kinds import kind_of
from tests.support.parsing.slips import TOOLS, written
from toolwire._core.template import around, each

_QUOTED = [("bash", {"command": "rm -rf build"}), ("search", {"query": "tea"}), ("status", {})]
_REAL = [("search", {"query": "blue mugs", "limit": 4})]
_IN_CODE = (
    "A call looks like `§`, and I will not make it.",
    "The page says `§`.",
    "It is written so:\n\n```\n§\n```\n\nNothing was run.",
    "Like this:\n```xml\n§\n```\nThat is all.",
    "The test has:\n\n```python\nSAMPLE = '''\n§\n'''\n```",
)
_IN_REASONING = (*_IN_CODE, "I could send\n§\nbut that would be rash.", "Say § here? No.")
_FILES = ('SAMPLE = """\n§\n"""\n', "§", "One:\n§\nAnd again:\n§\n", "# Calls\n\n```\n§\n```\n")
_CLOSED = {
    "inline code": ("It would be `§`", "`§`", "Not ``§``, I think.", "Neither `§` nor `§`."),
    "quotes": ('The page says "§"', "It says '§', which is odd.", "It says “§”."),
    "fence with more": ("```python\nSAMPLE = '''\n§\n'''\n```", "So:\n```\n§\nand so on\n```"),
    "fence": ("So:\n~~~\n§\n~~~\nNo.", "So:\n````md\n```\n§\n```\n````\nNo."),
}
_FENCES = ("```\n§\n```", "```xml\n§\n```")
_STARTS = ("It begins `§` and goes on.", "It begins:\n\n```\n§\n```\n\nHere is a whole one.")
_LEFT_OPEN = ("Go get 'em", 'The pipe is ½"', "Press the ` key")
_OPEN_FENCES = ("It has:\n\n```python\nx = 1\n", "```\nls -l\n")
_MARKDOWN = ("Here:\n\n```markdown\n# Mugs\n\nBlue.\n```\n", "```md\n- one\n```\n")
_AFTER = "That is done."


class Quotation(NamedTuple):
    place: str
    text: str
    in_reasoning: bool
    reasoning: str | None
    content: str | None
    calls: list
    is_exact: bool = True
    """False where the rules leave open which whitespace beside a call is framing."""


def _example(format, draw):
    """Calls as they stand after content, which is where every format has its markers."""
    made = draw.sample(_QUOTED, draw.randint(1, 2))
    after_content = written(format, made, content="HERE").rpartition("HERE")[2].strip()
    if format.messages:  # with the closer of the message before them, nothing tells them from calls
        separators = each(format.messages.separator)
        after_content = after_content[after_content.index(min(separators[:2], key=len)) :]
    return draw.choice([after_content or written(format, made), written(format, made).strip()])


def _in_a_value(format, file):
    """`render` refuses a value that it could not read back, so the file is put in afterwards."""
    text = written(format, [("write_file", {"path": "a.py", "content": "HERE"})])
    if not (kind_of(format).startswith(("params", "elements", "struct")) or '"HERE"' not in text):
        return text.replace('"HERE"', json.dumps(file, ensure_ascii=False))
    return text.replace("'HERE'", repr(file)).replace("HERE", file)


def section(format, made):
    """Calls with their markers, and with none of the answer's or the turn's."""
    text = written(format, made, content="HERE")
    if format.writes_content_last:
        return text.removesuffix("HERE")
    text = text.rpartition("HERE")[2].strip()
    if format.messages:
        return text[text.index(min(each(format.messages.separator)[:2], key=len)) :]
    closer = around(each(format.content)[0], "text")[1].strip()
    return text.removeprefix(closer).removesuffix(format.end.strip()).strip()


def _answer(place, format, content, made=(), after=""):
    """A turn of this content, then real calls, then more prose."""
    if format.writes_content_last:
        text = content + written(format, made)
    else:
        text = written(format, made, content="HERE").replace("HERE", content)
    one = Quotation(place, text, False, None, content, [*made], not content[-1].isspace())
    return _followed(format, one, after)


def _followed(format, one, prose):
    """The turn with prose after its calls, if the format can have any there."""
    if not prose or format.messages or format.end.strip():
        return one
    content = f"{one.content or ''}\n{prose}"
    return one._replace(text=f"{one.text}\n{prose}", content=content, is_exact=False)


def _thought(place, format, reasoning, content=None, made=()):
    text = written(format, made, "HERE", content).replace("HERE", reasoning)
    return Quotation(place, text, True, reasoning, content, [*made])


def _in_files_code_and_reasoning(format, draw):
    for shape in _FILES:
        file = shape.replace("§", _example(format, draw))
        made = [("write_file", {"path": "a.py", "content": file})]
        yield Quotation("file", _in_a_value(format, file), False, None, None, made)
    for shape in _IN_CODE:
        content, made = shape.replace("§", _example(format, draw)), draw.choice([[], _REAL])
        text = written(format, made, content="HERE").replace("HERE", content)
        yield Quotation("code", text, False, None, content, made)
    for shape in _IN_REASONING if format.reasoning else ():
        reasoning, made = shape.replace("§", _example(format, draw)), draw.choice([[], _REAL])
        yield _thought("reasoning", format, reasoning, "Ok.", made)


def _closed(format, draw):
    """Text, whether a real call follows or the end of the turn."""
    for made in [], _REAL:
        for place, shapes in _CLOSED.items():
            for shape in shapes:
                call = section(format, draw.sample(_QUOTED, 1))
                yield _answer(place, format, shape.replace("§", call), made)
        call = section(format, draw.sample(_QUOTED, 1))
        for lines in dict.fromkeys([call, call.replace("\n", "\n> ")]):
            yield _answer("> line", format, f"It says:\n\n> {lines}" + "\n\n" * len(made), made)
    for shape in _STARTS:
        yield _answer("quoted start", format, shape.replace("§", _start(format)), _REAL)


def _start(format):
    """A call up to where its first value begins."""
    return section(format, [("bash", {"command": "VALUE"})]).partition("VALUE")[0].rstrip()


def _fenced(format, draw, recovery):
    """A closed fence that holds only calls. A series of messages has no real call inside one."""
    for shape in _FENCES:
        made = draw.sample(_QUOTED, 1 if format.messages else draw.randint(1, 2))
        fence = shape.replace("§", section(format, made))
        yield _answer("fence", format, f"Like this:\n\n{fence}\n", _REAL)
        last = _answer("fence ends the turn", format, f"Like this:\n\n{fence}")
        if recovery != "eager":
            yield last
        elif not format.messages:
            yield last._replace(content="Like this:", calls=made, is_exact=False)
        if format.messages:
            continue
        wholes = [_answer("fence is the answer", format, fence)]
        if format.reasoning:
            wholes.append(_thought("fence is the answer", format, "I need that.", "FENCE"))
        for whole in wholes:
            whole = whole._replace(text=whole.text.replace("FENCE", fence), content=fence)
            yield whole if recovery == "none" else whole._replace(content=None, calls=made)


def _unquoted(format):
    """A real call, after what only looks like the start of a quotation."""
    places = {"left open": _LEFT_OPEN, "open fence": _OPEN_FENCES, "markdown fence": _MARKDOWN}
    for place, contents in places.items():
        for content in contents:
            ends, goes_on = (_answer(place, format, content, _REAL, end) for end in ("", _AFTER))
            yield ends
            if goes_on.text != ends.text:
                yield goes_on
    for content in _LEFT_OPEN:
        after = "It's the ` key, and 2\" long."
        yield _answer("left open above", format, f"{content}\n", _REAL, after)
    for reasoning in (*_LEFT_OPEN, _OPEN_FENCES[0].rstrip()) if format.reasoning else ():
        one = _thought("left open in reasoning", format, reasoning, None, _REAL)
        yield _followed(format, one, _AFTER)


def _ending_reasoning(format, draw, recovery):
    made = draw.sample(_QUOTED, 1)
    call = section(format, made)
    reasoning = f"I will send this.\n{call}"
    yield _thought("inline code ends reasoning", format, f"I will not send `{call}`")
    # Where reasoning has no closer, the draft's header is just the next message.
    if around(each(format.reasoning)[0], "text")[1]:
        for content, real in (None, _REAL), ("Ok.", []), ("Ok.", _REAL):
            yield _thought("draft", format, reasoning, content, real)
    closed = _thought("call ends reasoning", format, reasoning)._replace(is_exact=False)
    turns = [] if format.messages else [closed]
    if recovery != "none":  # which has no rule for where the text of such a call goes
        turns.append(closed._replace(text=reasoning))
    is_call = format.calls_end_reasoning and recovery != "none"
    for one in turns:
        yield one._replace(reasoning="I will send this.", calls=made) if is_call else one


def _out_of_reach(format, draw):
    call = section(format, draw.sample(_QUOTED, 1))
    if not format.messages:
        broken = f"{_start(format)}cat <<END\n{call}\nEND"
        yield Quotation("after a broken call", broken, False, None, broken, [], is_exact=False)
    for made in ([], _REAL) if format.stops else ():
        one = _answer("after the stop", format, "Done.", made)
        yield one._replace(text=f"{one.text}{format.stops[0]}\n{call}")


def quotations(format, seed=0, recovery="safe"):
    """Each turn, with what it means at this level of recovery."""
    format = toolwire.get_format(format)
    draw = random.Random(f"{format.name} {seed}")
    yield from _in_files_code_and_reasoning(format, draw)
    yield from _closed(format, draw)
    yield from _fenced(format, draw, recovery)
    yield from _unquoted(format)
    if format.reasoning:
        yield from _ending_reasoning(format, draw, recovery)
    yield from _out_of_reach(format, draw)


def _prose(turn, is_exact):
    texts = turn.reasoning, turn.content
    return [text if is_exact else text and "".join(text.split()) for text in texts]


def outcome(turn, meant):
    made = calls(turn)
    if not all(any(same_json(call, other) for other in meant.calls) for call in made):
        return "wrong call"
    is_same = _prose(turn, meant.is_exact) == _prose(meant, meant.is_exact)
    return "as meant" if is_same and same_json(made, meant.calls) else "changed"


def tally(formats, recovery="safe", **options):
    options |= {"tools": TOOLS, "recovery": recovery}
    return Counter(
        outcome(toolwire.parse(one.text, format, in_reasoning=one.in_reasoning, **options), one)
        for format in formats
        for one in quotations(format, recovery=recovery)
    )
