"""The formats, as data: one module per model family, or per notation that families share.

Of several formats with one name, the first owns the name. The others are variants for the models
that they list, and for aliases of their own.
"""

from importlib import import_module

from .._core.description import Format

_MODULES = (
    "channels", "cohere", "deepseek", "dots", "envelopes", "gemma", "gigachat", "glm", "hermes",
    "hunyuan", "invoke", "json_arrays", "kimi", "llama", "minimax", "mistral", "plamo",
    "python_calls", "qwen_xml",
)  # fmt: skip


def built_in(like: str = "") -> list[Format]:
    """Every format, or those in the modules whose names begin as `like` does."""
    modules = [module for module in _MODULES if module.startswith(like[:3])]
    return [f for module in modules for f in import_module(f".{module}", __name__).FORMATS]
