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
from .common import CALL_TOKENS, OFF, ON, THINK, THINK_IN_LINES, THINK_TOKENS

PARAMETER = "<parameter=$key>\n$value\n</parameter>\n"
CALLS = Calls(
    gap="\n\n",
    section="<tool_call>\n$call\n</tool_call>",
    call="<function=$name>\n$body</function>",
    separator="\n",
    body=Params(PARAMETER, as_python=SCALARS),
)
JSON_CALLS = replace(CALLS, body=Params(PARAMETER))

QWEN3_CODER = Format(
    name="qwen3_coder",
    aliases=("qwen3_xml", "nanbeige"),
    models=("Qwen/Qwen3-Coder-30B-A3B-Instruct", "Qwen/Qwen3-Coder-Next"),
    controls=(*CALL_TOKENS, *THINK_TOKENS),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>", "<|endoftext|>"),
    reasoning=THINK_IN_LINES,
    opened_by=ON,
    closed_by=OFF,
    calls=CALLS,
)

QWEN35 = replace(
    QWEN3_CODER, name="qwen35", aliases=(), models=("Qwen/Qwen3.5-9B",), starts_in_reasoning=True
)

QWEN36 = replace(
    QWEN35, name="qwen36", models=("Qwen/Qwen3.6-35B-A3B", "Qwen/Qwen3.8-27B"), calls=JSON_CALLS
)

QWEN4 = replace(QWEN36, name="qwen4", models=(), calls_end_reasoning=False)

NEMOTRON3 = replace(
    QWEN35,
    name="nemotron_v3",
    aliases=("nemotron_3", "granite_toolcall_parser", "granite_thinking_parser"),
    models=("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16",),
    reasoning="<think>\n$text\n</think>\n",
    calls=replace(CALLS, gap="\n", section="<tool_call>\n$call\n</tool_call>\n", separator=""),
)

STEP3P5 = replace(
    NEMOTRON3,
    name="step3p5",
    aliases=("step5",),
    models=("stepfun-ai/Step-3.5-Flash",),
    opened_by={},
    closed_by={},
    calls=replace(CALLS, gap="", separator=""),
)

ZAYA = replace(
    QWEN36,
    name="zaya",
    aliases=("zaya_xml", "zyphra_xml"),
    models=(),
    controls=(),
    calls=replace(JSON_CALLS, section="<zyphra_tool_call>\n$call\n</zyphra_tool_call>"),
)

MIMO = replace(
    QWEN3_CODER,
    name="mimo",
    aliases=(),
    models=("XiaomiMiMo/MiMo-V2.6-Pro-RL",),
    reasoning=THINK,
    opened_by={},
    calls=Calls(
        section="<tool_call>$call</tool_call>",
        call="<function=$name>$body</function>",
        body=Params("<parameter=$key>$value</parameter>"),
    ),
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

FORMATS = (QWEN3_CODER, QWEN35, QWEN36, QWEN4, NEMOTRON3, STEP3P5, ZAYA, MIMO, SEED_OSS)
