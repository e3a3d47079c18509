"""JSON numbers, within bounds."""

import json
import string
from collections import defaultdict
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ..nodes import (
    NOTHING,
    Chars,
    Node,
    Text,
    between,
    choice,
    lexeme,
    named,
    one_of,
    optional,
    repeat,
    sequence,
)
from .patterns import DIGIT, regex

_WHOLE = regex(r"0|[1-9]\d*")
_FRACTION = regex(r"(\.\d+)?")
_ZERO = regex(r"0(\.0+)?")
_EXPONENT = regex(r"([eE][+-]?\d{1,3})?")

INTEGER = named("integer", lexeme(optional("-"), _WHOLE))
NUMBER = named("number", lexeme(optional("-"), _WHOLE, _FRACTION, _EXPONENT))


class Bound(NamedTuple):
    value: Decimal
    is_lower: bool
    is_exclusive: bool

    def admits(self, number: Decimal) -> bool:
        if number == self.value:
            return not self.is_exclusive
        return (number > self.value) == self.is_lower


def numerals(number: float, *, with_fraction: bool) -> list[str]:
    """The usual ways to write a listed number. To a schema, 2 and 2.0 are the same."""
    if number % 1 or abs(number) >= 2**53:
        return [json.dumps(number)]
    return [json.dumps(number), f"{number:.0f}", *[f"{number:.1f}"] * with_fraction]


@lru_cache(maxsize=256)
def bounded(bounds: tuple[Bound, ...], *, is_integer: bool) -> Text:
    """The numbers within all the bounds, written without an exponent."""
    unsigned = sequence(_WHOLE, "" if is_integer else _FRACTION)
    like, unlike = [sequence(optional("-"), unsigned)], [sequence("-", _ZERO)]
    for value, is_lower, is_exclusive in bounds:
        # A number is beyond a bound if it has the bound's sign and a greater magnitude.
        sign = "-" if value < 0 or (value == 0 and not is_lower) else ""
        wants_beyond = is_lower == (not sign)
        equal, greater = _magnitudes(value.copy_abs())
        equal = sequence(sign if value else "", equal)
        beyond = choice(sequence(sign, greater), equal if wants_beyond != is_exclusive else NOTHING)
        (like if wants_beyond else unlike).append(beyond)
    return Text(like=tuple(like), unlike=tuple(unlike), follows=~DIGIT)


@lru_cache(maxsize=256)
def scientific(bounds: tuple[Bound, ...]) -> Node:
    """Numerals such as `2.5e-07`, for each power of ten at which all of them are within bounds."""

    def exponents(sign: str, direction: int) -> Node:
        def fits(power: int) -> bool:
            ends = Decimal(f"{sign}1e{power}"), Decimal(f"{sign}1e{power + 1}")
            return all(bound.admits(end) for bound in bounds for end in ends)

        tens: defaultdict[Chars, str] = defaultdict(str)
        for ten in string.digits:
            tens[one_of(unit for unit in string.digits if fits(direction * int(ten + unit)))] += ten
        return choice(
            *[
                sequence(choice(one_of(firsts), "" if "0" in firsts else NOTHING), units)
                for units, firsts in tens.items()
            ]
        )

    def signed(sign: str) -> Node:
        powers = sequence("-", exponents(sign, -1)), sequence(optional("+"), exponents(sign, 1))
        return sequence(sign, between("1", "9"), _FRACTION, one_of("eE"), choice(*powers))

    return choice(signed(""), signed("-"))


def _magnitudes(value: Decimal) -> tuple[Node, Node]:
    """Unsigned numerals that are equal to the value, and those that are greater."""
    whole, _, fraction = f"{value:f}".partition(".")
    fraction = fraction.rstrip("0")
    digits = repeat(DIGIT)
    greater = [sequence(repeat(DIGIT, len(whole) + 1), _FRACTION)]
    for place in range(len(whole)):
        left = len(whole) - place - 1
        rest = sequence(repeat(DIGIT, left, left), _FRACTION)
        greater.append(sequence(whole[:place], _above(whole[place]), rest))
    for place in range(len(fraction)):
        greater.append(sequence(f"{whole}.{fraction[:place]}", _above(fraction[place]), digits))
    greater.append(sequence(f"{whole}.{fraction}", repeat("0"), _above("0"), digits))
    zeros = sequence(f".{fraction}", repeat("0")) if fraction else optional(".", repeat("0", 1))
    return sequence(whole, zeros), choice(*greater)


def _above(digit: str) -> Node:
    return NOTHING if digit == "9" else between(chr(ord(digit) + 1), "9")
