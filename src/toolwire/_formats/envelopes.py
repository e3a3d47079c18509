"""Other markers before a JSON object that holds the name. InternLM writes:

Ok.<|action_start|><|plugin|>
{"name": "find", "parameters": {"q": "tea"}}<|action_end|>
"""

from .._core.description import Calls, Envelope, Format
from .common import THINK

INTERNLM = Format(
    name="internlm",
    aliases=("interns1",),
    models=("internlm/internlm2_5-7b-chat",),
    controls=("<|action_start|>", "<|plugin|>", "<|action_end|>"),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK,
    calls=Calls(
        section="<|action_start|><|plugin|>\n$call<|action_end|>",
        body=Envelope('{"name": $name, "parameters": $json}'),
    ),
)

GRANITE_20B_FC = Format(
    name="granite_20b_fc",
    aliases=("granite-20b-fc",),
    models=("ibm-granite/granite-20b-functioncalling",),
    stops=("<|endoftext|>",),
    calls=Calls(section="<function_call> $call", separator="\n", body=Envelope()),
)

GIGACHAT3 = Format(
    name="gigachat3",
    stops=("</s>",),
    calls=Calls(
        section=("<|function_call|>$call", "<|message_sep|>\n\nfunction call<|role_sep|>\n$call"),
        body=Envelope(),
    ),
)

FORMATS = (INTERNLM, GRANITE_20B_FC, GIGACHAT3)
