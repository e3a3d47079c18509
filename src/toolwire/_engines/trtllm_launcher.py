"""`toolwire-trtllm-serve`: `trtllm-serve` with toolwire's parsers among its choices."""

import re
import sys
from contextlib import suppress
from importlib.util import find_spec

from .._core.errors import UnknownFormatError
from .._registry import get_format
from .plugins import PREFIX, harmless, misfit, register_trtllm


def main() -> None:
    if find_spec("tensorrt_llm") is None:
        sys.exit("toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment")
    if any(PREFIX in argument for argument in sys.argv[1:]):
        for kind in ("ToolParser", "ReasoningParser"):
            if message := misfit("trtllm", kind):
                sys.exit(f"toolwire-trtllm-serve: {message}")
        chosen = re.search(rf"--tool_parser[ =]{PREFIX}(\S+)", " ".join(sys.argv))
        with harmless("trtllm"), suppress(UnknownFormatError):  # the command lists the names
            from .trtllm_tools import adjust_requests

            adjust_requests(get_format(chosen[1]) if chosen else None)
    register_trtllm()
    # The command fixes the choices of its parser flags when it is imported.
    from tensorrt_llm.commands.serve import main as serve

    serve()
