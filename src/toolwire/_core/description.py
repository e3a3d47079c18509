"""The vocabulary in which a format is described.

A template is wire text with `$holes`. Whitespace in it is framing: always written, optional when
read. Where a field takes a tuple, all alternatives are read and the first is written.
"""

from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from .template import Templates, check


@dataclass(frozen=True)
class Json:
    """Arguments as one JSON object, `$json`."""

    template: str = "$json"

    def __post_init__(self) -> None:
        check("Json template", self.template, "json")


@dataclass(frozen=True)
class Envelope:
    """A JSON object that holds the tool's name beside its arguments, in any order."""

    template: str = '{"name": $name, "arguments": $json}'

    def __post_init__(self) -> None:
        check("Envelope template", self.template, "name json", "id")


@dataclass(frozen=True)
class Params:
    """One tag per argument, holding raw text for a string and JSON for anything else.

    `$type` (a JSON type's name) or `$is_string` (`true` or `false`) puts the type on the wire.
    Without either, the tool's schema decides.
    """

    template: str
    _: KW_ONLY
    separator: str = ""

    def __post_init__(self) -> None:
        check("Params template", self.template, "key value", "type is_string")


@dataclass(frozen=True)
class Elements:
    """Arguments as nested elements, typed by the schema. A list's children are named `item`."""

    template: str
    _: KW_ONLY
    item: str = "item"

    def __post_init__(self) -> None:
        check("Elements template", self.template, "key value")


Body: TypeAlias = Json | Envelope | Params | Elements


@dataclass(frozen=True, kw_only=True)
class Calls:
    """One way of writing tool calls."""

    section: Templates = "$calls"
    """What surrounds all `$calls`, or each `$call`."""

    call: Templates = "$body"
    """One call: `$name` or `$id`, perhaps its `$number` from 1, and its `$body`."""

    separator: str = ""
    """What stands between two calls."""

    body: Body | tuple[Body, ...]
    """How the arguments are written."""

    id: Templates = ()
    """How `$id` spells `$name` and the call's `$index` from 0, if it holds the name."""

    escapes: tuple[tuple[str, str], ...] = ()
    """Replacements made in names and keys, in order."""

    def __post_init__(self) -> None:
        check("section", self.section, allows="calls call")
        check("call", self.call, allows="name id number body")
        check("id", self.id, "name", "index")

    @property
    def bodies(self) -> tuple[Body, ...]:
        return self.body if isinstance(self.body, tuple) else (self.body,)


@dataclass(frozen=True, kw_only=True)
class Format:
    """How one family of models writes an assistant turn."""

    name: str

    aliases: tuple[str, ...] = ()
    """The engines' names for its tool parser."""

    models: tuple[str, ...] = ()
    """Ids of models that write it."""

    controls: tuple[str, ...] = ()
    """Pieces of markup that are single tokens. In ids, the same text in other tokens is data."""

    turn: str = ""
    """What opens an assistant turn in a prompt."""

    stops: tuple[str, ...] = ()
    """Tokens that end generation. At the end of the output they are framing."""

    reasoning: Templates = ()
    """What surrounds the reasoning's `$text`."""

    starts_in_reasoning: bool = False
    """Whether the model's default prompt opens the reasoning."""

    content: Templates = "$text"
    """What surrounds the answer's `$text`."""

    calls: Calls | tuple[Calls, ...] = ()

    end: str = ""
    """What the model writes last, before the stop token."""

    def __post_init__(self) -> None:
        check("reasoning", self.reasoning, "text")
        check("content", self.content, "text")

    def __hash__(self) -> int:
        return hash(self.name)  # looked up for every parser, so not the hash of every field

    def __repr__(self) -> str:
        return f"<Format {self.name}>"
