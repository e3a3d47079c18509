"""The vocabulary in which a format is described.

A template is wire text with `$holes`. Whitespace in it is framing: always written, optional when
read. Where a field takes a tuple, all alternatives are read and the first is written. An
alternative that is only read may have the hole `$any`, for words in a header that mean nothing.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from .bodies import Body, Elements, Envelope, Json, Keywords, Params, Struct
from .errors import DescriptionError
from .template import Templates, around, check, check_type, each, holes, is_marker

__all__ = [
    "Body", "Calls", "Elements", "Envelope", "Format", "Json", "Keywords", "Messages", "Params",
    "Struct",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Calls:
    """One way of writing tool calls."""

    gap: str = ""
    """Whitespace between the content and the first call, written only if there is content."""

    section: Templates = "$calls"
    """What surrounds all `$calls`, or each `$call`, whose `$name` it may then repeat."""

    call: Templates = "$body"
    """One call: `$name` or `$id`, perhaps its `$number` from 1, and its `$body`."""

    separator: str = ""
    """What stands between two calls, or between their sections if each has its own."""

    body: Body | tuple[Body, ...]
    """How the arguments are written."""

    sorts_keys: bool | Literal["caseless"] = False
    """Whether keys are written in sorted order, at every depth. Jinja's `dictsort` is caseless."""

    id: Templates = ()
    """How `$id` spells `$name` and the call's `$index` from 0, if it holds the name."""

    id_length: int = 0
    """If ids must be just so many letters and digits, that number."""

    escapes: tuple[tuple[str, str], ...] = ()
    """Replacements made in names and keys, in order."""

    def __post_init__(self) -> None:
        check("section", self.section, allows="calls call name any")
        check("call", self.call, allows="name id number body any")
        check("id", self.id, "name", "index")
        check_type("gap", self.gap, str)
        check_type("separator", self.separator, str)
        for body in self.bodies or (None,):
            if not isinstance(body, Body):
                kinds = "Json(), Envelope(), Params(...), Elements(...), Keywords() or Struct(...)"
                raise DescriptionError(f"body must be {kinds}, not {body!r}")
        if self.gap.strip():
            raise DescriptionError(f"gap {self.gap!r} must be whitespace; put markup in section")
        for section in each(self.section) or ("",):
            if sum(hole in ("calls", "call") for hole in holes(section)) != 1:
                raise DescriptionError(f"section {section!r} needs one hole $calls or $call")
        if "body" not in holes((*each(self.call), "")[0]):
            raise DescriptionError(f"call {self.call!r} needs the hole $body")
        for call in each(self.call):
            self._check_name(call)

    def _check_name(self, call: str) -> None:
        head = holes(around(call, "body")[0])
        in_head = "name" in head or ("id" in head and bool(self.id))
        for body in self.bodies:
            if in_head and isinstance(body, Envelope):
                raise DescriptionError(f"call {call!r} has the name already: use Json() as body")
            if not in_head and not isinstance(body, Envelope):
                raise DescriptionError(
                    f"call {call!r} does not name the tool: put $name before $body, or $id "
                    "together with id=, or use Envelope() as body"
                )

    @property
    def bodies(self) -> tuple[Body, ...]:
        return each(self.body)

    def in_order(self, keys: Iterable[str]) -> list[str]:
        """An object's keys, as they are written."""
        if not self.sorts_keys:
            return list(keys)
        return sorted(keys, key=str.lower if self.sorts_keys == "caseless" else None)

    @property
    def is_marked(self) -> bool:
        """Whether a marker opens these calls. If none does, they count only before any content."""
        opener = around(each(self.section)[0], "calls", "call")[0]
        return is_marker(opener + around(each(self.call)[0], "body")[0])


@dataclass(frozen=True, kw_only=True)
class Messages:
    """A turn that is a series of messages, each of them reasoning, content or one call's section.

    The prompt ends inside the first header. A last closer that is a stop token is not written.
    """

    separator: Templates
    """What stands between two messages."""

    preamble: Templates = ()
    """What surrounds the content's `$text` if calls follow, where that differs."""

    ignored: Templates = ()
    """What surrounds the `$text` of a message that is for neither the user nor a tool.

    If its `$name` is a declared tool's, it is read as a call all the same.
    """

    def __post_init__(self) -> None:
        check("separator", self.separator)
        check("preamble", self.preamble, "text", "any")
        check("ignored", self.ignored, "text", "any name", is_written=False)
        if not all(map(is_marker, each(self.separator) or ("",))):
            raise DescriptionError(f"separator {self.separator!r} must be a marker")


@dataclass(frozen=True, kw_only=True, repr=False)
class Format:
    """How one family of models writes an assistant turn."""

    name: str

    aliases: tuple[str, ...] = ()
    """The engines' names for its parsers."""

    models: tuple[str, ...] = ()
    """Ids of models that write it."""

    controls: tuple[str, ...] = ()
    """Pieces of markup that are single tokens. In ids, the same text in other tokens is data."""

    turn: str = ""
    """What opens an assistant turn in a prompt."""

    stops: tuple[str, ...] = ()
    """Tokens that end generation. At the end of the output they are framing."""

    messages: Messages | None = None
    """Set if the turn is a series of messages. Otherwise it is reasoning, content, then calls."""

    reasoning: Templates = ()
    """What surrounds the reasoning's `$text`."""

    starts_in_reasoning: bool = False
    """Whether the model's default prompt opens the reasoning."""

    opened_by: Mapping[str, object] = field(default_factory=dict)
    """Chat-template options, each with the value or values that make the prompt open reasoning."""

    closed_by: Mapping[str, object] = field(default_factory=dict)
    """The same, for those that make the prompt close it."""

    calls_end_reasoning: bool = True
    """Whether a call inside the reasoning is a call, and ends it. Otherwise it is only text."""

    content: Templates = "$text"
    """What surrounds the answer's `$text`."""

    writes_empty_content: bool = False
    """Whether that is written even around no text."""

    writes_content_last: bool = False
    """Whether the content is written after the calls."""

    calls: Calls | tuple[Calls, ...] = ()
    """The first that can carry a turn is written: calls with no marker cannot follow content."""

    end: str = ""
    """What the model writes last, before the stop token."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise DescriptionError(f"name {self.name!r} must be lower-case letters, digits and _")
        for name in ("aliases", "models", "controls", "stops"):
            texts = getattr(self, name)
            if type(texts) is not tuple or not all(type(t) is str and t.strip() for t in texts):
                raise DescriptionError(
                    f'{name} must be a tuple of strings, such as ("a",), not {texts!r}'
                )
        check("reasoning", self.reasoning, "text", "any")
        check("content", self.content or "", "text", "any")
        check("end", self.end, single=True)
        check_type("turn", self.turn, str)
        check_type("opened_by", self.opened_by, Mapping)
        check_type("closed_by", self.closed_by, Mapping)
        for calls in each(self.calls):
            check_type("calls", calls, Calls)
        if self.messages is not None:
            check_type("messages", self.messages, Messages)
        for template in each(self.reasoning):
            if self.messages is None and not is_marker(around(template, "text")[1]):
                raise DescriptionError(f"reasoning {template!r} needs a marker after $text")
        if not self.reasoning and (self.starts_in_reasoning or self.opened_by):
            raise DescriptionError("a prompt can open reasoning only if reasoning= describes it")

    def __hash__(self) -> int:
        return hash(self.name)  # looked up for every parser, so not the hash of every field

    def __repr__(self) -> str:
        return f"<Format {self.name}>"
