"""`toolwire-trtllm-serve`: `trtllm-serve` with toolwire's parsers among its choices."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise

from ..._core.description import Format
from ..._core.errors import LearnError, ToolwireError, UnknownFormatError
from ..._formats.registry import get_format
from ..auto import AUTO, learned_for, option
from ..plugins import PREFIX, check_pair, logging_misfit, misfit, register_trtllm


def main() -> None:
    if find_spec("tensorrt_llm") is None:
        sys.exit("toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment")
    names = option("tool_parser"), option("reasoning_parser")
    try:
        learned = _prepare(*names) if any(str(name).startswith(PREFIX) for name in names) else None
    except ToolwireError as error:
        sys.exit(f"toolwire-trtllm-serve: {error}")
    register_trtllm(learned)
    # The command fixes the choices of its parser flags when it is imported.
    from tensorrt_llm.commands.serve import main as serve

    serve()


def _prepare(tools: str | None, reasoning: str | None) -> Format | None:
    """Check the choice of parsers and adjust requests to it. Gives `toolwire_auto`'s format."""
    if fault := misfit("trtllm", "ToolParser") or misfit("trtllm", "ReasoningParser"):
        raise ToolwireError(fault)
    learned = None
    if PREFIX + AUTO.name in (tools, reasoning):
        learned = learned_for(option("tokenizer") or _model())
    with suppress(UnknownFormatError):  # the command lists the names
        check_pair("trtllm", tools, reasoning, None)
        formats = [_format_of(parser, learned) for parser in (tools, reasoning)]
        with logging_misfit("trtllm"):
            from .requests import adjust_requests

            adjust_requests(*formats)
    return learned


def _format_of(parser: str | None, learned: Format | None) -> Format | None:
    if not parser or not parser.startswith(PREFIX):
        return None
    return learned if parser == PREFIX + AUTO.name else get_format(parser.removeprefix(PREFIX))


def _model() -> str:
    """The first argument that is no option's value."""
    for before, word in pairwise(["", *sys.argv[1:]]):
        is_value = before.startswith("-") and "=" not in before and before != "--trust_remote_code"
        if not word.startswith("-") and not is_value and word != "serve":
            return word
    raise LearnError("toolwire_auto needs the model as the first argument")
