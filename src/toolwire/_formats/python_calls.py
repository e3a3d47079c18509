"""Python calls between markers. LFM2 writes:

Ok.<|tool_call_start|>[find(q='tea', n=2), save(o={"a": 1})]<|tool_call_end|>
"""

from .._core.bodies import SCALARS
from .._core.description import Calls, Envelope, Format, Keywords
from .common import THINK

LIST = "<|tool_call_start|>[$calls]<|tool_call_end|>"

LFM2 = Format(
    name="lfm2",
    models=("LiquidAI/LFM2-1.2B", "LiquidAI/LFM2.5-8B-A1B"),
    controls=("<|tool_call_start|>", "<|tool_call_end|>"),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK,
    calls=(
        Calls(
            section=LIST,
            call="$name$body",
            separator=", ",
            body=Keywords(quote="'", as_python=(*SCALARS, "array")),
        ),
        Calls(section=LIST, separator=", ", body=Envelope()),
    ),
)

OLMO3 = Format(
    name="olmo3",
    models=("allenai/Olmo-3-7B-Instruct",),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>", "<|endoftext|>"),
    reasoning=THINK,
    calls=Calls(
        section="<function_calls>$calls</function_calls>",
        call="$name$body",
        separator="\n",
        body=Keywords(as_python=()),
    ),
)

FORMATS = (LFM2, OLMO3)
