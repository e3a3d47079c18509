"""The engines' versions that the plug-ins are known to fit. On others they can misparse."""

import os
import re
from importlib import import_module
from typing import NamedTuple

OVERRIDE = "TOOLWIRE_ANY_ENGINE_VERSION"


class Engine(NamedTuple):
    package: str
    title: str
    ranges: tuple[tuple[str, str], ...]
    """First and last versions, to as many parts as matter."""

    def version_fault(self) -> str | None:
        """Why the installed version is refused, if it is."""
        version = getattr(import_module(self.package), "__version__", None)
        if version is None or os.environ.get(OVERRIDE) == "1":
            return None
        found = _numbers(version)
        if any(_numbers(a) <= found[: len(_numbers(b))] <= _numbers(b) for a, b in self.ranges):
            return None
        return self.fault(version) + f", or set {OVERRIDE}=1 to try it anyway"

    def fault(self, detail: object) -> str:
        versions = " and ".join(a if a == b else f"{a} to {b}" for a, b in self.ranges)
        return (
            f"toolwire's parsers are written for {self.title} {versions} and do not fit the "
            f"installed version ({detail}): install such a version, or use the engine's own parser"
        )


ENGINES = {
    "vllm": Engine("vllm", "vLLM", (("0.34", "0.36"),)),
    "sglang": Engine("sglang", "SGLang", (("0.5.18", "0.5.23"), ("1.0", "1.0"))),
    "trtllm": Engine("tensorrt_llm", "TensorRT-LLM", (("1.3", "1.3"),)),
}


def _numbers(version: str) -> tuple[int, ...]:
    """`0.35.1rc2+cu128` is (0, 35, 1)."""
    release = re.match(r"[0-9.]*", version)
    return tuple(int(part) for part in (release[0] if release else "").split(".") if part)
