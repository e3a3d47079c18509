"""Dots.

<think>
Plan.
</think>

Ok.
<dots_function_call>
<invoke name="find">
<parameter name="q">
tea
</parameter>
</invoke>
</dots_function_call>
"""

from .._core.description import Calls, Envelope, Format, Params
from .common import OFF, THINK_IN_LINES, THINK_TOKENS

WRAPPER = "\n<dots_function_call>\n$call\n</dots_function_call>"

DOTS = Format(
    name="dots",
    models=("dots-studio/dots3-note-prev",),
    controls=(*THINK_TOKENS, "<dots_function_call>", "</dots_function_call>"),
    turn="<|assistant|>",
    stops=("<|endofassistant|>", "<|endoftext|>"),
    reasoning=THINK_IN_LINES,
    closed_by=OFF,
    calls=(
        Calls(
            section=WRAPPER,
            call='<invoke name="$name">\n$body</invoke>',
            body=Params('<parameter name="$key">\n$value\n</parameter>\n'),
        ),
        Calls(section=WRAPPER, body=Envelope()),
    ),
)

FORMATS = (DOTS,)
