"""The rules that hold for any text, as one check. The fuzzer runs it, and so do its findings."""

import json
import re

import toolwire
from tests.support.checks import answer_in_reasoning, codes, essence, split, stream, tool, tool_with
from tests.support.parsing.refusals import in_plain_words, loses_a_type, reason_to_refuse
from tests.support.samples import TOOLS

_NODE = {"$ref": "#/$defs/node"}
LOOSE_TOOLS = [
    tool("find", q={"type": ["string", "null"]}, n={"enum": [2, "2", True, 1.5]}, a="array"),
    tool_with(
        "save",
        {
            "additionalProperties": _NODE,
            "$defs": {
                "node": {"anyOf": [{"type": "number"}, {"items": _NODE}, {"$ref": "#"}]},
            },
        },
    ),
]
TOOL_SETS = (TOOLS, None, LOOSE_TOOLS, [])


def exact(arguments):
    """Strict JSON as a value, with numbers as they are spelled."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), "a key is repeated"
        return dict(pairs)

    def number(digits):
        return (digits,)

    return json.loads(
        arguments,
        parse_constant=refuse,
        parse_int=number,
        parse_float=number,
        object_pairs_hook=unique,
    )


def exact_calls(turn):
    return [(call.name, exact(call.arguments)) for call in turn.tool_calls]


def check(text, format, *, cut=0, step=1, stream_arguments=True, **options):
    """`cut` and `step` say how the text is split. The options are those of `toolwire.parse`."""
    turn = toolwire.parse(text, format, **options)
    is_cut = options.get("finish_reason") == "length"
    reason = "length" if is_cut else "tool_calls" if turn.tool_calls else "stop"
    assert turn.finish_reason == reason, "wrong finish reason"
    assert all(0 <= d.start <= d.end <= len(text) for d in turn.diagnostics), "a span is outside"
    assert is_cut or not any(c.startswith("truncated") for c in codes(turn)), "nothing was cut"
    assert all(name and type(members) is dict for name, members in exact_calls(turn))
    if (surplus := len(turn.reasoning or "") + len(turn.content or "") - len(text)) > 0:
        twice = answer_in_reasoning(text, format, stream([text], format, spans=True, **options)[0])
        assert surplus <= len(twice), "text was made up"

    for deltas in (split(text, [cut]), split(text, range(step, len(text), step))):
        streamed, _ = stream(deltas, format, stream_arguments=stream_arguments, **options)
        assert essence(streamed) == essence(turn), "the split changes the turn"

    check_cut(text, cut, turn, format, options)
    check_round_trip(turn, format, options.get("tools"), options.get("in_reasoning"))
    return turn


REFUSALS = ("malformed_call", "truncated_call")


def check_cut(text, cut, turn, format, options):
    """The text up to `cut` gives no call that the whole text does not give."""
    early = toolwire.parse(text[:cut], format, **options | {"finish_reason": "length"})
    early_calls = exact_calls(early)
    # A call that needs no closer is whole at its last bracket, though later text may disown it.
    call_end = len(text[:cut].rstrip().removesuffix(",").rstrip())
    goes_on = re.match(r'\s*(\}\s*)*,\s*("|$)', text[call_end:])
    is_refused = any(
        d.code == "malformed_call" and d.start < call_end <= d.end and cut < len(text)
        for d in turn.diagnostics
    )
    is_disowned = text.endswith(("}", ")"), 0, call_end) and (goes_on or is_refused)
    kept = early_calls[:-1] if is_disowned else early_calls
    if kept == exact_calls(turn)[: len(kept)]:
        return
    # A stray quote further on can put calls in doubt. They were whole, as written, before the cut.
    is_doubted = any(d.code in REFUSALS and d.start < cut < d.end for d in turn.diagnostics)
    assert is_doubted, "a cut call was completed"
    as_written = options | {"finish_reason": "length", "recovery": "none"}
    shorter = (text[: bracket.end()] for bracket in re.finditer("[}),>]", text[:cut]))
    assert any(
        exact_calls(toolwire.parse(start, format, **as_written)) == kept for start in shorter
    ), "a cut call was completed"


def check_round_trip(turn, format, tools, in_reasoning):
    """The turn is read back as it was, or has a reason not to render. In plain words it must."""
    format = toolwire.get_format(format)
    # With no tools `render` assumes a schema that fits, which the text is not read back with here.
    if tools is not None or not loses_a_type(turn, format, tools):
        try:
            _read_back(turn, format, tools=tools, in_reasoning=in_reasoning)
            return
        except toolwire.RenderError as error:
            if reason_to_refuse(turn, format, tools) is None:
                raise AssertionError(f"refused for no reason: {error}") from None
    plain, tools = in_plain_words(turn, format)
    _read_back(plain, format, tools=tools, in_reasoning=in_reasoning)


def _read_back(turn, format, **options):
    again = toolwire.parse(toolwire.render(turn, format, **options), format, **options)
    content = None if turn.tool_calls and (turn.content or "").isspace() else turn.content
    assert (again.reasoning, again.content) == (turn.reasoning, content), "render changes text"
    assert exact_calls(again) == exact_calls(turn), "render changes calls"
