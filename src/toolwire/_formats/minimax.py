"""MiniMax M1 to M3. With § for `]<]minimax[>[`, M3 writes:

<mm:think>Plan.</mm:think>Ok.§<tool_call>
§<invoke name="find">§<q>tea§</q>§<tags>§<item>green§</item>§</tags>§</invoke>
§</tool_call>
"""

from .._core.description import Calls, Elements, Envelope, Format, Params
from .common import THINK_IN_LINES, THINK_TOKENS

MINIMAX_M1 = Format(
    name="minimax_m1",
    models=("MiniMaxAI/MiniMax-M1-40k", "MiniMaxAI/MiniMax-M1-80k"),
    turn="<beginning_of_sentence>ai name=assistant\n",
    stops=("<end_of_sentence>",),
    reasoning=THINK_IN_LINES,
    calls_end_reasoning=False,
    calls=Calls(section="<tool_calls>\n$calls\n</tool_calls>", separator="\n", body=Envelope()),
)

MINIMAX_M2 = Format(
    name="minimax_m2",
    aliases=("minimax-m2", "minimax"),
    models=(
        "MiniMaxAI/MiniMax-M2",
        "MiniMaxAI/MiniMax-M2.1",
        "MiniMaxAI/MiniMax-M2.5",
        "MiniMaxAI/MiniMax-M2.7",
    ),
    controls=(*THINK_TOKENS, "<minimax:tool_call>", "</minimax:tool_call>"),
    turn="]~b]ai\n",
    stops=("[e~[",),
    reasoning=THINK_IN_LINES,
    starts_in_reasoning=True,
    calls=Calls(
        section="\n<minimax:tool_call>\n$calls</minimax:tool_call>",
        call=('<invoke name="$name">\n$body</invoke>\n', '<invoke name="$name"/>'),
        body=Params('<parameter name="$key">$value</parameter>\n'),
    ),
)

NS = "]<]minimax[>["

MINIMAX_M3 = Format(
    name="minimax_m3",
    aliases=("minimax-m3",),
    models=("MiniMaxAI/MiniMax-M3",),
    # The think markers are tokens too, but the model sometimes spells them in pieces.
    controls=(NS, "<tool_call>", "</tool_call>"),
    turn="]~b]ai\n",
    stops=("[e~[",),
    reasoning="<mm:think>$text</mm:think>",
    opened_by={"thinking_mode": "enabled"},
    closed_by={"thinking_mode": "disabled"},
    calls=Calls(
        section=f"{NS}<tool_call>\n$calls\n{NS}</tool_call>",
        call=f'{NS}<invoke name="$name">$body{NS}</invoke>',
        separator="\n",
        body=Elements(f"{NS}<$key>$value{NS}</$key>"),
    ),
)

FORMATS = (MINIMAX_M1, MINIMAX_M2, MINIMAX_M3)
