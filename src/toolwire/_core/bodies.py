"""The ways in which a call's arguments are written."""

import json
import re
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from .errors import DescriptionError
from .template import around, check, check_marked, check_type, fill, holes

SCALARS = ("null", "boolean")
PYTHON = (*SCALARS, "array", "object")


def _check_as_python(types: object) -> None:
    if not isinstance(types, tuple) or not all(name in PYTHON for name in types):
        raise DescriptionError(f"as_python must be a tuple of names from {PYTHON}, not {types!r}")


@dataclass(frozen=True)
class Json:
    """Arguments as one JSON object, `$json`, such as `{"q": "tea"}`."""

    template: str = "$json"

    def __post_init__(self) -> None:
        check("Json template", self.template, "json", single=True)


@dataclass(frozen=True)
class Envelope:
    """A JSON object that holds the tool's `$name` beside its arguments, `$json`, or as their key.

    `$name` and `$id` stand for JSON strings, quotes included, and `$index` for the call's number
    from 0. Members are read in any order. The arguments are spaced as the template is.
    `{$name: $json}` makes the name the key. With its keys in single quotes, it is a dict as Python
    prints one.
    """

    template: str = '{"name": $name, "arguments": $json}'

    def __post_init__(self) -> None:
        check("Envelope template", self.template, "name json", "id index", single=True)
        if not self.name_is_key and not self._is_flat_object():
            raise DescriptionError(
                f"Envelope template {self.template!r} must be a JSON object with one hole in each "
                "member and no quotes around $name or $id, such as "
                """'{"name": $name, "arguments": $json}' or '{$name: $json}'"""
            )

    def _is_flat_object(self) -> bool:
        try:
            text = fill(self.template, name="0", json="0", id="0", index="0")
            members = json.loads(text.replace("'", '"'))
        except ValueError:
            return False
        if type(members) is not dict or list(self.keys) != holes(self.template):
            return False
        keys = list(self.keys.values())
        return len(set(keys)) == len(keys) and members.keys() - {"type"} == set(keys) - {"type"}

    @property
    def keys(self) -> dict[str, str]:
        """The member that holds each hole."""
        members = re.findall(r"""["']([^"']+)["']: ?(?:["'](?=\$index))?\$(\w+)""", self.template)
        return {hole: key for key, hole in members}

    @property
    def name_is_key(self) -> bool:
        return self.template.replace(" ", "") == "{$name:$json}"

    @property
    def is_python(self) -> bool:
        return self.template.lstrip("{ \n").startswith("'")

    @property
    def is_compact(self) -> bool:
        return ": " not in self.template


@dataclass(frozen=True)
class Params:
    """One tag per argument, holding raw text for a string and JSON for anything else.

    The template has `$key` and `$value`, as in `<arg name="$key">$value</arg>`.
    `$type` (a JSON type's name) or `$is_string` (`true` or `false`) puts the type on the wire.
    Without either, the tool's schema decides.
    """

    template: str
    _: KW_ONLY
    separator: str = ""
    """Whitespace between two tags."""

    as_python: tuple[str, ...] = ()
    """The types of argument that are written as Python prints them. JSON is read too."""

    guard: str = ""
    """What surrounds a string `$value` that holds any of the characters in `guarded`, such as
    CDATA."""

    guarded: str = ""
    """The characters that call for `guard`."""

    def __post_init__(self) -> None:
        check("Params template", self.template, "key value", "type is_string", single=True)
        check_marked("Params template", self.template, "value")
        if holes(around(self.template, "value")[1]):
            raise DescriptionError(
                f"Params template {self.template!r} must end its holes with $value"
            )
        check("separator", self.separator, single=True)
        if self.separator.strip():
            raise DescriptionError(
                f"separator {self.separator!r} must be whitespace; put markup in the template"
            )
        check_type("guarded", self.guarded, str)
        _check_as_python(self.as_python)
        if self.guard != "" or self.guarded:
            check("guard", self.guard, "value", single=True)
            check_marked("guard", self.guard, "value")


@dataclass(frozen=True)
class Elements:
    """Arguments as nested elements, such as `<$key>$value</$key>`, typed by the schema."""

    template: str
    _: KW_ONLY
    item: str = "item"
    """The name of a list's children."""

    def __post_init__(self) -> None:
        check("Elements template", self.template, "key value", repeats="key", single=True)
        check_marked("Elements template", self.template, "value")
        opener, closer = around(self.template, "value")
        start, end = (around(side, "key")[0].strip() for side in (opener, closer))
        is_paired = holes(opener) == holes(closer) == ["key"]
        if not is_paired or start == end or not end.startswith(start):
            raise DescriptionError(
                f"Elements template {self.template!r} must open and close with its $key in tags "
                "that begin alike, such as '<$key>$value</$key>'"
            )
        if not isinstance(self.item, str) or not re.fullmatch(r"[\w.:-]+", self.item):
            raise DescriptionError(f"item must be an element's name, not {self.item!r}")


@dataclass(frozen=True, kw_only=True)
class Keywords:
    """Python's keyword arguments, with their brackets: `(q="tea", n=2)`.

    Either quote is read, and both Python's and JSON's spelling of the other values.
    """

    quote: str = '"'
    """The quote written around an argument that is a string."""

    as_python: tuple[str, ...] = PYTHON
    """The types of argument that are written as Python prints them, and not as JSON."""

    def __post_init__(self) -> None:
        if self.quote not in ('"', "'"):
            raise DescriptionError(f"the quote of Keywords is \" or ', not {self.quote!r}")
        _check_as_python(self.as_python)


@dataclass(frozen=True, kw_only=True)
class Struct:
    """JSON without spaces or escapes, with bare keys and strings between two `quote` tokens.

    With `~` as the quote: `{n:2,q:~tea~}`.
    """

    quote: str
    """The token around a string."""

    def __post_init__(self) -> None:
        if not isinstance(self.quote, str) or not re.fullmatch(r"[^\s\w{}\[\](),:]\S*", self.quote):
            raise DescriptionError(f"the quote of Struct must be a marker, not {self.quote!r}")


Body: TypeAlias = Json | Envelope | Params | Elements | Keywords | Struct
