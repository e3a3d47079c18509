"""`toolwire-trtllm-serve`: `trtllm-serve` with toolwire's parsers among its choices."""

import sys
from importlib.util import find_spec

from .plugins import PREFIX, misfit, register_trtllm


def main() -> None:
    if find_spec("tensorrt_llm") is None:
        sys.exit("toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment")
    if any(PREFIX in argument for argument in sys.argv[1:]):
        for kind in ("ToolParser", "ReasoningParser"):
            if message := misfit("trtllm", kind):
                sys.exit(f"toolwire-trtllm-serve: {message}")
    register_trtllm()
    # The command fixes the choices of its parser flags when it is imported.
    from tensorrt_llm.commands.serve import main as serve

    serve()
