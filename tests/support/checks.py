"""Ways to run the parser that check the rules on the way."""

import json
from dataclasses import astuple
from itertools import groupby, pairwise

import toolwire
from tests.support.extent import by_extent, some
from toolwire import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    ContentDelta,
    Diagnostic,
    ReasoningDelta,
)
from toolwire._core.markers import markers_of

_MAY_BE_A_PLACE = (
    "missing_",
    "unclosed_reasoning",
    "loose_json",
    "type_mismatch",
    "empty_value",
    "misspelt_marker",  # where a character is missing beside a name or key
)


def tool(name, /, **properties):
    """A tool whose properties are given as schemas or as type names."""
    schemas = {k: v if isinstance(v, dict) else {"type": v} for k, v in properties.items()}
    return tool_with(name, {"type": "object", "properties": schemas})


def tool_with(name, parameters):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def schema_of(value):
    """The schema that asks for just this shape, with its keys in this order."""
    if isinstance(value, dict):
        properties = {key: schema_of(member) for key, member in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        items = {"prefixItems": [schema_of(item) for item in value]} if value else {}
        return {"type": "array", **items}
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
    return {"type": kinds[type(value)]}


def strict_loads(text):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(text, parse_constant=refuse)


def calls(turn):
    return [(call.name, strict_loads(call.arguments)) for call in turn.tool_calls]


def codes(turn):
    return [diagnostic.code for diagnostic in turn.diagnostics]


def same_json(left, right):
    """Equality that tells 1 from 1.0 and from true."""
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def essence(turn):
    """A turn without its generated ids."""
    named = [(call.name, call.arguments) for call in turn.tool_calls]
    diagnostics = [astuple(diagnostic) for diagnostic in turn.diagnostics]
    return turn.reasoning, turn.content, named, turn.finish_reason, diagnostics


def split(text, cuts):
    return [text[a:b] for a, b in pairwise([0, *sorted(cuts), len(text)])]


def text_of(events, kind):
    return "".join(event.text for event in events if isinstance(event, kind))


def stream(deltas, format, finish_reason="stop", **options):
    """The turn and the events, having checked that the events add up to the turn."""
    parser = toolwire.Parser(format, **options)
    events = [event for delta in deltas for event in parser.feed(delta)]
    events += parser.finish(finish_reason)
    check_events(events, parser.turn, options.get("stream_arguments", True))
    return parser.turn, events


def check_events(events, turn, may_abort):
    assert text_of(events, ReasoningDelta) == (turn.reasoning or "")
    assert text_of(events, ContentDelta) == (turn.content or "")
    assert [event for event in events if isinstance(event, Diagnostic)] == turn.diagnostics
    assert all(event.text for event in events if hasattr(event, "text"))
    started, current, arguments, ended = 0, None, [], []
    for event in events:
        if isinstance(event, CallStart):
            assert current is None
            assert event.index == started
            started, current, arguments = started + 1, event, []
        elif isinstance(event, ArgumentsDelta):
            assert event.index == current.index
            arguments.append(event.text)
        elif isinstance(event, CallEnd | CallAborted):
            assert event.index == current.index
            if isinstance(event, CallEnd):
                ended.append((current.id, current.name, "".join(arguments)))
            else:
                assert may_abort
                assert not is_json("".join(arguments))
            current = None
    assert current is None
    for (id, name, text), call in zip(ended, turn.tool_calls, strict=True):
        assert (id, name) == (call.id, call.name)
        assert isinstance(json.loads(call.arguments, parse_int=str), dict)
        if text != call.arguments:
            assert "repeated_key" in codes(turn)
            assert same_json(strict_loads(text), strict_loads(call.arguments))


def is_json(text):
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def answer_in_reasoning(text, format, turn):
    """The reasoning, if the answer's closer ended it and it is also the content. Else nothing.

    This is the only text that a turn holds twice. Its spans are those of the reasoning.
    """
    thoughts = [span for span in turn.spans if span.role == "reasoning"]
    is_twice = thoughts and turn.content and turn.content.startswith(turn.reasoning)
    if not is_twice or "unclosed_reasoning" not in codes(turn):
        return ""
    end = thoughts[-1].end
    for found in turn.diagnostics:
        if found.code == "stray_marker" and found.start == end:
            end = found.end
    format = toolwire.get_format(format)
    answers = [sides.stripped() for sides in markers_of(format).content]
    # An answer that has only an opener of its own is closed by the end of the turn.
    closers = [closer or (opener and format.end.strip()) for opener, closer in answers]
    return turn.reasoning if text[end:].lstrip().startswith(tuple(filter(None, closers))) else ""


def check_spans(text, format, turn):
    """The spans tile the text, and hold the prose and the calls of the turn."""
    edges = [0, *[span.end for span in turn.spans]]
    assert [(span.start, span.end) for span in turn.spans] == [*pairwise(edges)]
    assert (edges[-1], edges) == (len(text), sorted(set(edges)))
    assert "".join(texts(text, turn, "reasoning")) == (turn.reasoning or "")
    content = answer_in_reasoning(text, format, turn) + "".join(texts(text, turn, "content"))
    assert content == (turn.content or "")
    runs = [call for call, _ in groupby(span.call for span in turn.spans) if call is not None]
    assert runs == [*range(len(turn.tool_calls))], text
    for index, call in enumerate(turn.tool_calls):
        keys, values = ("".join(texts(text, turn, role, index)) for role in ("key", "value"))
        for key, value in json.loads(call.arguments, parse_int=lambda _: None).items():
            assert key in keys + values or key not in text, (text, key)
            if isinstance(value, str) and value[:1].isalnum() and value in text:
                assert value in values, (text, value)


def texts(text, turn, role, call=None):
    return [text[s.start : s.end] for s in turn.spans if (s.role, s.call) == (role, call)]


def check_diagnostics(text, turn):
    """Each points at the text that its code is about."""
    prose = f"{turn.reasoning} {turn.content}"
    for found in turn.diagnostics:
        assert 0 <= found.start <= found.end <= len(text)
        about = text[found.start : found.end]
        assert about or found.code.startswith(_MAY_BE_A_PLACE), found
        assert found.end == len(text) or not found.code.startswith("truncated"), found
        assert about in prose or found.code not in ("quoted_call", "unmarked_call"), found


def parse(text, format, **options):
    """`toolwire.parse`, having checked that any split of the text gives the same turn."""
    turn = toolwire.parse(text, format, **options)
    check_diagnostics(text, turn)
    splits = [split(text, range(3, len(text), 7)), list(text)]
    splits += by_extent(quick=[], full=[[text]])
    if len(text) < 3000:
        splits += [split(text, [cut]) for cut in some(range(1, len(text)), 4, seed=len(text))]
    for deltas in splits:
        assert essence(stream(deltas, format, **options)[0]) == essence(turn), deltas
    held_back, _ = stream(list(text), format, stream_arguments=False, spans=True, **options)
    at_once, _ = stream([text], format, spans=True, **options)
    assert essence(held_back) == essence(at_once) == essence(turn)
    assert held_back.spans == at_once.spans
    check_spans(text, format, at_once)
    return turn
