"""The ways in which a sample's arguments may have been written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from .._core.bodies import PYTHON, SCALARS, Body, Elements, Envelope, Json, Keywords, Params, Struct
from .._core.errors import DescriptionError
from .._core.template import around, fill
from . import probes
from .probes import IDS, KEYS, NAMES, STRINGS, VALUES
from .samples import Samples
from .tags import splits

AS_PYTHON = ((), SCALARS, PYTHON, (*SCALARS, "array"), ("boolean",), ("null",))

_K1, _K2, _V1, _V2 = *KEYS, *VALUES
_KEYWORDS = re.compile(rf"""\({_K1}=(["']){_V1}\1, ?{_K2}=\1{_V2}\1\)""")
_STRUCT = re.compile(rf"\{{{_K1}:(\S+?){_V1}\1,{_K2}:\1{_V2}\1\}}")


def bodies_in(text: str, samples: Samples) -> Iterator[tuple[Body, str]]:
    """Each body that fits the text of a call, with a pattern for its text in either of two."""
    for start in (match.start() for match in re.finditer(r"\{", text)):
        with suppress(ValueError):
            value, end = json.JSONDecoder().raw_decode(text, start)
            if value == STRINGS:
                yield Json(), re.escape(text[start:end])
            elif STRINGS in value.values():
                yield _envelope(text[start:end])
    if found := _KEYWORDS.search(text):
        yield Keywords(quote=found[1]), re.escape(found[0])
    elif found := _STRUCT.search(text):
        with suppress(DescriptionError):
            yield Struct(quote=found[1]), re.escape(found[0])
    elif found := re.fullmatch(f"(.*?){_K1}(.*?){_V1}(.*?){_K2}(.*?){_V2}(.*)", text, re.DOTALL):
        yield from _tags(samples, *found.groups())


def _envelope(text: str) -> tuple[Body, str]:
    template = re.sub(rf'\{{\s*"{_K1}".*"{_V2}"\s*\}}', "$json", text, flags=re.DOTALL)
    template = template.replace(f'"{NAMES[0]}"', "$name").replace(f'"{IDS[0]}"', "$id")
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
