"""DeepSeek V3 to V4.1. V3.2 writes:

Plan.</think>Ok.

<｜DSML｜function_calls>
<｜DSML｜invoke name="find">
<｜DSML｜parameter name="q" string="true">tea</｜DSML｜parameter>
<｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter>
</｜DSML｜invoke>
</｜DSML｜function_calls>
"""

from dataclasses import replace

from .._core.description import Calls, Format, Json, Params
from .common import OFF, ON, THINK, THINK_TOKENS, variant

SECTION = "<｜tool▁calls▁begin｜>$calls<｜tool▁calls▁end｜>"
BEGIN, SEP, END = "<｜tool▁call▁begin｜>", "<｜tool▁sep｜>", "<｜tool▁call▁end｜>"

DEEPSEEK_V3 = Format(
    name="deepseek_v3",
    aliases=("deepseekv3",),
    models=("deepseek-ai/DeepSeek-V3", "deepseek-ai/DeepSeek-V3-0324"),
    controls=("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", BEGIN, SEP, END),
    turn="<｜Assistant｜>",
    result_ends=("<｜tool▁output▁end｜>", "<｜tool▁outputs▁end｜>"),
    stops=("<｜end▁of▁sentence｜>",),
    reasoning=THINK,
    calls=Calls(
        section=SECTION,
        call=f"{BEGIN}function{SEP}$name\n$body{END}",
        separator="\n",
        body=(Json("```json\n$json\n```"), Json()),
    ),
)

DEEPSEEK_R1 = replace(
    DEEPSEEK_V3,
    name="deepseek_r1",
    aliases=("deepseek-r1",),
    models=("deepseek-ai/DeepSeek-R1",),
    controls=(*DEEPSEEK_V3.controls, *THINK_TOKENS),
    reasoning="<think>\n$text</think>",
    starts_in_reasoning=True,
)
R1_0528 = variant(DEEPSEEK_R1, "deepseek-ai/DeepSeek-R1-0528", starts_in_reasoning=False)
R1_DISTILL = variant(
    DEEPSEEK_R1,
    "deepseek-ai/DeepSeek-R1-Distill-Llama-8B",
    "deepseek-ai/DeepSeek-R1-Distill-Qwen-32B",
    controls=THINK_TOKENS,
)

DEEPSEEK_V31 = replace(
    DEEPSEEK_V3,
    name="deepseek_v31",
    aliases=("deepseekv31",),
    models=(
        "deepseek-ai/DeepSeek-V3.1",
        "deepseek-ai/DeepSeek-V3.1-Terminus",
        "deepseek-ai/DeepSeek-V3.2-Exp",
    ),
    controls=DEEPSEEK_R1.controls,
    opened_by=ON,
    closed_by=OFF,
    calls=Calls(section=SECTION, call=f"{BEGIN}$name{SEP}$body{END}", body=Json()),
)


def tags(prefix: str, *wrappers: str) -> Calls:
    """The calls of V3.2 and later. Wrappers after the first are misspellings that models write."""
    invoke = f'<{prefix}invoke name="$name"'
    return Calls(
        section=tuple(f"\n\n<{wrapper}>\n$calls\n</{wrapper}>" for wrapper in wrappers),
        call=(f"{invoke}>\n$body\n</{prefix}invoke>", f"{invoke}/>"),
        separator="\n",
        body=(
            Params(
                f'<{prefix}parameter name="$key" string="$is_string">$value</{prefix}parameter>',
                separator="\n",
            ),
            Json(),
        ),
    )


D = "｜DSML｜"

DEEPSEEK_V32 = replace(
    DEEPSEEK_V31,
    name="deepseek_v32",
    aliases=("deepseekv32",),
    models=("deepseek-ai/DeepSeek-V3.2",),
    controls=(D, *THINK_TOKENS),
    result_ends=("</function_results>",),
    calls=tags(D, f"{D}function_calls"),
    sibling_markers=(f"<{D}tool_calls>", f"</{D}tool_calls>"),
)

DEEPSEEK_V4 = replace(
    DEEPSEEK_V32,
    name="deepseek_v4",
    aliases=("deepseekv4", "deepseek-v4"),
    models=(
        "deepseek-ai/DeepSeek-V4-Flash",
        "deepseek-ai/DeepSeek-V4-Flash-0731",
        "deepseek-ai/DeepSeek-V4-Pro",
        "deepseek-ai/DeepSeek-V4-Pro-0813",
    ),
    result_ends=(),
    calls=tags(D, f"{D}tool_calls", f"{D}toolcalls", f"{D}tool"),
    sibling_markers=(f"<{D}function_calls>", f"</{D}function_calls>"),
)

DEEPSEEK_V41 = replace(
    DEEPSEEK_V32,
    name="deepseek_v41",
    aliases=("deepseekv41", "deepseek-v41"),
    models=("deepseek-ai/DeepSeek-V4.1-Flash",),
    result_ends=(),
    calls=tags(f"{D} ", f"{D} calls", f"{D} tool_calls"),
    sibling_markers=(*DEEPSEEK_V32.sibling_markers, *DEEPSEEK_V4.sibling_markers),
)
V41_1017 = variant(DEEPSEEK_V41, "deepseek-ai/DeepSeek-V4.1-Flash-1017", starts_in_reasoning=True)

FORMATS = (
    DEEPSEEK_V3, DEEPSEEK_R1, R1_0528, R1_DISTILL, DEEPSEEK_V31, DEEPSEEK_V32, DEEPSEEK_V4,
    DEEPSEEK_V41, V41_1017,
)  # fmt: skip
