"""The entry points. They run in every process of an engine, whichever parser it uses.

So they never raise. If the engine's version is not one that the adapters fit, the names are still
registered, and choosing one says so.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from .._core.description import Format
from .._core.errors import ToolwireError
from .._formats.evidence import caution_for
from .._formats.registry import get_format, list_formats, variants_of
from .auto import AUTO, learned_for
from .extractors import policy
from .versions import ENGINES

PREFIX = "toolwire_"

_MODULES = {"ToolParser": "tools", "ReasoningParser": "reasoning"}


def register_vllm() -> None:
    with logging_misfit("vllm"):
        from vllm.reasoning import ReasoningParserManager as Reasoning
        from vllm.tool_parsers import ToolParserManager as Tools

        for name in _names():
            Tools.register_lazy_module(PREFIX + name, __name__, f"ToolParser:{name}")
            Reasoning.register_lazy_module(PREFIX + name, __name__, f"ReasoningParser:{name}")


def __getattr__(attribute: str) -> type[Any]:
    """vLLM loads a class by its module and name, once it is chosen."""
    kind, colon, name = attribute.partition(":")
    if not colon:
        raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")
    module = import_module("vllm.tool_parsers" if kind == "ToolParser" else "vllm.reasoning")
    with logging_misfit("vllm"):
        _check_pair_in_vllm()
    return _adapter("vllm", kind, name, getattr(module, kind))


@cache
def _check_pair_in_vllm() -> None:
    """Only vLLM's own check at start-up is told both names, so toolwire's follows it."""
    from vllm.parser import ParserManager

    validate = ParserManager.validate_parser_tokenizer

    def validate_pair(parser: Any, tokenizer: Any, **names: Any) -> None:
        validate(parser, tokenizer, **names)
        tools = parser.tool_parser_cls and names["tool_parser_name"]
        check_pair("vllm", tools, names["reasoning_parser_name"], tokenizer)

    ParserManager.validate_parser_tokenizer = staticmethod(validate_pair)


def register_sglang() -> None:
    with logging_misfit("sglang"):
        from sglang.srt.function_call.function_call_parser import FunctionCallParser as Tools
        from sglang.srt.parser.reasoning_parser import ReasoningParser as Reasoning
        from sglang.srt.plugins.hook_registry import HookRegistry

        for name in _names():
            Tools.ToolCallParserEnum[PREFIX + name] = _adapter("sglang", "ToolParser", name)
            Reasoning.DetectorMap[PREFIX + name] = _adapter("sglang", "ReasoningParser", name)
        HookRegistry.register(f"{Reasoning.__module__}.ReasoningParser.__init__", _pass_request)
        hooked = f"{Tools.__module__}.FunctionCallParser.get_structure_constraint"
        HookRegistry.register(hooked, _raise_grammar_error)
        hooked = "sglang.srt.parser.template_manager.TemplateManager.load_chat_template"
        HookRegistry.register(hooked, _start_sglang)


def _start_sglang(result: None, templates: Any, *args: Any, **kwargs: Any) -> None:
    """This runs once, in the process that serves requests. `toolwire_auto` learns here."""
    manager: Any = args[0] if args else kwargs.get("tokenizer_manager")
    chosen = []
    with logging_misfit("sglang"):
        chosen = [manager.config_value(flag) for flag in ("tool_call_parser", "reasoning_parser")]
    if not any(str(name).startswith(PREFIX) for name in chosen):
        return
    if fault := misfit("sglang", "ToolParser") or misfit("sglang", "ReasoningParser"):
        raise ToolwireError(fault)
    from .sglang.server import wrap_handlers

    checkpoint = manager.tokenizer or manager.model_path
    if PREFIX + AUTO.name in chosen:
        learned_for(checkpoint)
    check_pair("sglang", chosen[0], chosen[1], checkpoint)
    wrap_handlers()


def _pass_request(result: None, parser: Any, *args: object, **kwargs: object) -> None:
    """SGLang reads a request's chat-template options for its own detectors only."""
    if follow := getattr(getattr(parser, "detector", None), "follow_request", None):
        for argument in (*args, *kwargs.values()):
            if hasattr(argument, "chat_template_kwargs"):
                follow(argument)


