"""The small edits that might make a broken call readable. They come from the format's templates."""

import re
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from typing import NamedTuple

from ...._core import exact_json
from ...bodies.call import BrokenCallError
from ...bodies.loose import from_loose
from ...compile.calls import SectionPlan


class Broken(NamedTuple):
    text: str
    fault: int
    """Where in it the reader gave up."""
    section: SectionPlan
    names: Iterable[str]
    """The declared tools."""
    is_marked: bool
    """Whether a marker of the format began it."""
    is_closed: bool
    """Whether its section's closer follows it."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    found: str
    """What the model wrote, for the diagnostic."""
    section: SectionPlan | None = None
    """What reads the result to its end, if that is not the format's own."""


_JSON_STRING = re.compile(r'(?<!\\)"(?:\s|\\n)*\{(?:[^"\\]++|\\.)*+"', re.DOTALL)
_MAX_PLACES = 400
"""For one piece: those nearest to the fault."""
_BEFORE_A_KEY = re.compile(r"""(?<=[\]}"'>\d])(?=\s*["']?[^\W\d]\w{0,64}["']?\s*[:=])""")


def string_arguments(broken: Broken) -> Iterator[Edit]:
    """`"arguments": "{\\"q\\": 1}"`"""
    if string := _JSON_STRING.search(broken.text, max(broken.fault - 1, 0)):
        try:
            inside = exact_json.load(string[0])
            if not exact_json.is_too_deep(inside):
                exact_json.load(inside)  # whole by itself, with no help from what follows
                yield Edit(*string.span(), inside, "the arguments as a string, not as an object")
        except ValueError:
            return


def doubled_markers(broken: Broken) -> Iterator[Edit]:
    for marker in broken.section.pieces.doubled.finditer(broken.text):
        first, second = marker.span(marker.lastindex or 0)[0], marker.end()
        yield Edit(first, second, "", f"{marker[marker.lastindex or 0]!r} twice")


def stray_markers(broken: Broken) -> Iterator[Edit]:
    """Only one beside another. Taking one out from between two texts would join them."""
    text, markers = broken.text, list(broken.section.pieces.marker.finditer(broken.text))
    for n, marker in enumerate(markers):
        before = text[markers[n - 1].end() : marker.start()] if n else text[: marker.start()]
        after = text[marker.end() : markers[n + 1].start() if markers[n + 1 : n + 2] else None]
        may_follow_text = not (after.strip() or broken.section.pieces.are_nested)
        if may_follow_text or not before.strip():
            yield Edit(*marker.span(), "", f"{marker[0]!r} where it closes or opens nothing")


def dropped_markers(broken: Broken) -> Iterator[Edit]:
    return _dropped(broken, is_word=False)


def dropped_words(broken: Broken) -> Iterator[Edit]:
    """Parts of markers, such as the `call:` of `<|tool_call>call:`."""
    return _dropped(broken, is_word=True)


def _dropped(broken: Broken, *, is_word: bool) -> Iterator[Edit]:
    """Each piece of the templates, wherever one of its neighbours stands without it."""
    text, end = broken.text, len(broken.text.rstrip())
    names = "|".join(map(re.escape, sorted(broken.names, key=len, reverse=True))) or r"[\w.-]+"
    for piece, before, after in broken.section.pieces.neighbours:
        if is_word != (len(piece) < 3 or piece[0].isalpha()):
            continue
        places = {len(text) - len(text.lstrip())}
        for neighbour, gap in before:
            regex = rf"(?:{names})(?::\d+)?" if neighbour == "$name" else re.escape(neighbour)
            places |= {found.end() for found in re.finditer(f"{regex}(?:{gap})?", text)}
        for neighbour, gap in after:
            regex = f"(?:{names})" if neighbour == "$name" else re.escape(neighbour)
            places |= {found.start() for found in re.finditer(f"(?:{gap})?{regex}", text)}
        for at in nsmallest(_MAX_PLACES, places, key=lambda at: abs(at - broken.fault)):
            beside = text[max(at - len(piece) - 4, 0) : at].rstrip(), text[at : at + len(piece) + 4]
            # At the end, a closer would complete what may have been cut.
            if at < end and not (beside[0].endswith(piece) or beside[1].lstrip().startswith(piece)):
                yield Edit(at, at, piece, f"no {piece!r}")


def loose_json(broken: Broken) -> Iterator[Edit]:
    text, found = broken.text, "JSON that is not strict"
    start, end = text.find("{"), text.rfind("}") + 1
    if json := strict(text[start:end]):
        yield Edit(start, end, json, found)
    for place in _BEFORE_A_KEY.finditer(text):
        yield Edit(*place.span(), ",", "no comma before a key")


def strict(loose: str) -> str | None:
    """JSON for an object with Python's spelling, a last comma, or its outer braces doubled."""
    if loose.startswith("{{") and loose.endswith("}}"):
        loose = loose[1:-1]
    try:
        return from_loose(loose)
    except BrokenCallError:
        return None
