"""Turn the raw output of open-weight language models into reasoning, content and tool calls.

The names exported here are the public API. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core.description import Format
from ._core.errors import (
    DescriptionError,
    GrammarError,
    RenderError,
    TokenizerError,
    ToolError,
    ToolwireError,
    UnknownFormatError,
)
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

# Loaded on first use, so that a program that only parses starts quickly.
_LAZY = {
    "Grammar": "._build_grammar",
    "build_grammar": "._build_grammar",
    "render": "._render",
}

if TYPE_CHECKING:
    from ._build_grammar import Grammar, build_grammar
    from ._render import render
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'toolwire' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
        return value


__all__ = [
    "ArgumentsDelta",
    "CallAborted",
    "CallEnd",
    "CallStart",
    "ChunkStream",
    "ContentDelta",
    "DescriptionError",
    "Diagnostic",
    "Event",
    "Format",
    "Grammar",
    "GrammarError",
    "Parser",
    "ReasoningDelta",
    "ReasoningTracker",
    "RenderError",
    "TokenizerError",
    "ToolCall",
    "ToolError",
    "ToolwireError",
    "Turn",
    "UnknownFormatError",
    "build_grammar",
    "get_format",
    "list_formats",
    "parse",
    "render",
]
