"""`toolwire-trtllm-serve`: `trtllm-serve` with toolwire's parsers among its choices."""

import re
import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise

from ..._core.errors import LearnError, UnknownFormatError
from ..._formats.registry import get_format
from ..auto import AUTO, learned_for, option
from ..plugins import PREFIX, harmless, misfit, register_trtllm


def main() -> None:
    if find_spec("tensorrt_llm") is None:
        sys.exit("toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment")
    learned = None
    if any(PREFIX in argument for argument in sys.argv[1:]):
        for kind in ("ToolParser", "ReasoningParser"):
            if message := misfit("trtllm", kind):
                sys.exit(f"toolwire-trtllm-serve: {message}")
        if PREFIX + AUTO.name in (option("--tool_parser"), option("--reasoning_parser")):
            try:
                learned = learned_for(option("--tokenizer") or _model())
            except LearnError as error:
                sys.exit(f"toolwire-trtllm-serve: {error}")
        chosen = re.search(rf"--tool_parser[ =]{PREFIX}(\S+)", " ".join(sys.argv))
        with harmless("trtllm"), suppress(UnknownFormatError):  # the command lists the names
            from .tools import adjust_requests

            name = chosen[1] if chosen else None
            adjust_requests(learned if name == AUTO.name else get_format(name) if name else None)
    register_trtllm(learned)
    # The command fixes the choices of its parser flags when it is imported.
    from tensorrt_llm.commands.serve import main as serve

    serve()


def _model() -> str:
    """The first argument that is no option's value."""
    for before, word in pairwise(["", *sys.argv[1:]]):
        is_value = before.startswith("-") and "=" not in before and before != "--trust_remote_code"
        if not word.startswith("-") and not is_value and word != "serve":
            return word
    raise LearnError("toolwire_auto needs the model as the first argument")