def _raise_grammar_error(result: object, parser: Any, *args: object, **kwargs: object) -> None:
    """SGLang only logs what a detector raises there, and runs the request without its grammar."""
    if error := getattr(parser.detector, "grammar_error", None):
        raise error


def register_trtllm(learned: Format | None = None) -> None:
    """Its parsers are shown no tokenizer, so `toolwire_auto` is there only once it is `learned`."""
    names = [name for name in _names() if learned or name != AUTO.name]
    with logging_misfit("trtllm"):
        from tensorrt_llm.serve.tool_parser.tool_parser_factory import ToolParserFactory

        for name in names:
            adapter = _adapter("trtllm", "ToolParser", name, auto=learned or AUTO)
            ToolParserFactory.parsers[PREFIX + name] = adapter
    with logging_misfit("trtllm"):
        from tensorrt_llm.llmapi.reasoning_parser import register_reasoning_parser

        for name in names:
            adapter = _adapter("trtllm", "ReasoningParser", name, auto=learned or AUTO)
            register_reasoning_parser(PREFIX + name)(adapter)


def check_pair(engine: str, tools: str | None, reasoning: str | None, checkpoint: Any) -> None:
    """Refuse parsers that would misread the model, and warn of any others that are no pair."""
    ours = [name for name in (tools, reasoning) if name and name.startswith(PREFIX)]
    if not ours:
        return
    name = ours[0].removeprefix(PREFIX)
    caution = "" if name == AUTO.name else caution_for(get_format(name).name)
    if tools == reasoning:
        if caution:
            _warn_once(f"toolwire: {caution}")
        return
    format = learned_for(checkpoint) if name == AUTO.name else get_format(name)
    tool_flag, reasoning_flag = ENGINES[engine].flags
    cure = f"give {tool_flag} {ours[0]} {reasoning_flag} {ours[0]}"
    if not reasoning and format.reasoning:
        raise ToolwireError(
            f"{ours[0]} needs a reasoning parser, or the reasoning shows in the content and a call "
            f"that it only drafts is delivered: {cure}"
        )
    if not tools:
        risk = "there is no tool parser, so requests with tools will not work"
    elif not reasoning:
        risk = "there is no reasoning parser, so markup may stay in an answer without tools"
    else:
        risk = f"{tools} and {reasoning} may lose a grammar, or deliver a quoted call"
    if tools or format.calls:
        _warn_once(f"toolwire: {risk}: {cure}{caution and f'. {caution}'}")


@cache
def _warn_once(message: str) -> None:
    """Engines show only warnings from a logger that is not theirs."""
    logging.getLogger("toolwire").warning(message)


def misfit(engine: str, kind: str) -> str | None:
    """Why an engine's `ToolParser` or `ReasoningParser` adapter cannot be used, if it cannot."""
    found = _load(engine, kind)
    return found if isinstance(found, str) else None


@cache
def _load(engine: str, kind: str) -> type[Any] | str:
    if fault := ENGINES[engine].version_fault():
        return fault
    try:
        policy()
    except ToolwireError as error:
        return str(error)
    try:
        adapter: type[Any] = getattr(
            import_module(f".{engine}.{_MODULES[kind]}", __package__), kind
        )
    except (ImportError, AttributeError) as error:
        return ENGINES[engine].fault(error)
    return adapter


def _adapter(
    engine: str, kind: str, name: str, base: type[Any] = object, auto: Format = AUTO
) -> type[Any]:
    """The adapter's class for one format, or a subclass of `base` that says why there is none."""
    found = _load(engine, kind)
    if not isinstance(found, str):
        format = auto if name == AUTO.name else get_format(name)
        return type(f"{kind}:{name}", (found,), {"__module__": __name__, "format": format})

    def refuse(*args: object, **kwargs: object) -> None:
        raise ToolwireError(found)

    # SGLang asks the class itself whether it parses without tools.
    return type(kind, (base,), {"__init__": refuse, "parses_without_tools": refuse})


def _names() -> list[str]:
    """Each format's name and aliases, in lower case as the engines look them up."""
    formats = [AUTO, *(variant for format in list_formats() for variant in variants_of(format))]
    return sorted({name.lower() for format in formats for name in (format.name, *format.aliases)})


@contextmanager
def logging_misfit(engine: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - whoever uses another parser must not suffer
        logging.getLogger("toolwire").warning(ENGINES[engine].fault(error))
