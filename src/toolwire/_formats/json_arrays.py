"""Calls as a JSON array, behind one marker or another. Granite 3 writes:

<|tool_call|>[{"name": "find", "arguments": {"q": "tea"}}, {"name": "save", "arguments": {}}]
"""

from .._core.description import Calls, Envelope, Format
from .common import THINK, variant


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
    stops=("<|assistant_end|>",),
    reasoning="<|inner_prefix|>$text<|inner_suffix|>",
    calls=Calls(
        section="<|tools_prefix|>[$calls]<|tools_suffix|>",
        separator=", ",
        body=Envelope("{$name: $json}"),
    ),
)

FORMATS = (GRANITE, GRANITE33, PHI4_MINI, XLAM, APERTUS)
