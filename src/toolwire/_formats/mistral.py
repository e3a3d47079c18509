"""Mistral. Tokenizers v11 and later write the first form, and v3 and v7 the second:

[THINK]Plan.[/THINK]Ok.[TOOL_CALLS]find[ARGS]{"q": "tea"}

Ok.[TOOL_CALLS] [{"name": "find", "arguments": {"q": "tea"}}]
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Json
from .common import THINK, variant

NAMED = Calls(
    call=(
        "[TOOL_CALLS]$name[ARGS]$body",
        "[TOOL_CALLS]$name[CALL_ID]$id[ARGS]$body",
        "[TOOL_CALLS]$name$body",
    ),
    body=Json(),
    id_length=9,
)
ARRAY = Calls(section="[TOOL_CALLS] [$calls]", separator=", ", body=Envelope(), id_length=9)

MISTRAL = Format(
    name="mistral",
    models=(
        "mistralai/Magistral-Small-2509",
        "mistralai/Ministral-3-14B-Reasoning-2512",
        "mistralai/Mistral-Large-4-1T-A52B",
        "mistralai/Mistral-Medium-3.5-128B",
        "mistralai/Mistral-Small-4-119B-2603",
    ),
    controls=("[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"),
    turn="[/INST]",
    result_ends=("[/TOOL_RESULTS]",),
    stops=("</s>",),
    reasoning=("[THINK]$text[/THINK]", THINK),
    calls_end_reasoning=False,
    calls=(NAMED, ARRAY),
)
MISTRAL_INSTRUCT = variant(
    MISTRAL,
    "mistralai/Devstral-Small-2507",
    "mistralai/Devstral-Small-2-24B-Instruct-2512",
    "mistralai/Devstral-2-123B-Instruct-2512",
    "mistralai/Ministral-3-14B-Instruct-2512",
    "mistralai/Mistral-Large-3-675B-Instruct-2512",
    controls=("[TOOL_CALLS]", "[ARGS]"),
)

MISTRAL_V11 = replace(
    MISTRAL,
    name="mistral_v11",
    models=(
        "mistralai/Magistral-Small-2506",
        "mistralai/Mistral-Small-3.2-24B-Instruct-2506",
    ),
    controls=("[TOOL_CALLS]", "[ARGS]", "[CALL_ID]"),
    reasoning=THINK,
)

MISTRAL_V3 = replace(
    MISTRAL,
    name="mistral_v3",
    models=(
        "mistralai/Mistral-7B-Instruct-v0.3",
        "mistralai/Ministral-8B-Instruct-2410",
        "mistralai/Mistral-Large-Instruct-2411",
        "mistralai/Mistral-Nemo-Instruct-2407",
        "mistralai/Mistral-Small-3.1-24B-Instruct-2503",
    ),
    controls=("[TOOL_CALLS]",),
    reasoning=(),
    calls=ARRAY,
)

FORMATS = (MISTRAL, MISTRAL_INSTRUCT, MISTRAL_V11, MISTRAL_V3)
