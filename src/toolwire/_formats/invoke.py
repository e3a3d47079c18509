"""Other tags with `name` attributes. ERNIE 5.5 writes:

<ernie:tool_call>
<invoke name="find">
<parameter name="q">tea</parameter>
</invoke>
</ernie:tool_call>
"""

from .._core.bodies import PYTHON
from .._core.description import Calls, Format, Params
from .common import OFF, ON, THINK_IN_LINES, THINK_TOKENS

ERNIE55 = Format(
    name="ernie55",
    stops=("<|ernie:im_end|>",),
    reasoning="<ernie:think>$text</ernie:think>",
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(
        section="\n<ernie:tool_call>\n$calls</ernie:tool_call>",
        call='<invoke name="$name">\n$body</invoke>\n',
        body=Params('<parameter name="$key">$value</parameter>\n'),
    ),
)

STEP3 = Format(
    name="step3",
    models=("stepfun-ai/step3",),
    controls=THINK_TOKENS,  # its tokenizer spells the markers of calls in pieces
    turn="<|BOT|>assistant\n",
    stops=("<|EOT|>",),
    reasoning="<think>\n$text</think>",
    starts_in_reasoning=True,
    calls=Calls(
        section="<｜tool_calls_begin｜>\n$calls<｜tool_calls_end｜>\n",
        call=(
            '<｜tool_call_begin｜>\nfunction<｜tool_sep｜><steptml:invoke name="$name">'
            "$body</steptml:invoke><｜tool_call_end｜>\n"
        ),
        body=Params('<steptml:parameter name="$key">$value</steptml:parameter>'),
    ),
)

MINICPM5 = Format(
    name="minicpm5",
    models=("openbmb/MiniCPM5-1B",),
    controls=("<function", "</function>", "<param", "</param>", *THINK_TOKENS),
    turn="<|im_start|>assistant\n",
    stops=("<|im_end|>",),
    reasoning=THINK_IN_LINES,
    opened_by=ON,
    closed_by=OFF,
    calls=Calls(
        gap="\n",
        call='<function name="$name">$body</function>',
        separator="\n",
        body=Params(
            '<param name="$key">$value</param>',
            as_python=PYTHON,
            guard="<![CDATA[$value]]>",
            guarded="<&\n",
        ),
    ),
)

FORMATS = (ERNIE55, STEP3, MINICPM5)
