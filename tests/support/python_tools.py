"""A Python function with every kind of type hint that a tool may have."""

from enum import Enum
from typing import Any, Literal


class Unit(Enum):
    METRES = "m"
    FEET = "ft"


def tide_table(
    port: str,
    days: int | None = None,
    unit: Unit = Unit.METRES,
    kind: Literal["high", "low"] = "high",
    place: tuple[float, float] | list[str] = (0, 0),
    limits: dict[str, int | str] | None = None,
    style: str = "",
    note: Any = None,
) -> list[float]:
    """Times of high and low water.

    They are local.

    Args:
        port: Its name,
            such as: Brest.
        days (int): How many.
        unit: Of heights.
        kind: Which.
        place: Where.
        limits: At most.
        style: How. (choices: ["short", "long"])
        note: Anything.

    Returns:
        The heights.
    """
