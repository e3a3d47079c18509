"""The engines' versions that the plug-ins fit with no branch of their own. Others can misparse."""

import os
from importlib import import_module
from typing import NamedTuple

from packaging.specifiers import Specifier
from packaging.version import InvalidVersion, Version

OVERRIDE = "TOOLWIRE_ANY_ENGINE_VERSION"


class Engine(NamedTuple):
    package: str
    title: str
    series: tuple[str, ...]
    """Minor versions, each with its release candidates and patches."""
    flags: tuple[str, str] = ("--tool-call-parser", "--reasoning-parser")

    def version_fault(self) -> str | None:
        """Why the installed version is refused, if it is."""
        version = getattr(import_module(self.package), "__version__", None)
        if version is None or os.environ.get(OVERRIDE) == "1" or self._fits(version):
            return None
        return self.fault(version) + f", or set {OVERRIDE}=1 to try it anyway"

    def fault(self, detail: object) -> str:
        return (
            f"toolwire's parsers are written for {self.title} {' and '.join(self.series)} and do "
            f"not fit the installed version ({detail}): install such a version, or use the "
            "engine's own parser"
        )

    def _fits(self, version: str) -> bool:
        specifiers = [Specifier(f"=={series}.*", prereleases=True) for series in self.series]
        try:
            return any(Version(version) in specifier for specifier in specifiers)
        except InvalidVersion:  # a build from source may call itself "dev"
            return False


ENGINES = {
    "vllm": Engine("vllm", "vLLM", ("0.35", "0.36")),
    "sglang": Engine("sglang", "SGLang", ("1.0",)),
    "trtllm": Engine(
        "tensorrt_llm", "TensorRT-LLM", ("1.3", "1.4"), ("--tool_parser", "--reasoning_parser")
    ),
}
