"""Hermes, Qwen3, and the models that write the same calls.

<think>
Plan.
</think>

Ok.
<tool_call>
{"name": "find", "arguments": {"q": "tea"}}
</tool_call>
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Params
from .common import CALL_TOKENS, OFF, ON, THINK_IN_LINES, THINK_TOKENS, variant
from .llama import LLAMA3_JSON

CALLS = Calls(gap="\n", section="<tool_call>\n$call\n</tool_call>", separator="\n", body=Envelope())

HERMES = Format(
    name="hermes",
    aliases=("qwen", "qwen25"),
    models=(
        "NousResearch/Hermes-2-Pro-Llama-3-8B",
        "NousResearch/Hermes-3-Llama-3.1-8B",
        "Qwen/Qwen2.5-7B-Instruct",
        "Qwen/Qwen2.5-Coder-32B-Instruct",
        "NousResearch/Hermes-4-14B",
        "ai21labs/AI21-Jamba2-3B",
        "ai21labs/AI21-Jamba2-Mini",
        "speakleash/Bielik-11B-v3.0-Instruct",
        "tiiuae/Falcon-H1R-7B",
    ),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>", "<|endoftext|>"),
    reasoning=THINK_IN_LINES,
    calls=CALLS,
)
HERMES_ON_LLAMA = variant(
    HERMES,
    "NousResearch/Hermes-4-70B",
    "NousResearch/Hermes-4-405B",
    turn=LLAMA3_JSON.turn,
    stops=LLAMA3_JSON.stops,
)

QWEN3 = replace(
    HERMES,
    name="qwen3",
    aliases=("qwen3_json",),
    models=(
        "Qwen/Qwen3-8B",
        "Qwen/Qwen3-4B-Instruct-2507",
        "Qwen/Qwen3-Next-80B-A3B-Instruct",
        "Qwen/Qwen3-VL-8B-Instruct",
    ),
    controls=(*CALL_TOKENS, *THINK_TOKENS),
    closed_by=OFF,
)
QWEN3_THINKING = variant(
    QWEN3,
    "Qwen/Qwen3-4B-Thinking-2507",
    "Qwen/Qwen3-Next-80B-A3B-Thinking",
    "Qwen/Qwen3-VL-8B-Thinking",
    "Qwen/QwQ-32B",
    aliases=("qwen3-thinking",),
    starts_in_reasoning=True,
    closed_by={},
)

GRANITE4 = Format(
    name="granite4",
    models=(
        "ibm-granite/granite-4.0-350m",
        "ibm-granite/granite-4.0-h-small",
        "ibm-granite/granite-4.0-h-tiny",
        "ibm-granite/granite-4.0-micro",
        "ibm-granite/granite-4.1-3b",
    ),
    controls=CALL_TOKENS,
    turn="<|start_of_role|>assistant<|end_of_role|>",
    stops=("<|end_of_text|>",),
    calls=CALLS,
)

TRINITY = replace(
    HERMES,
    name="trinity",
    aliases=(),
    models=("arcee-ai/Trinity-Mini",),
    starts_in_reasoning=True,
)

# Not checked against its tokenizer: these stops are those of the family whose markers it has.
RIPPLE = Format(
    name="ripple", stops=HERMES.stops, reasoning="<think>\n$text\n</think>\n", calls=CALLS
)

HOLO2 = replace(
    QWEN3, name="holo2", aliases=(), models=("Hcompany/Holo2-4B",), starts_in_reasoning=True
)

LONGCAT_CALLS = replace(CALLS, section="<longcat_tool_call>\n$call\n</longcat_tool_call>")
LONGCAT = Format(
    name="longcat",
    models=("meituan-longcat/LongCat-Flash-Chat",),
    stops=("</longcat_s>",),
    calls=(
        LONGCAT_CALLS,
        replace(
            LONGCAT_CALLS,
            call="$name\n$body",
            body=Params(
                "<longcat_arg_key>$key</longcat_arg_key>\n"
                "<longcat_arg_value>$value</longcat_arg_value>\n"
            ),
        ),
    ),
)

ERNIE45 = Format(
    name="ernie45",
    models=("baidu/ERNIE-4.5-21B-A3B-Thinking",),
    controls=(*CALL_TOKENS, *THINK_TOKENS, "<response>", "</response>"),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning="<think>\n$text\n</think>\n",
    starts_in_reasoning=True,
    content="<response>\n$text\n</response>\n",
    calls=replace(CALLS, gap=""),
)

EXAONE4 = variant(
    HERMES,
    "LGAI-EXAONE/EXAONE-4.0-32B",
    aliases=("exaone4",),
    turn="[|assistant|]\n",
    stops=("[|endofturn|]",),
    opened_by=ON,
    closed_by=OFF,
    calls=replace(CALLS, section="<tool_call>$call</tool_call>"),
)
K_EXAONE = variant(
    EXAONE4,
    "LGAI-EXAONE/K-EXAONE-236B-A23B",
    "LGAI-EXAONE/EXAONE-4.5-33B",
    turn="<|assistant|>\n",
    stops=("<|endofturn|>",),
    starts_in_reasoning=True,
)

FORMATS = (
    HERMES, HERMES_ON_LLAMA, QWEN3, QWEN3_THINKING, GRANITE4, TRINITY, RIPPLE, HOLO2, LONGCAT,
    ERNIE45, EXAONE4, K_EXAONE,
)  # fmt: skip
