"""Cohere Command.

<|START_THINKING|>Plan.<|END_THINKING|><|START_ACTION|>[
    {"tool_call_id": "0", "tool_name": "find", "parameters": {"q": "tea"}}
]<|END_ACTION|>
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format

TOKENS = ("<|START_THINKING|>", "<|END_THINKING|>", "<|START_ACTION|>", "<|END_ACTION|>")
RESPONSE, TEXT = ("<|START_RESPONSE|>", "<|END_RESPONSE|>"), ("<|START_TEXT|>", "<|END_TEXT|>")

COMMAND3 = Format(
    name="cohere_command3",
    models=(
        "CohereLabs/c4ai-command-r7b-12-2024",
        "CohereLabs/command-a-reasoning-08-2025",
        "CohereLabs/c4ai-command-a-03-2025",
    ),
    controls=(*TOKENS, *RESPONSE),
    sibling_markers=TEXT,
    turn="<|CHATBOT_TOKEN|>",
    stops=("<|END_OF_TURN_TOKEN|>",),
    reasoning="<|START_THINKING|>$text<|END_THINKING|>",
    content="<|START_RESPONSE|>$text<|END_RESPONSE|>",
    calls=Calls(
        section="<|START_ACTION|>[\n    $calls\n]<|END_ACTION|>",
        separator=",\n    ",
        body=Envelope('{"tool_call_id": "$index", "tool_name": $name, "parameters": $json}'),
    ),
)

COMMAND4 = replace(
    COMMAND3,
    name="cohere_command4",
    models=("CohereLabs/command-a-plus-05-2026", "CohereLabs/North-Mini-Code-1.0"),
    controls=(*TOKENS, *TEXT),
    sibling_markers=RESPONSE,
    starts_in_reasoning=True,
    closed_by={"reasoning": False},
    content="<|START_TEXT|>$text<|END_TEXT|>",
)

FORMATS = (COMMAND3, COMMAND4)
