"""Templates: literal wire text with `$holes`."""

import re
from itertools import pairwise
from typing import TypeAlias, TypeVar

from .errors import DescriptionError

T = TypeVar("T")

Templates: TypeAlias = str | tuple[str, ...]
"""One template, or alternatives: all are read, the first is written."""

HOLE = re.compile(r"\$(?:([a-z_]+)|\{([a-z_]+)\})")
_OPEN_ENDED = re.compile(rf"\$(?:(?:any|key)(?![a-z_])|\{{(?:any|key)\}})\s*(?:\Z|{HOLE.pattern})")


def each(alternatives: T | tuple[T, ...]) -> tuple[T, ...]:
    """A field that holds one value or several, as a tuple."""
    return alternatives if isinstance(alternatives, tuple) else (alternatives,)


def holes(template: str) -> list[str]:
    """The names of a template's holes, in order."""
    return [plain or braced for plain, braced in HOLE.findall(template)]


def around(template: str, *names: str) -> tuple[str, str]:
    """The text before and after the first of these holes. Without one, all of it is before."""
    for hole in HOLE.finditer(template):
        if (hole[1] or hole[2]) in names:
            return template[: hole.start()], template[hole.end() :]
    return template, ""


def fill(template: str, **values: str) -> str:
    """The template with its holes filled."""
    return HOLE.sub(lambda hole: values[hole[1] or hole[2]], template)


def is_marker(text: str) -> bool:
    """Whether markup can be told from ordinary text, as brackets and commas alone cannot."""
    return bool(HOLE.sub("", text).strip("[](){},; \t\r\n"))


def check(
    field: str,
    templates: object,
    needs: str = "",
    allows: str = "",
    *,
    repeats: str = "",
    single: bool = False,
    is_written: bool = True,
) -> None:
    """Raise unless each template has every hole in `needs` and no other but those in `allows`."""
    known = f"{needs} {allows}".split()
    for position, template in enumerate((templates,) if single else each(templates)):
        if not isinstance(template, str):
            kind = "a string" if single else "a string or a tuple of strings"
            raise DescriptionError(f"{field} must be {kind}, not {type(template).__name__}")
        found = holes(template)
        for name in found:
            if name not in known:
                options = ", ".join(f"${hole}" for hole in known) or "no holes"
                raise DescriptionError(f"{field} {template!r} has ${name}; it takes {options}")
        for name in needs.split():
            if name not in found:
                raise DescriptionError(f"{field} {template!r} needs the hole ${name}")
        for name in found:
            if found.count(name) > 1 and name not in ("any", repeats):
                raise DescriptionError(f"{field} {template!r} can have ${name} only once")
        for first, second in pairwise(HOLE.finditer(template)):
            if first.end() == second.start() and holes(first[0] + second[0]) != ["name", "body"]:
                raise DescriptionError(
                    f"{field} {template!r} needs text between {first[0]} and {second[0]}"
                )
        if _OPEN_ENDED.search(template):
            raise DescriptionError(f"{field} {template!r} needs a marker after $any or $key")
        if "any" in found and is_written and position == 0:
            raise DescriptionError(
                f"{field} {template!r} has $any, which cannot be written: put an alternative "
                "without it first"
            )


def check_marked(field: str, template: str, hole: str) -> None:
    """Raise unless literal text opens the template and follows this hole."""
    before, after = (side.strip() for side in around(template, hole))
    if not before or not after or HOLE.match(before) or HOLE.match(after):
        raise DescriptionError(f"{field} {template!r} needs a marker on each side of ${hole}")


def are_texts(texts: object) -> bool:
    """Whether this is a tuple of strings, none of them empty."""
    return type(texts) is tuple and all(type(text) is str and text for text in texts)


def check_type(field: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        found = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise DescriptionError(f"{field} must be a {kind.__name__}, not {found}")
