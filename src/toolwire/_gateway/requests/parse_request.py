"""`POST /v1/parse`: the parser, for callers in other languages."""

from collections import Counter
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field

from ..._core.description import Format
from ..._core.errors import ToolError, UnknownFormatError
from ..._core.events import Code, as_result
from ..._parsing import Recovery, parse
from ..errors import invalid
from ..json_bytes import dump
from .fields import MAX_TOOLS, Fields, read_body


class _ParseRequest(Fields):
    model_config = ConfigDict(extra="forbid")

    text: str
    format: str | None = None
    tools: list[Any] | None = Field(default=None, max_length=MAX_TOOLS)
    prompt: str | None = None
    in_reasoning: bool | None = None
    finish_reason: Literal["stop", "length", "tool_calls"] = "stop"
    recovery: Recovery | None = None


class Parsed(NamedTuple):
    json: bytes
    """The same object that `toolwire parse` prints."""
    calls: int
    diagnostics: Counter[Code]


def answer_parse(
    body: bytes, format: Format | None, recovery: Recovery, reasoning_field: str
) -> Parsed:
    request, was_mended = read_body(_ParseRequest, body)
    if was_mended:  # the text would not be the caller's any more
        raise invalid("body", "not valid JSON in UTF-8: it holds half of a surrogate pair")
    if format is None and request.format is None:
        raise invalid("format", "field required, since the gateway has no --format")
    try:
        turn = parse(
            **{"format": format, "recovery": recovery, **request.model_dump(exclude_none=True)}
        )
    except UnknownFormatError as error:
        raise invalid("format", str(error)[:500]) from None
    except ToolError as error:
        raise invalid("tools", str(error)) from None
    codes = Counter(diagnostic.code for diagnostic in turn.diagnostics)
    return Parsed(dump(as_result(turn, reasoning_field)), len(turn.tool_calls), codes)
