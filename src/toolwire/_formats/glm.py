"""GLM 4.5 to 5, and the models that write the same tags. GLM 4.7 writes:

Plan.</think>Ok.<tool_call>find<arg_key>q</arg_key><arg_value>tea</arg_value></tool_call>

GLM 4.5 puts each tag on a line of its own.
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Params
from .common import CALL_TOKENS, OFF, ON, THINK, THINK_TOKENS

PAIR = Params("<arg_key>$key</arg_key><arg_value>$value</arg_value>")
COMPACT = Calls(call="<tool_call>$name$body</tool_call>", body=PAIR)
IN_LINES = Calls(
    call="\n<tool_call>$name\n$body</tool_call>",
    body=Params("<arg_key>$key</arg_key>\n<arg_value>$value</arg_value>\n"),
)

GLM45 = Format(
    name="glm45",
    aliases=("glm",),
    models=("zai-org/GLM-4.5", "zai-org/GLM-4.5-Air", "zai-org/GLM-4.6"),
    controls=(
        *CALL_TOKENS, *THINK_TOKENS, "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>",
    ),
    turn="<|assistant|>",
    stops=("<|observation|>", "<|user|>", "<|endoftext|>"),
    reasoning="\n<think>$text</think>",
    closed_by=OFF,
    content="\n$text",
    calls=IN_LINES,
)  # fmt: skip

GLM47 = replace(
    GLM45,
    name="glm47",
    aliases=(),
    models=("zai-org/GLM-4.7", "zai-org/GLM-4.7-Flash", "zai-org/GLM-5", "zai-org/GLM-5.3"),
    reasoning=THINK,
    starts_in_reasoning=True,
    content="$text",
    calls=COMPACT,
)

LING3 = Format(
    name="ling3",
    models=("inclusionAI/Ling-3.0-flash",),
    turn="<role>ASSISTANT</role>",
    stops=("<|role_end|>",),
    reasoning="\n<think>$text</think>",
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(
        gap="\n",
        call="<tool_call>$name\n$body\n</tool_call>",
        separator="\n",
        body=Params("<arg_key>$key</arg_key>\n<arg_value>$value</arg_value>"),
    ),
)

LAGUNA = Format(
    name="poolside_v1",
    models=("poolside/Laguna-XS-2.1",),
    turn="<assistant>",
    stops=("</assistant>",),
    reasoning=THINK,
    opened_by=ON,
    closed_by=OFF,
    calls=COMPACT,
)
LAGUNA_S = replace(LAGUNA, models=("poolside/Laguna-S-2.1",), starts_in_reasoning=True)
LAGUNA_XS2 = replace(
    LAGUNA, models=("poolside/Laguna-XS.2",), reasoning="<think>\n$text\n</think>", calls=IN_LINES
)

FLINT = Format(name="flint", reasoning=THINK, calls=COMPACT)

SPARK25 = replace(FLINT, name="spark25", starts_in_reasoning=True, closed_by=OFF)

IQUEST_Q1 = replace(
    SPARK25,
    name="iquest_q1",
    calls=Calls(call="<iquest_tool_call>$name$body</iquest_tool_call>", body=PAIR),
)

XING4 = replace(
    SPARK25,
    name="xing4_0",
    calls=(
        replace(
            COMPACT, body=Params("<param_key>$key</param_key><param_value>$value</param_value>")
        ),
        Calls(section="<tool_call>$call</tool_call>", body=Envelope()),
    ),
)

IFM_SECTION = "<ifm|tool_calls>$calls</ifm|tool_calls>"
IFM_KEY, IFM_VALUE = "<ifm|arg_key>$key</ifm|arg_key>", "<ifm|arg_value>$value</ifm|arg_value>"

K2_HORIZON = Format(
    name="k2_horizon",
    reasoning=tuple(f"<ifm|{t}>$text</ifm|{t}>" for t in ("think", "think_fast", "think_faster")),
    starts_in_reasoning=True,
    calls=(
        Calls(
            section=IFM_SECTION,
            call="<ifm|tool_call>$name$body</ifm|tool_call>",
            body=(
                Params(IFM_KEY + IFM_VALUE),
                Params(f"{IFM_KEY}<ifm|arg_type>$type</ifm|arg_type>{IFM_VALUE}"),
            ),
        ),
        Calls(section=IFM_SECTION, call="<ifm|tool_call>$body</ifm|tool_call>", body=Envelope()),
    ),
)

FORMATS = (
    GLM45, GLM47, LING3, LAGUNA, LAGUNA_S, LAGUNA_XS2, FLINT, SPARK25, IQUEST_Q1, XING4, K2_HORIZON,
)  # fmt: skip
