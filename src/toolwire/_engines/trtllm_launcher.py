"""`toolwire-trtllm-serve`: `trtllm-serve` with toolwire's parsers among its choices."""

import sys
from importlib.util import find_spec

from .plugins import register_trtllm


def main() -> None:
    if find_spec("tensorrt_llm") is None:
        sys.exit("toolwire-trtllm-serve: TensorRT-LLM is not installed in this environment")
    register_trtllm()
    # The command fixes the choices of its parser flags when it is imported.
    from tensorrt_llm.commands.serve import main as serve

    serve()
