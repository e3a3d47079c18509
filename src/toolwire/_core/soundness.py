"""What the parts of a description must satisfy together, so that no derivation fails later."""

from typing import NamedTuple

from .bodies import Body, Elements, Envelope, Keywords, Params
from .errors import DescriptionError
from .template import HOLE, Templates, around, each, holes, is_marker


class CallParts(NamedTuple):
    """The parts of a `Calls` that depend on each other."""

    section: Templates
    call: Templates
    separator: str
    id: Templates
    bodies: tuple[Body, ...]
    is_marked: bool


def check_calls(calls: CallParts) -> None:
    """The rules that hold whatever the layout of the turn."""
    for section in each(calls.section) or ("",):
        _check_section(
            section, is_bare=not any(is_marker(around(c, "body")[0]) for c in each(calls.call))
        )
    if "body" not in holes((*each(calls.call), "")[0]):
        raise DescriptionError(f"call {calls.call!r} needs the hole $body")
    for call in each(calls.call):
        _check_call(calls, call)
    section = each(calls.section)[0]
    opener = around(section, "calls", "call")[0]
    if not calls.is_marked and not all(isinstance(b, Envelope | Keywords) for b in calls.bodies):
        raise DescriptionError(
            f"nothing tells the call {calls.call!r} from text: begin section or call with a marker"
        )
    if calls.separator.strip() and calls.is_marked and not (opener and "calls" in holes(section)):
        raise DescriptionError(
            f"separator {calls.separator!r} must be whitespace, unless section surrounds all $calls"
        )


def _check_section(section: str, *, is_bare: bool) -> None:
    found = holes(section)
    if sum(hole in ("calls", "call") for hole in found) != 1:
        raise DescriptionError(f"section {section!r} needs one hole $calls or $call")
    if "name" in found and "calls" in found:
        raise DescriptionError(f"section {section!r} can repeat the $name only of a single $call")
    opener, closer = (side.strip() for side in around(section, "calls", "call"))
    if holes(closer):
        raise DescriptionError(f"section {section!r} can have other holes only before its calls")
    if opener.endswith("[") and closer.startswith("]") and "calls" in found:
        opener, closer = opener[:-1], closer[1:]
        if is_bare and not opener and not closer:
            return
    is_marked = is_marker(opener) and (is_marker(closer) or not closer)
    if not is_marked and not HOLE.fullmatch(section):
        raise DescriptionError(
            f"section {section!r} must open with a marker, and close with one or with nothing; "
            "brackets alone will do only as [$calls], around calls that have no marker"
        )


def _check_call(calls: CallParts, call: str) -> None:
    head, closer = around(call, "body")
    if set(holes(closer)) - {"name"} or closer.rstrip().endswith(("$name", "${name}")):
        raise DescriptionError(
            f"after $body, call {call!r} can have only a marker, or $name in one"
        )
    if len(set(found := [hole for hole in holes(head) if hole != "any"])) < len(found):
        raise DescriptionError(f"call {call!r} can have each hole only once before $body")
    is_named = "name" in found or ("id" in found and bool(calls.id))
    for body in calls.bodies:
        if isinstance(body, Envelope) and (is_named or "id" in found):
            raise DescriptionError(
                f"call {call!r} cannot have $name or $id beside an Envelope: use Json() as body"
            )
        if isinstance(body, Envelope) and "body" not in holes(call):
            raise DescriptionError(f"call {call!r} needs the hole $body")
        if not is_named and not isinstance(body, Envelope):
            raise DescriptionError(
                f"call {call!r} does not name the tool: put $name before $body, or $id "
                "together with id=, or use Envelope() as body"
            )


def check_layout(regions: dict[str, Templates], styles: list[CallParts], messages: bool) -> None:
    """Each part of a turn must be known by how it begins, and have an end."""
    openers: dict[str, str] = {}
    for field, templates in regions.items():
        for template in each(templates):
            _check_region(field, template, is_message=messages)
            opener = around(template, "text")[0].strip()
            if field != "preamble" or openers.get(opener) != "content":
                _claim(openers, opener, field)
    for calls in styles:
        for section in each(calls.section):
            opener, closer = around(section, "calls", "call")
            for call in each(calls.call):
                start = opener.strip() or around(call, "body")[0].strip()
                _claim(openers, start if messages else HOLE.split(start)[0].strip(), "calls")
                if not messages:
                    _check_in_prose(calls, section, call, "call" in holes(section) and bool(closer))


def _check_region(field: str, template: str, *, is_message: bool) -> None:
    opener, closer = around(template, "text")
    needs_opener = is_message or field == "reasoning" or opener.strip()
    if needs_opener and (not is_marker(opener) or HOLE.match(opener.strip())):
        raise DescriptionError(f"{field} {template!r} must begin with a marker")
    if field == "content" and not is_message:
        closer = closer.strip()
    needs_closer = closer or (field == "reasoning" and not is_message)
    if needs_closer and (not is_marker(closer) or holes(closer)):
        rest = "" if field == "reasoning" and not is_message else ", or nothing,"
        raise DescriptionError(f"{field} {template!r} needs a marker{rest} after $text")
    if is_message and opener.strip() == closer.strip():
        raise DescriptionError(f"{field} {template!r} must close with another marker than it opens")


def _claim(openers: dict[str, str], opener: str, field: str) -> None:
    if opener and openers.setdefault(opener, field) != field:
        raise DescriptionError(
            f"{openers[opener]} and {field} both begin with {opener!r}: give each its own marker"
        )


def _check_in_prose(calls: CallParts, section: str, call: str, is_enclosed: bool) -> None:
    """Outside messages, calls stand among text, so only their own markers can delimit them."""
    opener = around(section, "calls", "call")[0].strip()
    head, closer = (side.strip() for side in around(call, "body"))
    if HOLE.match(opener):
        raise DescriptionError(f"section {section!r} must begin with a marker, not with a hole")
    if not opener and is_marker(head) and HOLE.match(head):
        raise DescriptionError(f"call {call!r} must begin with a marker, as section has none")
    has_raw_values = any(isinstance(body, Params | Elements) for body in calls.bodies)
    if has_raw_values and "body" in holes(call) and not (closer or is_enclosed):
        raise DescriptionError(f"call {call!r} needs a marker after $body, to end its arguments")
