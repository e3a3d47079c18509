"""Qwen3-Coder, Qwen3.5 and later, and the models that write the same tags.

Plan.
</think>

Ok.

<tool_call>
<function=find>
<parameter=q>
tea
</parameter>
</function>
</tool_call>
"""

from dataclasses import replace

from .._core.bodies import PYTHON, SCALARS
from .._core.description import Calls, Format, Params
from .common import CALL_TOKENS, OFF, ON, THINK, THINK_IN_LINES, THINK_TOKENS, variant

PARAMETER = "<parameter=$key>\n$value\n</parameter>\n"
CALLS = Calls(
    gap="\n\n",
    section="<tool_call>\n$call\n</tool_call>",
    call="<function=$name>\n$body</function>",
    separator="\n",
    body=Params(PARAMETER, as_python=SCALARS),
)
JSON_CALLS = replace(CALLS, body=Params(PARAMETER))

# The engines' users give this name to Qwen3.5 and later too, so it heeds their switches.
QWEN3_CODER = Format(
    name="qwen3_coder",
    aliases=("qwen3_xml",),
    controls=(*CALL_TOKENS, *THINK_TOKENS),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>", "<|endoftext|>"),
    reasoning=THINK_IN_LINES,
    opened_by=ON,
    closed_by=OFF,
    calls=CALLS,
)
CODER_30B = variant(QWEN3_CODER, "Qwen/Qwen3-Coder-30B-A3B-Instruct", opened_by={})
CODER_NEXT = variant(CODER_30B, "Qwen/Qwen3-Coder-Next", calls=JSON_CALLS)

QWEN35 = replace(
    QWEN3_CODER,
    name="qwen35",
    aliases=("qwen3_5",),
    models=tuple(
        f"Qwen/Qwen3.5-{size}" for size in ("4B", "9B", "27B", "35B-A3B", "122B-A10B", "397B-A17B")
    ),
    starts_in_reasoning=True,
)
QWEN35_SMALL = variant(QWEN35, "Qwen/Qwen3.5-0.8B", "Qwen/Qwen3.5-2B", starts_in_reasoning=False)
LFM3 = variant(
    QWEN35,
    "LiquidAI/LFM3-1.7B",
    "LiquidAI/LFM3-VL-2B",
    controls=THINK_TOKENS,
    stops=("<|im_end|>",),
    reasoning=THINK,
)

QWEN36 = replace(
    QWEN35,
    name="qwen36",
    aliases=(),
    models=(
        "Qwen/Qwen3.6-35B-A3B",
        "Qwen/Qwen3.8-27B",
        "Qwen/Qwen3.8-2.4T-A95B",
        "Qwen/Qwen3.8-Flash-Next",
    ),
    calls=JSON_CALLS,
)
NANBEIGE = variant(QWEN36, "Nanbeige/Nanbeige4.2-3B", aliases=("nanbeige",), controls=())

QWEN4 = replace(QWEN36, name="qwen4", models=(), calls_end_reasoning=False)

NEMOTRON3 = replace(
    QWEN35,
    name="nemotron_v3",
    aliases=("nemotron_3", "granite_toolcall_parser", "granite_thinking_parser"),
    models=(
        "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16",
        "nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-BF16",
    ),
    reasoning="<think>\n$text\n</think>\n",
    calls=replace(CALLS, gap="\n", section="<tool_call>\n$call\n</tool_call>\n", separator=""),
)
NEMOTRON3_ULTRA = variant(
    NEMOTRON3,
    "nvidia/NVIDIA-Nemotron-3-Ultra-550B-A55B-BF16",
    "nvidia/NVIDIA-Nemotron-3.5-Lightning-30B-A3B-BF16",
    reasoning="<think>\n$text</think>",
    calls=replace(CALLS, gap="", section="\n<tool_call>\n$call\n</tool_call>", separator=""),
)

STEP3P5 = replace(
    NEMOTRON3,
    name="step3p5",
    aliases=("step5",),
    models=("stepfun-ai/Step-3.5-Flash", "stepfun-ai/Step-3.7-Flash"),
    opened_by={},
    closed_by={},
    calls=replace(CALLS, gap="", separator=""),
)

ZAYA = replace(
    QWEN36,
    name="zaya",
    aliases=("zaya_xml", "zyphra_xml"),
    models=("Zyphra/ZAYA1-8B",),
    controls=(*THINK_TOKENS, "<zyphra_tool_call>", "</zyphra_tool_call>"),
    calls=replace(
        JSON_CALLS, section="<zyphra_tool_call>\n$call\n</zyphra_tool_call>\n", separator=""
    ),
)

MIMO = replace(
    QWEN3_CODER,
    name="mimo",
    aliases=(),
    models=("XiaomiMiMo/MiMo-V2.6-Pro-RL", "XiaomiMiMo/MiMo-V2.6-Flash-RL"),
    reasoning=THINK,
    opened_by={},
    calls=Calls(
        section="<tool_call>$call</tool_call>",
        call="<function=$name>$body</function>",
        body=Params("<parameter=$key>$value</parameter>"),
    ),
)
MIMO_IN_LINES = variant(
    MIMO,
    "XiaomiMiMo/MiMo-V2.5",
    "XiaomiMiMo/MiMo-V2.5-Pro",
    calls=replace(CALLS, gap="", separator="", body=Params("<parameter=$key>$value</parameter>\n")),
)

SEED_OSS = Format(
    name="seed_oss",
    models=("ByteDance-Seed/Seed-OSS-36B-Instruct",),
    controls=("<seed:think>", "</seed:think>", "<seed:tool_call>", "</seed:tool_call>"),
    turn="<seed:bos>assistant\n",
    stops=("<seed:eos>",),
    reasoning="<seed:think>$text</seed:think>\n",
    calls=replace(
        CALLS,
        section="<seed:tool_call>\n$call\n</seed:tool_call>",
        body=Params("<parameter=$key>$value</parameter>\n", as_python=PYTHON),
    ),
)

FORMATS = (
    QWEN3_CODER, CODER_30B, CODER_NEXT, QWEN35, QWEN35_SMALL, LFM3, QWEN36, NANBEIGE, QWEN4,
    NEMOTRON3, NEMOTRON3_ULTRA, STEP3P5, ZAYA, MIMO, MIMO_IN_LINES, SEED_OSS,
)  # fmt: skip
