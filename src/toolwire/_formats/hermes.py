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

from .._core.description import Calls, Envelope, Format
from .common import CALL_TOKENS, OFF, ON, THINK, THINK_IN_LINES, THINK_TOKENS

CALLS = Calls(gap="\n", section="<tool_call>\n$call\n</tool_call>", separator="\n", body=Envelope())

HERMES = Format(
    name="hermes",
    aliases=("qwen", "qwen25"),
    models=(
        "NousResearch/Hermes-2-Pro-Llama-3-8B",
        "NousResearch/Hermes-3-Llama-3.1-8B",
        "Qwen/Qwen2.5-7B-Instruct",
    ),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>", "<|endoftext|>"),
    reasoning=THINK_IN_LINES,
    calls=CALLS,
)

QWEN3 = replace(
    HERMES,
    name="qwen3",
    aliases=("qwen3_json",),
    models=("Qwen/Qwen3-8B", "Qwen/Qwen3-30B-A3B", "Qwen/Qwen3-4B-Instruct-2507"),
    controls=(*CALL_TOKENS, *THINK_TOKENS),
    closed_by=OFF,
)
QWEN3_THINKING = replace(
    QWEN3,
    aliases=("qwen3-thinking",),
    models=("Qwen/Qwen3-4B-Thinking-2507", "Qwen/QwQ-32B"),
    starts_in_reasoning=True,
    closed_by={},
)

GRANITE4 = Format(
    name="granite4",
    models=("ibm-granite/granite-4.0-350m", "ibm-granite/granite-4.0-h-small"),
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

RIPPLE = Format(name="ripple", reasoning=THINK, calls=CALLS)

HOLO2 = Format(
    name="holo2",
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK,
    starts_in_reasoning=True,
    opened_by=ON,
    closed_by=OFF,
    calls=CALLS,
)

LONGCAT = Format(
    name="longcat",
    models=("meituan-longcat/LongCat-Flash-Chat",),
    stops=("</longcat_s>",),
    calls=replace(CALLS, section="<longcat_tool_call>\n$call\n</longcat_tool_call>"),
)

ERNIE45 = Format(
    name="ernie45",
    models=("baidu/ERNIE-4.5-21B-A3B-Thinking",),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning="<think>\n$text\n</think>\n",
    starts_in_reasoning=True,
    content="<response>\n$text\n</response>\n",
    calls=replace(CALLS, gap=""),
)

FORMATS = (HERMES, QWEN3, QWEN3_THINKING, GRANITE4, TRINITY, RIPPLE, HOLO2, LONGCAT, ERNIE45)
