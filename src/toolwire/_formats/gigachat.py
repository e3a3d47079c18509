"""GigaChat. Versions 3.5 and 4 write DeepSeek V4's tags with `GCML` for `DSML`, and 3.1 writes:

Ok.<|function_call|>{"name": "find", "arguments": {"q": "tea"}}
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Params
from .common import THINK_TOKENS, variant

# The line breaks are part of these tokens.
ROLE, END = "<|role_sep|>\n", "<|message_sep|>\n\n"
MARKED, AS_MESSAGE = "<|function_call|>$call", f"{END}function call{ROLE}$call"

GIGACHAT31 = Format(
    name="gigachat3",
    models=("ai-sage/GigaChat3.1-10B-A1.8B",),
    controls=("<|function_call|>",),
    turn=f"assistant{ROLE}",
    stops=("</s>",),
    calls=Calls(section=(MARKED, AS_MESSAGE), body=Envelope()),
)
GIGACHAT3 = variant(
    GIGACHAT31,
    "ai-sage/GigaChat3-10B-A1.8B",
    "ai-sage/GigaChat3-702B-A36B-preview",
    controls=(ROLE, END),
    calls=Calls(section=(AS_MESSAGE, MARKED), body=Envelope()),
)

G = "｜GCML｜"

GIGACHAT35 = Format(
    name="gigachat35",
    models=("ai-sage/GigaChat3.5-432B-A28B-Reasoning",),
    controls=(G, *THINK_TOKENS),
    turn=f"assistant{ROLE}",
    stops=(END.strip(), "</s>"),
    reasoning="<think>$text</think>\n\n",
    starts_in_reasoning=True,
    calls=Calls(
        gap="\n\n",
        section=f"<{G}tool_calls>\n$calls</{G}tool_calls>",
        call=f'<{G}invoke name="$name">\n$body</{G}invoke>\n',
        body=Params(f'<{G}parameter name="$key" string="$is_string">$value</{G}parameter>\n'),
    ),
)
GIGACHAT35_INSTRUCT = variant(
    GIGACHAT35,
    "ai-sage/GigaChat3.5-432B-A28B",
    starts_in_reasoning=False,
    opened_by={"reasoning": True},
)

GIGACHAT4 = replace(GIGACHAT35, name="gigachat4", models=(), closed_by={"reasoning": False})

FORMATS = (GIGACHAT31, GIGACHAT3, GIGACHAT35, GIGACHAT35_INSTRUCT, GIGACHAT4)
