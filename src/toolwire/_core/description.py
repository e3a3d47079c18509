"""The vocabulary in which a format is described. `Format` says how its templates are written."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Literal

from .bodies import Body, Elements, Envelope, Json, Keywords, Params, Struct
from .errors import DescriptionError
from .limits import MAX_HEADER
from .soundness import CallParts, check_calls, check_layout
from .template import Templates, are_texts, around, check, check_type, each, is_marker

__all__ = [
    "Body", "Calls", "Elements", "Envelope", "Format", "Json", "Keywords", "Messages", "Params",
    "Struct",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Calls:
    """One way of writing tool calls.

    Calls that no marker opens count only before any content, and need an `Envelope` or `Keywords`
    body.
    """

    gap: str = ""
    """Whitespace between the content and the first call, written only if there is content."""

    section: Templates = "$calls"
    """What surrounds all `$calls`, or each `$call`, whose `$name` it may then repeat.

    `[$calls]` inside it is a list.
    """

    call: Templates = "$body"
    """One call: `$name` or `$id`, perhaps its `$number` from 1, and its `$body`."""

    separator: str = ""
    """What stands between two calls, or between their sections if each has its own."""

    body: Body | tuple[Body, ...]
    """How the arguments are written: `Json`, `Envelope`, `Params`, `Elements`, `Keywords` or
    `Struct`."""

    sorts_keys: bool | Literal["caseless"] = False
    """Whether keys are written in sorted order, at every depth. Jinja's `dictsort` is caseless."""

    id: Templates = ()
    """How `$id` spells `$name` and the call's `$index` from 0, if it holds the name."""

    id_length: int = 0
    """If ids must be just so many letters and digits, that number."""

    escapes: tuple[tuple[str, str], ...] = ()
    """Replacements made in names and keys, in order, such as `(("&", "&amp;"),)`."""

    def __post_init__(self) -> None:
        check("section", self.section, allows="calls call name any")
        check("call", self.call, allows="name id number body any", repeats="name")
        check("id", self.id, "name", "index")
        check_type("gap", self.gap, str)
        check("separator", self.separator, single=True)
        for body in self.bodies or (None,):
            if not isinstance(body, Body):
                kinds = "Json(), Envelope(), Params(...), Elements(...), Keywords() or Struct(...)"
                raise DescriptionError(f"body must be {kinds}, not {body!r}")
        if self.gap.strip():
            raise DescriptionError(f"gap {self.gap!r} must be whitespace; put markup in section")
        if self.sorts_keys not in (False, True, "caseless"):
            raise DescriptionError(
                f'sorts_keys must be True, False or "caseless", not {self.sorts_keys!r}'
            )
        if type(self.id_length) is not int or not 0 <= self.id_length <= MAX_HEADER:
            raise DescriptionError(
                f"id_length must be a whole number from 0 to {MAX_HEADER}, not {self.id_length!r}"
            )
        if type(self.escapes) is not tuple or not all(
            are_texts(pair) and len(pair) == 2 for pair in self.escapes
        ):
            raise DescriptionError(
                f'escapes must be pairs of strings, such as (("&", "&amp;"),), not {self.escapes!r}'
            )
        check_calls(self._parts())

    def _parts(self) -> CallParts:
        return CallParts(
            self.section, self.call, self.separator, self.id, self.bodies, self.is_marked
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
        opener = around((*each(self.section), "")[0], "calls", "call")[0]
        return is_marker(opener + around((*each(self.call), "")[0], "body")[0])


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
    """How one family of models writes an assistant turn.

    Its fields hold templates: the model's own text, with `$holes` for the parts that vary. Write
    `${text}` where a letter follows the hole. Whitespace in a template is always written, optional
    when read, and never part of a value. A marker is text that is more than whitespace, brackets
    and commas.

    Where a field takes a tuple of templates, all are read and the first is written. One that is
    only read may have the hole `$any`, for words in a header that mean nothing.

    Raises:
        DescriptionError: A field is wrong, or the fields do not fit together.
    """

    name: str
    """Lower-case letters, digits and `_`."""

    aliases: tuple[str, ...] = ()
    """The engines' names for its parsers."""

    models: tuple[str, ...] = ()
    """Ids of models that write it. `get_format` also finds their other spellings."""

    controls: tuple[str, ...] = ()
    """Pieces of markup that are single tokens. In ids, the same text in other tokens is data."""

    turn: str = ""
    """What opens an assistant turn in a prompt."""

    result_ends: tuple[str, ...] = ()
    """What ends a tool's result in a prompt, if the model goes on from there with no new `turn`."""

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

    prompt_trims_opener: bool = False
    """Whether a prompt that opens the reasoning leaves the whitespace after that to the model."""

    calls_end_reasoning: bool = True
    """Whether a call inside the reasoning is a call, and ends it. Otherwise it is only text."""

    content: Templates = "$text"
    """What surrounds the answer's `$text`. Mere whitespace after it is not written before calls."""

    writes_empty_content: bool = False
    """Whether that is written even around no text."""

    writes_content_last: bool = False
    """Whether the content is written after the calls."""

    calls: Calls | tuple[Calls, ...] = ()
    """The first that can carry a turn is written: calls with no marker cannot follow content."""

    end: str = ""
    """What the model writes last, before the stop token: a marker, or whitespace."""

    sibling_markers: tuple[str, ...] = ()
    """Markers of a related format that the model sometimes writes.

    They are removed, and one right before a call opens it.
    """

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise DescriptionError(f"name {self.name!r} must be lower-case letters, digits and _")
        for name in ("aliases", "models", "controls", "result_ends", "stops", "sibling_markers"):
            texts = getattr(self, name)
            if not are_texts(texts) or any(text.isspace() for text in texts):
                raise DescriptionError(
                    f'{name} must be a tuple of strings, such as ("a",), not {texts!r}'
                )
        check("reasoning", self.reasoning, "text", "any")
        check("content", self.content or "", "text", "any")
        check("end", self.end, single=True)
        check_type("turn", self.turn, str)
        for name in ("opened_by", "closed_by"):
            options = getattr(self, name)
            if not isinstance(options, Mapping) or not are_texts(tuple(options)):
                raise DescriptionError(
                    f'{name} must be a dict such as {{"thinking": True}}, not {options!r}'
                )
        for flag in fields(self):
            if flag.type is bool:
                check_type(flag.name, getattr(self, flag.name), bool)
        for calls in each(self.calls):
            check_type("calls", calls, Calls)
        if self.messages is not None:
            check_type("messages", self.messages, Messages)
        if self.end and not (is_marker(self.end) or (self.end.isspace() and not self.messages)):
            raise DescriptionError(f"end {self.end!r} must be a marker, or be left out")
        regions = {"reasoning": self.reasoning, "content": self.content}
        if self.messages is not None:
            regions |= {"preamble": self.messages.preamble, "ignored": self.messages.ignored}
        check_layout(regions, [calls._parts() for calls in each(self.calls)], bool(self.messages))
        if not self.reasoning and (self.starts_in_reasoning or self.opened_by):
            raise DescriptionError("a prompt can open reasoning only if reasoning= describes it")

    def __hash__(self) -> int:
        return hash(self.name)  # looked up for every parser, so not the hash of every field

    def __repr__(self) -> str:
        return f"<Format {self.name}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class WithoutTools(Format):
    """A format as it is read for a request that has no tools."""

    with_tools: Format

    __hash__ = Format.__hash__


@lru_cache(maxsize=256)
def without_tools(format: Format) -> Format:
    """With no tools nothing is a call, so its markup is text, unless it is a message of its own."""
    if format.messages or not format.calls:
        return format
    closers = [
        around(text, "calls", "call")[1] for s in each(format.calls) for text in each(s.section)
    ]
    stops = tuple(stop for stop in format.stops if not any(stop in text for text in closers))
    plain = replace(format, calls=(), sibling_markers=(), stops=stops)
    return WithoutTools(**vars(plain), with_tools=format)
