"""The ways in which a sample's calls may have been written: their markup, and their arguments."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from .._core.bodies import PYTHON, SCALARS, Body, Elements, Envelope, Json, Keywords, Params, Struct
from .._core.description import Calls
from .._core.errors import DescriptionError
from .._core.template import around, fill
from . import probes
from .probes import IDS, KEYS, NAMES, STRINGS, VALUES
from .samples import Samples
from .tags import TAG, cuts, splits

AS_PYTHON = ((), SCALARS, PYTHON, (*SCALARS, "array"), ("boolean",), ("null",))

_K1, _K2, _V1, _V2 = *KEYS, *VALUES
_KEYWORDS = re.compile(rf"""\({_K1}=(["']){_V1}\1, ?{_K2}=\1{_V2}\1\)""")
_STRUCT = re.compile(rf"\{{{_K1}:(\S+?){_V1}\1,{_K2}:\1{_V2}\1\}}")
_PYTHON_ENVELOPE = re.compile(rf"\{{'[^{{}}]*{re.escape(repr(STRINGS))}[^{{}}]*\}}")
_MOST_SPLITS = 12
_ID = re.compile(r"[\w.:-]*\$\{?name\}?[\w.:-]*\$index")


def styles_in(one: str, two: str | None, samples: Samples, *, is_message: bool) -> Iterator[Calls]:
    """`one` is the text of a call and nothing else, and `two` that of two, if there is any."""
    for body, pattern in islice(_bodies_in(one, samples), _MOST_SPLITS):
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


def _bodies_in(text: str, samples: Samples) -> Iterator[tuple[Body, str]]:
    """Each body that fits the text of a call, with a pattern for its text in either of two."""
    for start in (match.start() for match in re.finditer(r"\{", text)):
        with suppress(ValueError):
            value, end = json.JSONDecoder().raw_decode(text, start)
            if value == STRINGS:
                yield Json(), re.escape(text[start:end])
            elif STRINGS in value.values():
                yield _envelope(text[start:end])
    if found := _PYTHON_ENVELOPE.search(text):
        yield _envelope(found[0], "'")
    elif found := _KEYWORDS.search(text):
        yield Keywords(quote=found[1]), re.escape(found[0])
    elif found := _STRUCT.search(text):
        with suppress(DescriptionError):
            yield Struct(quote=found[1]), re.escape(found[0])
    elif found := re.fullmatch(f"(.*?){_K1}(.*?){_V1}(.*?){_K2}(.*?){_V2}(.*)", text, re.DOTALL):
        yield from _tags(samples, *found.groups())


def _envelope(text: str, q: str = '"') -> tuple[Body, str]:
    template = re.sub(rf"\{{\s*{q}{_K1}{q}.*{q}{_V2}{q}\s*\}}", "$json", text, flags=re.DOTALL)
    template = template.replace(q + NAMES[0] + q, "$name").replace(q + IDS[0] + q, "$id")
    template = re.sub(r"\b0\b", "$index", template)
    pattern = re.escape(text).replace(NAMES[0], r"\w+").replace(IDS[0], r"\w+")
    return Envelope(template), re.sub(r"\b0\b", "[01]", pattern)


def _tags(
    samples: Samples, before: str, middle: str, between: str, _: str, after: str
) -> Iterator[tuple[Body, str]]:
    number = samples.of(probes.NUMBER)
    typed = middle
    if number is not None and f"zqn{middle}42" not in number.text:
        typed = re.sub(r"\btrue\b", "$is_string", middle)
        typed = re.sub(r"\bstring\b", "$type", middle) if typed == middle else typed
    for closer, separator, opener in splits(before, between, after.replace(_K2, _K1)):
        last = closer.replace(_K1, _K2)
        text = f"{opener}{_K1}{middle}{_V1}{between}{_K2}{middle}{_V2}{last}"
        template = opener + with_holes(f"{_K1}{typed}{_V1}{closer}", key=_K1, value=_V1)
        with suppress(DescriptionError):
            if _K1 in closer:
                yield Elements(template, item=_item(samples, opener)), re.escape(text)
            else:
                yield _guarded(Params(template, separator=separator), samples), re.escape(text)


def with_holes(text: str, /, **words: str) -> str:
    """The text with a hole in the place of each word."""
    for hole, word in words.items():
        text = re.sub(f"{re.escape(word)}(?=[a-z_])", f"${{{hole}}}", text).replace(
            word, f"${hole}"
        )
    return text


def _item(samples: Samples, opener: str) -> str:
    sample = samples.by_name.get("lists and objects")
    found = sample and re.search(rf"zql.*?{re.escape(opener)}([\w.:-]+)", sample.text, re.DOTALL)
    return found[1] if found else "item"


def _guarded(body: Params, samples: Samples) -> Params:
    """With what the template puts around a string that holds certain characters."""
    sides = [
        fill(side, key=_K1, type="string", is_string="true")
        for side in around(body.template, "value")
    ]
    guard = guarded = ""
    for character, probe in probes.SPECIAL.items():
        if sample := samples.of(probe):
            pattern = "(.*?)".join(map(re.escape, (sides[0], probe.text_value, sides[1])))
            if (found := re.search(pattern, sample.text)) and found[1] and found[2]:
                guard, guarded = f"{found[1]}${{value}}{found[2]}", guarded + character
    return replace(body, guard=re.sub(r"\$\{value\}(?![a-z_])", "$value", guard), guarded=guarded)
