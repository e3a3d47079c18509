"""DeepSeek V3.2.

Plan.</think>Ok.

<｜DSML｜function_calls>
<｜DSML｜invoke name="find">
<｜DSML｜parameter name="q" string="true">tea</｜DSML｜parameter>
<｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter>
</｜DSML｜invoke>
</｜DSML｜function_calls>
"""

from .._core.description import Calls, Format, Json, Params

D = "｜DSML｜"

DEEPSEEK_V32 = Format(
    name="deepseek_v32",
    aliases=("deepseekv32",),
    models=("deepseek-ai/DeepSeek-V3.2",),
    controls=(D, "<think>", "</think>"),
    turn="<｜Assistant｜>",
    stops=("<｜end▁of▁sentence｜>",),
    reasoning="<think>$text</think>",
    calls=Calls(
        section=f"\n\n<{D}function_calls>\n$calls\n</{D}function_calls>",
        call=(f'<{D}invoke name="$name">\n$body\n</{D}invoke>', f'<{D}invoke name="$name"/>'),
        separator="\n",
        body=(
            Params(
                f'<{D}parameter name="$key" string="$is_string">$value</{D}parameter>',
                separator="\n",
            ),
            Json(),
        ),
    ),
)

FORMATS = (DEEPSEEK_V32,)
