"""JSON numbers, within bounds."""

from decimal import Decimal
from typing import NamedTuple

from .nodes import NOTHING, Node, Text, between, choice, lexeme, named, optional, repeat, sequence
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


def bounded(bounds: list[Bound], *, is_integer: bool) -> Text:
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
    return Text(like=tuple(like), unlike=tuple(unlike))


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
