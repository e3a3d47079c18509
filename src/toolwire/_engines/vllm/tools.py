"""vLLM's tool parser."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

from vllm import envs, tool_parsers
from vllm.entrypoints.generate.base.protocol import (
    DeltaFunctionCall,
    DeltaMessage,
    DeltaToolCall,
    ExtractedToolCallInformation,
    FunctionCall,
    ToolCall,
)
from vllm.logger import init_logger
from vllm.sampling_params import StructuredOutputsParams
from vllm.tool_parsers.structural_tag_registry import resolve_tool_strictness
from vllm.tool_parsers.tool_strict_level import ToolStrictLevel
from vllm.tool_parsers.utils import get_function_tools
from xgrammar import StructuralTag

from ..._core.description import Format, without_tools
from ..._core.errors import GrammarError
from ..._core.events import ArgumentsDelta, ContentDelta
from ..._core.request import read_choice
from ..._core.tools import read_tools
from ..._parsing import Start
from ..._protocols.stream import KeepAlive
from ..extractors import CallDelta, CallExtractor, Segment, joined, read_calls
from ..grammars import Tag, calls_tag
from ..models import variant_for

log = init_logger("vllm.toolwire").warning

GRAMMAR_START = "_toolwire_grammar_start"
"""Of the two parsers only one sees the prompt. On the request it notes where grammars begin."""


class ContentIds(list[int]):
    """The ids that vLLM passes from the reasoning parser to the tool parser, and the turn so far.

    From here on vLLM streams to the tool parser alone. Reading the turn from its start lets that
    go on as the one-pass parser does, even if more reasoning follows.
    """

    start: Start
    text: str
    delta_ids: Sequence[int]
    """As generated. For a slow client vLLM joins deltas, so these may hold the stop token."""
    sent: int
    """Characters of reasoning in earlier deltas. Of this one's, vLLM keeps the tool parser's."""


_NO_DELTA, _new, _set = vars(DeltaMessage()), object.__new__, object.__setattr__


def text_message(field: str, text: str) -> Any:
    """`DeltaMessage(field=text)`, without its validation, which costs more than parsing does."""
    message = _new(DeltaMessage)
    _set(message, "__dict__", {**_NO_DELTA, "tool_calls": [], field: text})
    _set(message, "__pydantic_fields_set__", {field})
    _set(message, "__pydantic_extra__", {})
    _set(message, "__pydantic_private__", None)
    return message


def keep_markers(request: Any) -> Any:
    request.skip_special_tokens = False
    if hasattr(request, "spaces_between_special_tokens"):  # a Responses request has no such field
        request.spaces_between_special_tokens = False
    return request


def constrain(request: Any, tag: Tag) -> None:
    """Put a structural tag in place of whatever constraint the request has."""
    text = json.dumps({"type": "structural_tag", "format": tag})
    request.structured_outputs = StructuredOutputsParams(structural_tag=text)
    setattr(request, "response_format" if hasattr(request, "messages") else "text", None)


def tools_of(request: Any) -> list[Any]:
    """The tools under the names that the model is shown."""
    tools: list[Any] = get_function_tools(getattr(request, "tools", None) or ())
    return tools


class ToolParser(tool_parsers.ToolParser):
    format: ClassVar[Format]

    engine_based_streaming = True

    def __init_subclass__(cls) -> None:
        if cls.format.calls:  # else vLLM forces a call in its own JSON
            cls.structural_tag_model = f"toolwire_{cls.format.name}"
            cls.supports_required_and_named = False

    def __init__(self, tokenizer: Any, tools: Any = None) -> None:
        super().__init__(tokenizer, tools)
        self._format = variant_for(self.format, tokenizer)
        self._extractor: CallExtractor | None = None
        self._hides_calls = self._has_own_stops = False
        self._last_ids: Sequence[int] = ()
        self._keep_alive = KeepAlive()

    def adjust_request(self, request: Any) -> Any:
        tools = tools_of(request)
        choice = read_choice(request.tool_choice, read_tools(tools))  # so that faults show now
        if self._format.calls and getattr(request.tool_choice, "type", "") == "allowed_tools":
            # vLLM gives this choice no grammar, and reads no calls under it.
            if request.extract_structured_outputs() is not None:
                raise GrammarError("allowed_tools cannot be combined with a structured answer")
            constrain(request, self._tag(request, tools))
            request.tool_choice = choice.mode
        return super().adjust_request(keep_markers(request))

    def get_structural_tag(
        self, request: Any, *, reasoning: bool = False, strict_level: Any = ToolStrictLevel.AUTO
    ) -> Any:
        tools, choice = tools_of(request), request.tool_choice or "auto"
        if not self._format.calls or choice == "none":
            return None
        if not envs.VLLM_ENFORCE_STRICT_TOOL_CALLING:
            if resolve_tool_strictness(tools, choice, ToolStrictLevel.AUTO):
                raise GrammarError(
                    "this server cannot force a call or hold a strict tool to its schema: "
                    "it was started with VLLM_ENFORCE_STRICT_TOOL_CALLING=0"
                )
        elif tools := resolve_tool_strictness(tools, choice, strict_level):
            return StructuralTag.model_validate({"format": self._tag(request, tools, reasoning)})
        return None

    def _tag(self, request: Any, tools: list[Any], with_reasoning: bool = False) -> Tag:
        start = getattr(request, GRAMMAR_START, None if with_reasoning else Start.CLOSED)
        if start is Start.OPEN:
            request._grammar_from_parser = True
        parallel = request.parallel_tool_calls is not False
        return calls_tag(self._format, tools, start, log, request.tool_choice, parallel)

    def extract_tool_calls(self, model_output: str, request: Any) -> Any:
        turn = read_calls(*self._reading(request), log, model_output)
        calls = [
            ToolCall(id=call.id, function=FunctionCall(name=call.name, arguments=call.arguments))
            for call in turn.tool_calls
        ]
        return ExtractedToolCallInformation(
            tools_called=bool(calls), tool_calls=calls, content=turn.content
        )

    def extract_tool_calls_streaming(
        self,
        previous_text: str,
        current_text: str,
        delta_text: str,
        previous_token_ids: Sequence[int],
        current_token_ids: Sequence[int],
        delta_token_ids: Sequence[int],
        request: Any,
    ) -> Any:
        self._last_ids = delta_token_ids
        if self._extractor is None:
            return self._first_message(request, delta_text, delta_token_ids)
        events = self._extractor.feed(delta_text)
        if not events:  # vLLM's chat route sends an empty delta, and its other routes drop it
            return DeltaMessage() if self._keep_alive.is_due() else None
        self._keep_alive.silent_since = None
        if len(events) == 1:  # nearly every token
            event = events[0]
            if type(event) is ArgumentsDelta and not self._hides_calls:
                call = {"index": event.index, "function": {"arguments": event.text}}
                return DeltaMessage(tool_calls=[call])
            if type(event) is ContentDelta:
                return text_message("content", event.text)
        return self._message(self._extractor.gather(events))

    def _first_message(self, request: Any, delta_text: str, delta_token_ids: Sequence[int]) -> Any:
        self._hides_calls = getattr(request, "tool_choice", None) == "none"
        self._has_own_stops = any(getattr(request, key, None) for key in ("stop", "stop_token_ids"))
        if not isinstance(delta_token_ids, ContentIds):
            self._extractor = CallExtractor(*self._reading(request), log)
            return self._message(self._extractor.read(delta_text))
        self._extractor = CallExtractor(*self._reading(request), log, delta_token_ids.start)
        self._last_ids = delta_token_ids.delta_ids
        segment = joined(self._extractor.read(delta_token_ids.text))
        segment.reasoning = segment.reasoning[delta_token_ids.sent :]
        return self._message([segment])

    def finish_streaming(self) -> Any:
        if self._extractor is None:
            return None
        last, tokenizer = list(self._last_ids[-1:]), self.model_tokenizer
        is_stop = last == [tokenizer.eos_token_id] or tokenizer.decode(last) in self._format.stops
        return self._message(self._extractor.end(has_stopped=is_stop or self._has_own_stops))

    def _reading(self, request: Any) -> tuple[Format, Any]:
        tools = tools_of(request) or self.tools
        return self._format if tools else without_tools(self._format), tools

    def _message(self, segments: list[Segment]) -> Any:
        if not segments:
            return None
        segment = joined(segments)
        fields: dict[str, Any] = {}
        if segment.reasoning:
            fields["reasoning"] = segment.reasoning
        if segment.content:
            fields["content"] = segment.content
        if segment.calls and not self._hides_calls:
            fields["tool_calls"] = [_call_delta(piece) for piece in segment.calls]
        return DeltaMessage(**fields) if fields else None


def _call_delta(piece: CallDelta) -> Any:
    if piece.name is None:
        return DeltaToolCall(
            index=piece.index, function=DeltaFunctionCall(arguments=piece.arguments)
        )
    function = DeltaFunctionCall(name=piece.name, arguments=piece.arguments)
    return DeltaToolCall(index=piece.index, id=piece.id, type="function", function=function)
