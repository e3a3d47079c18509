"""Other markers before a JSON object that holds the name. InternLM writes:

Ok.<|action_start|><|plugin|>
{"name": "find", "parameters": {"q": "tea"}}<|action_end|>
"""

from .._core.description import Calls, Envelope, Format
from .common import OFF, THINK, variant

INTERNLM = Format(
    name="internlm",
    models=("internlm/internlm2-chat-7b", "internlm/internlm2_5-7b-chat"),
    controls=("<|action_start|>", "<|plugin|>", "<|action_end|>"),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK,
    calls=Calls(
        section="<|action_start|><|plugin|>\n$call<|action_end|>",
        body=Envelope('{"name": $name, "parameters": $json}'),
    ),
)
INTERN_S1 = variant(
    INTERNLM,
    "internlm/Intern-S1",
    "internlm/Intern-S1-mini",
    aliases=("interns1",),
    starts_in_reasoning=True,
    closed_by=OFF,
)

GRANITE_20B_FC = Format(
    name="granite_20b_fc",
    aliases=("granite-20b-fc",),
    models=("ibm-granite/granite-20b-functioncalling",),
    stops=("<|endoftext|>",),
    calls=Calls(section="<function_call> $call", separator="\n", body=Envelope()),
)

ERGO = Format(
    name="ergo",
    controls=("<ctrl0>", "<ctrl1>", "<ctrl2>", "<ctrl3>", "<ctrl4>"),
    turn="Assistant<ctrl0>",
    stops=("<ctrl100>",),
    reasoning="<ctrl1>$text<ctrl2>",
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(section="<ctrl3>$call<ctrl4>", body=Envelope('{"name":$name,"arguments":$json}')),
)

FORMATS = (INTERNLM, INTERN_S1, GRANITE_20B_FC, ERGO)
