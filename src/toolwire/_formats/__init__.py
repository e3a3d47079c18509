"""The formats, as data: one module per model family, or per notation that families share.

Of several formats with one name, the first owns the name. The others are variants for the models
that they list, and for aliases of their own.
"""

from . import (
    channels,
    cohere,
    deepseek,
    dots,
    envelopes,
    gemma,
    gigachat,
    glm,
    hermes,
    hunyuan,
    invoke,
    json_arrays,
    kimi,
    llama,
    minimax,
    mistral,
    plamo,
    python_calls,
    qwen_xml,
)

_MODULES = (
    channels, cohere, deepseek, dots, envelopes, gemma, gigachat, glm, hermes, hunyuan, invoke,
    json_arrays, kimi, llama, minimax, mistral, plamo, python_calls, qwen_xml,
)  # fmt: skip

BUILT_IN = tuple(format for module in _MODULES for format in module.FORMATS)
