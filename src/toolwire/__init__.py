"""Turn the raw output of open-weight language models into reasoning, content and tool calls.

The names exported here are the public API. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core.bodies import Elements, Envelope, Json, Keywords, Params, Struct
from ._core.description import Calls, Format, Messages
from ._core.errors import (
    DescriptionError,
    GrammarError,
    LearnError,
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
    Span,
    ToolCall,
    Turn,
)
from ._formats.registry import get_format, list_formats, register_format
from ._parsing import Parser, ReasoningTracker, parse
from ._protocols.chat import ChunkStream

__version__ = "0.2.0"

# Loaded on first use, so that a program that only parses starts quickly.
_LAZY = {
    "Grammar": "._grammar.build",
    "build_grammar": "._grammar.build",
    "Unenforced": "._grammar.nodes",
    "render": "._rendering.render",
    "response_template": "._templates.response_template",
    "Detection": "._detection",
    "detect_format": "._detection",
    "learn_format": "._learning.api",
    "ChatTokenizer": "._encoding.chat",
    "MessagesStream": "._protocols.messages",
    "ResponsesStream": "._protocols.responses",
}

if TYPE_CHECKING:
    from ._detection import Detection, detect_format
    from ._encoding.chat import ChatTokenizer
    from ._grammar.build import Grammar, build_grammar
    from ._grammar.nodes import Unenforced
    from ._learning.api import learn_format
    from ._protocols.messages import MessagesStream
    from ._protocols.responses import ResponsesStream
    from ._rendering.render import render
    from ._templates.response_template import response_template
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
    "Calls",
    "ChatTokenizer",
    "ChunkStream",
    "ContentDelta",
    "DescriptionError",
    "Detection",
    "Diagnostic",
    "Elements",
    "Envelope",
    "Event",
    "Format",
    "Grammar",
    "GrammarError",
    "Json",
    "Keywords",
    "LearnError",
    "Messages",
    "MessagesStream",
    "Params",
    "Parser",
    "ReasoningDelta",
    "ReasoningTracker",
    "RenderError",
    "ResponsesStream",
    "Span",
    "Struct",
    "TokenizerError",
    "ToolCall",
    "ToolError",
    "ToolwireError",
    "Turn",
    "Unenforced",
    "UnknownFormatError",
    "build_grammar",
    "detect_format",
    "get_format",
    "learn_format",
    "list_formats",
    "parse",
    "register_format",
    "render",
    "response_template",
]

# Values are pickled, and errors are raised, under a path that stays when the inside moves.
for _class in [globals().get(name) for name in __all__]:
    if isinstance(_class, type) and _class.__module__.startswith("toolwire._core."):
        _class.__module__ = __name__
