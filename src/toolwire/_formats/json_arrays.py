"""Calls as a JSON array, behind one marker or another. Granite 3 writes:

<|tool_call|>[{"name": "find", "arguments": {"q": "tea"}}, {"name": "save", "arguments": {}}]
"""

from .._core.description import Calls, Envelope, Format
from .common import THINK, THINK_IN_LINES, variant
from .llama import LLAMA3_JSON


def array(*sections: str) -> Calls:
    return Calls(section=sections, separator=", ", body=Envelope())


GRANITE = Format(
    name="granite",
    models=(
        "ibm-granite/granite-3.0-8b-instruct",
        "ibm-granite/granite-3.1-8b-instruct",
        "ibm-granite/granite-3.2-8b-instruct",
    ),
    controls=("<|tool_call|>",),
    turn="<|start_of_role|>assistant<|end_of_role|>",
    stops=("<|end_of_text|>",),
    reasoning=tuple(
        f"{first} my thought process:${{text}}{second} my response:"
        for first in ("Here is", "Here's")
        for second in ("Here is", "Here's")
    ),
    calls=array("<|tool_call|>[$calls]", "<tool_call>[$calls]"),
)
GRANITE33 = variant(
    GRANITE,
    "ibm-granite/granite-3.3-8b-instruct",
    reasoning=THINK,
    content=("$text", "<response>$text</response>"),
)

PHI4_MINI = Format(
    name="phi4_mini_json",
    models=("microsoft/Phi-4-mini-instruct",),
    controls=("<|tool_call|>", "<|/tool_call|>"),
    turn="<|assistant|>",
    stops=("<|end|>", "<|endoftext|>"),
    calls=(array("functools[$calls]"), array("<|tool_call|>[$calls]<|/tool_call|>")),
)

XLAM = Format(
    name="xlam",
    models=("Salesforce/Llama-xLAM-2-8b-fc-r", "Salesforce/xLAM-2-32b-fc-r"),
    stops=("<|eot_id|>", "<|im_end|>"),
    reasoning=THINK,
    calls=(
        array("[$calls]"),
        array("<tool_call>[$calls]</tool_call>"),
        array("[TOOL_CALLS][$calls]"),
        array("```json\n[$calls]\n```", "```\n[$calls]\n```"),
    ),
)

APERTUS = Format(
    name="apertus",
    aliases=("apertus2509",),
    models=("swiss-ai/Apertus-8B-Instruct-2509",),
    controls=("<|inner_prefix|>", "<|inner_suffix|>", "<|tools_prefix|>", "<|tools_suffix|>"),
    turn="<|assistant_start|>",
    stops=("<|assistant_end|>", "<|tools_suffix|>"),
    reasoning="<|inner_prefix|>$text<|inner_suffix|>",
    calls=Calls(
        section="<|tools_prefix|>[$calls]<|tools_suffix|>",
        separator=", ",
        body=Envelope("{$name: $json}"),
    ),
)

NEMOTRON_JSON = Format(
    name="nemotron_json",
    models=("nvidia/NVIDIA-Nemotron-Nano-9B-v2",),
    turn="<SPECIAL_11>Assistant\n",
    stops=("<SPECIAL_12>",),
    reasoning=THINK_IN_LINES,
    starts_in_reasoning=True,
    content="$text\n",
    calls=Calls(
        gap="\n\n", section="<TOOLCALL>[$calls]</TOOLCALL>", separator=", ", body=Envelope()
    ),
)
LLAMA_NEMOTRON = variant(
    NEMOTRON_JSON,
    "nvidia/Llama-3_3-Nemotron-Super-49B-v1_5",
    turn=LLAMA3_JSON.turn,
    stops=LLAMA3_JSON.stops,
    starts_in_reasoning=False,
    content="$text",
    calls=array("<TOOLCALL>[$calls]</TOOLCALL>"),
)

APRIEL = Format(
    name="apriel",
    models=("ServiceNow-AI/Apriel-1.6-15b-Thinker",),
    turn="<|begin_assistant|>\n",
    stops=("<|end|>",),
    reasoning="Here are my reasoning steps:\n$text\n[BEGIN FINAL RESPONSE]\n",
    starts_in_reasoning=True,
    calls=array("\n<tool_calls>[$calls]</tool_calls>"),
    end="\n",
)

SARASHINA = Format(
    name="sarashina",
    models=("sbintuitions/sarashina2.2-3b-instruct-v0.1",),
    controls=("<|tool_calls|>",),
    stops=("</s>",),
    calls=Calls(
        section="<|tool_calls|>[$calls]",
        separator=", ",
        body=Envelope("{'name': $name, 'arguments': $json}"),
    ),
)

FORMATS = (
    GRANITE, GRANITE33, PHI4_MINI, XLAM, APERTUS, NEMOTRON_JSON, LLAMA_NEMOTRON, APRIEL, SARASHINA,
)  # fmt: skip
