"""The entry points. They run in every process of an engine, whichever parser it uses.

So they never raise. If the engine's interface is not the one that the adapters were written for,
the names are still registered, and choosing one says so.
"""

import logging
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

from .._core.errors import ToolwireError
from .._registry import get_format, list_formats, variants_of

PREFIX = "toolwire_"

_FITS = {"vllm": "vLLM 0.35", "sglang": "SGLang 1.0", "trtllm": "TensorRT-LLM after 1.2"}
_MODULES = {"ToolParser": "tools", "ReasoningParser": "reasoning"}


def _names() -> list[str]:
    """Each format's name and aliases, in lower case as the engines look them up."""
    formats = [variant for format in list_formats() for variant in variants_of(format)]
    return sorted({name.lower() for format in formats for name in (format.name, *format.aliases)})


@cache
def _adapter(engine: str, kind: str, name: str) -> type[Any]:
    """An engine's `ToolParser` or `ReasoningParser` class for one format."""
    try:
        base = getattr(import_module(f"{__package__}.{engine}_{_MODULES[kind]}"), kind)
    except (ImportError, AttributeError) as error:
        raise ToolwireError(
            f"{PREFIX}{name} is written for {_FITS[engine]} and does not fit the installed "
            f"version ({error}): install that version, or use the engine's own parser"
        ) from None
    return type(f"{kind}:{name}", (base,), {"__module__": __name__, "format": get_format(name)})


def __getattr__(name: str) -> type[Any]:
    """vLLM loads a class by its module and name when it is chosen."""
    kind, colon, format = name.partition(":")
    if not colon:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _adapter("vllm", kind, format)


def _adapter_or_refusal(engine: str, kind: str, name: str) -> type[Any]:
    """For engines that want the class at once: the adapter, or a class that says why not."""
    try:
        return _adapter(engine, kind, name)
    except ToolwireError as error:
        message = str(error)

    def refuse(*args: object, **kwargs: object) -> None:
        raise ToolwireError(message)

    return type(kind, (), {"__init__": refuse, "parses_without_tools": refuse})


def _harmless(register: Callable[[], None]) -> Callable[[], None]:
    @wraps(register)
    def entry_point() -> None:
        try:
            register()
        except Exception as error:  # noqa: BLE001 - whoever uses another parser must not suffer
            fits = _FITS[register.__name__.removeprefix("register_")]
            logging.getLogger("toolwire").warning(
                "the %s* parsers are written for %s and could not be registered (%s)",
                *(PREFIX, fits, error),
            )

    return entry_point


@_harmless
def register_vllm() -> None:
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    for name in _names():
        ToolParserManager.register_lazy_module(PREFIX + name, __name__, f"ToolParser:{name}")
        ReasoningParserManager.register_lazy_module(
            PREFIX + name, __name__, f"ReasoningParser:{name}"
        )


@_harmless
def register_sglang() -> None:
    from sglang.srt.function_call.function_call_parser import FunctionCallParser
    from sglang.srt.parser.reasoning_parser import ReasoningParser
    from sglang.srt.plugins.hook_registry import HookRegistry

    for name in _names():
        tools, reasoning = (_adapter_or_refusal("sglang", kind, name) for kind in _MODULES)
        FunctionCallParser.ToolCallParserEnum[PREFIX + name] = tools
        ReasoningParser.DetectorMap[PREFIX + name] = reasoning
    HookRegistry.register(f"{ReasoningParser.__module__}.ReasoningParser.__init__", _pass_options)


def _pass_options(result: None, parser: Any, *args: object, **kwargs: object) -> None:
    """SGLang reads a request's chat-template options for its own detectors only."""
    if hasattr(parser.detector, "follow_template_options"):
        for argument in (*args, *kwargs.values()):
            if options := getattr(argument, "chat_template_kwargs", None):
                parser.detector.follow_template_options(options)


@_harmless
def register_trtllm() -> None:
    from tensorrt_llm.llmapi.reasoning_parser import register_reasoning_parser
    from tensorrt_llm.serve.tool_parser.tool_parser_factory import ToolParserFactory

    for name in _names():
        tools, reasoning = (_adapter_or_refusal("trtllm", kind, name) for kind in _MODULES)
        ToolParserFactory.parsers[PREFIX + name] = tools
        register_reasoning_parser(PREFIX + name)(reasoning)
