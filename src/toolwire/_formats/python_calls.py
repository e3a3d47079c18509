"""Python calls between markers. LFM2 writes:

Ok.<|tool_call_start|>[find(q='tea', n=2), save(o={"a": 1})]<|tool_call_end|>
"""

from dataclasses import replace

from .._core.bodies import SCALARS
from .._core.description import Calls, Envelope, Format, Keywords
from .common import THINK, variant

LIST = "<|tool_call_start|>[$calls]<|tool_call_end|>"
PYTHON = Calls(
    section=LIST, call="$name$body", separator=", ", body=Keywords(quote="'", as_python=SCALARS)
)
JSON = Calls(section=LIST, separator=", ", body=Envelope())

LFM2 = Format(
    name="lfm2",
    models=(
        "LiquidAI/LFM2-1.2B",
        "LiquidAI/LFM2.5-350M",
        "LiquidAI/LFM2.5-1.2B-Instruct",
        "LiquidAI/LFM2.5-1.2B-Thinking",
    ),
    controls=("<|tool_call_start|>", "<|tool_call_end|>"),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK,
    calls=(PYTHON, JSON),
)
LFM2_THINKING = variant(
    LFM2, "LiquidAI/LFM2.5-2.6B", "LiquidAI/LFM2.5-24B-A2B", starts_in_reasoning=True
)
LFM2_PYTHON_LISTS = variant(
    LFM2,
    "LiquidAI/LFM2.5-230M",
    "LiquidAI/LFM2.5-8B-A1B",
    calls=(replace(PYTHON, body=Keywords(quote="'", as_python=(*SCALARS, "array"))), JSON),
)

OLMO3 = Format(
    name="olmo3",
    models=("allenai/Olmo-3-7B-Instruct", "allenai/Olmo-3.1-32B-Instruct"),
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
OLMO3_THINK = variant(
    OLMO3, "allenai/Olmo-3-7B-Think", "allenai/Olmo-3.1-32B-Think", starts_in_reasoning=True
)

FORMATS = (LFM2, LFM2_THINKING, LFM2_PYTHON_LISTS, OLMO3, OLMO3_THINK)
