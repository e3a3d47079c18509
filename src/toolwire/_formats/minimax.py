"""MiniMax M3. With § for `]<]minimax[>[`:

<mm:think>Plan.</mm:think>Ok.§<tool_call>
§<invoke name="find">§<q>tea§</q>§<tags>§<item>green§</item>§</tags>§</invoke>
§</tool_call>
"""

from .._core.description import Calls, Elements, Format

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
    calls=Calls(
        section=f"{NS}<tool_call>\n$calls\n{NS}</tool_call>",
        call=f'{NS}<invoke name="$name">$body{NS}</invoke>',
        separator="\n",
        body=Elements(f"{NS}<$key>$value{NS}</$key>"),
    ),
)

FORMATS = (MINIMAX_M3,)
