"""The small edits that might make a broken call readable. They come from the format's templates."""

import re
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import islice
from typing import NamedTuple

from ..._core import exact_json
from ..bodies.call import BrokenCallError
from ..bodies.literals import from_loose
from ..compile.calls import SectionPlan
from ..output import Output


class Broken(NamedTuple):
    text: str
    fault: int | None  # Where in it the reader gave up. None if no marker of the format began it.
    section: SectionPlan
    output: Output  # it has the tools and the level of recovery, and is not written to
    is_closed: bool  # whether its section's closer follows it
    is_ambiguous: bool  # whether it is also a call as it is written

    @property
    def names(self) -> Iterable[str]:
        return self.output.tools or ()


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    found: str  # what the model wrote, for the diagnostic
    section: SectionPlan | None = None
    """What reads the result to its end, if that is not the format's own."""


_JSON_STRING = re.compile(r'(?<!\\)"(?:\s|\\n)*\{(?:[^"\\]++|\\.)*+"', re.DOTALL)
_MAX_PLACES = 400  # for one piece: those nearest to the fault
_BEFORE_A_KEY = re.compile(r"""(?<=[\]}"'>\d])(?=\s*["']?[^\W\d]\w{0,64}["']?\s*[:=])""")


def string_arguments(broken: Broken) -> Iterator[Edit]:
    """`"arguments": "{\\"q\\": 1}"`"""
    if string := _JSON_STRING.search(broken.text, max((broken.fault or 0) - 1, 0)):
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


def misspelt_markers(broken: Broken) -> Iterator[Edit]:
    """Each by itself, and then all at once, as where every marker has look-alike bars."""
    found = broken.section.pieces.misspelt(broken.text)
    for one, marker in found:  # a wrong first character may as well be the end of a value
        for start in range(one.start(), one.start() + 1 + (one[0][1:] == marker[1:])):
            yield Edit(start, one.end(), marker, f"{one[0]!r} for {marker!r}")
    if len(found) > 1:
        ends = [0, *[one.end() for one, _ in found]]
        pieces = [
            broken.text[at : one.start()] + m for at, (one, m) in zip(ends, found, strict=False)
        ]
        for section in None, broken.section:
            yield Edit(0, ends[-1], "".join(pieces), "misspelt markers", section)


def misspelt_names(broken: Broken) -> Iterator[Edit]:
    """The character on either side of a declared name or key, as in `<function find>`."""
    text, shape = broken.text, broken.output.shape
    names = [name for name in broken.names if name in text]
    words = {*names, *[key for name in names for key in shape(name).properties]}
    for word in sorted(words):
        for found in islice(re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text), _MAX_PLACES):
            start, end = found.span()
            for before, after in broken.section.pieces.beside_names:
                said = f"a wrong character beside {word!r}"
                if start and text[start - 1] != before:
                    yield from (Edit(at, start, before, said) for at in (start - 1, start))
                if after and text[end : end + 1] != after:
                    yield from (Edit(end, at, after, said) for at in (end, end + 1))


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
        for at in nsmallest(_MAX_PLACES, places, key=lambda at: abs(at - (broken.fault or 0))):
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
