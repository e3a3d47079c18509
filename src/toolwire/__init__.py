"""Turn the raw output of open-weight language models into reasoning, content and tool calls.

The names exported here are the public API. Every other module is private.
"""

from ._core.description import Format
from ._core.errors import TokenizerError, ToolError, ToolwireError, UnknownFormatError
from ._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    ContentDelta,
    Diagnostic,
    Event,
    ReasoningDelta,
    ToolCall,
    Turn,
)
from ._openai import ChunkStream
from ._parser import Parser, parse
from ._registry import get_format, list_formats
from ._tracker import ReasoningTracker

__all__ = [
    "ArgumentsDelta",
    "CallAborted",
    "CallEnd",
    "CallStart",
    "ChunkStream",
    "ContentDelta",
    "Diagnostic",
    "Event",
    "Format",
    "Parser",
    "ReasoningDelta",
    "ReasoningTracker",
    "TokenizerError",
    "ToolCall",
    "ToolError",
    "ToolwireError",
    "Turn",
    "UnknownFormatError",
    "get_format",
    "list_formats",
    "parse",
]
