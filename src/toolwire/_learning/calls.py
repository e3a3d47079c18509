"""The ways in which the text around the arguments may be cut into section, call and separator."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from .._core.bodies import Body
from .._core.description import Calls
from .._core.errors import DescriptionError
from .bodies import bodies_in, with_holes
from .probes import IDS, NAMES
from .samples import Samples
from .tags import TAG, cuts, splits

_MOST_SPLITS = 12
_ID = re.compile(r"[\w.:-]*\$\{?name\}?[\w.:-]*\$index")


def styles_in(one: str, two: str | None, samples: Samples, *, is_message: bool) -> Iterator[Calls]:
    """`one` is the text of a call and nothing else, and `two` that of two, if there is any."""
    for body, pattern in islice(bodies_in(one, samples), _MOST_SPLITS):
        before, after, *more = (*map(_with_holes, re.split(pattern, one)), "")
        if len(more) != 1:
            continue
        parts = [*map(_with_holes, re.split(pattern, two or ""))]
        before, between = _numbered(before, parts[1] if len(parts) == 3 else None)
        shapes = _in_message(before, after) if is_message else _shapes(before, between, after)
        for shape in islice(shapes, _MOST_SPLITS):
            with suppress(DescriptionError):
                yield _calls(shape, body)


def _with_holes(text: str) -> str:
    for name, id in zip(NAMES, IDS, strict=True):
        text = with_holes(text, name=name, id=id)
    return text


def _numbered(before: str, between: str | None) -> tuple[str, str | None]:
    """With a hole for the digit that is one more in the second call."""
    for first, hole in ((0, "$index"), (1, "$number")):
        digits = [rf"(?<![^\W_]){digit}(?!\w)" for digit in (first, first + 1)]
        if between and re.search(digits[0], before) and re.search(digits[1], between):
            return re.sub(digits[0], hole, before), re.sub(digits[1], hole, between)
    return before, between


def _shapes(before: str, between: str | None, after: str) -> Iterator[dict[str, str]]:
    if between is None:
        is_list = "[" in before and after.lstrip().startswith("]")
        opener = before.rpartition("[")[2] if is_list else before
        between = f", {opener}" if is_list else f"{after}{opener}"
    for closer, separator, opener in splits(before, between, after):
        start, end = before.removesuffix(opener), after.removeprefix(closer)
        call = _around(opener, "body", closer)
        if (start + end).strip():
            yield {"section": _around(start, "calls", end), "call": call, "separator": separator}
            continue
        # An outer pair of tags is the section of each call, as the built-in formats have it.
        outer = re.fullmatch(
            rf"(\s*(?:{TAG.pattern})\s*)((?:{TAG.pattern}).*\$body.*?|\$body)"
            rf"(\s*(?:{TAG.pattern})\s*)",
            call,
            re.DOTALL,
        )
        if outer and "$" not in outer[1] + outer[3] and not start + end:
            section = _around(outer[1], "call", outer[3])
            yield {"section": section, "call": outer[2], "separator": separator}
        yield {"call": call, "separator": separator}


def _in_message(before: str, after: str) -> Iterator[dict[str, str]]:
    """A call that is a message of its own may name the tool in its header too."""
    if before.count("$name") < 2:
        yield {"call": _around(before, "body", after)}
        yield {"section": _around(before, "call", after), "call": "$body"}
        return
    start = max(n for n in cuts(before) if n < before.rindex("$name"))
    for end in cuts(after):
        if after[:end].strip() and not after[end - 1].isspace():
            section = _around(before[:start], "call", after[end:])
            yield {"section": section, "call": _around(before[start:], "body", after[:end])}


def _around(opener: str, hole: str, closer: str) -> str:
    return opener + with_holes(f"\0{closer}", **{hole: "\0"})


def _calls(shape: dict[str, Any], body: Body) -> Calls:
    if id := _ID.search(shape["call"]):
        shape |= {"call": shape["call"].replace(id[0], "$id"), "id": id[0]}
    return Calls(**shape | {"call": shape["call"].replace("$index", "$id")}, body=body)
