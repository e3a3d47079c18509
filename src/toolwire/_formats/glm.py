"""GLM 4.5 to 5, and the models that write the same tags. GLM 4.7 writes:

Plan.</think>Ok.<tool_call>find<arg_key>q</arg_key><arg_value>tea</arg_value></tool_call>

GLM 4.5 puts each tag on a line of its own.
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Params
from .common import CALL_TOKENS, OFF, ON, THINK, THINK_TOKENS, variant

PAIR = Params("<arg_key>$key</arg_key><arg_value>$value</arg_value>")
COMPACT = Calls(call="<tool_call>$name$body</tool_call>", body=PAIR)
IN_LINES = Calls(
    call="\n<tool_call>$name\n$body</tool_call>",
    body=Params("<arg_key>$key</arg_key>\n<arg_value>$value</arg_value>\n"),
)

GLM45 = Format(
    name="glm45",
    aliases=("glm", "glm4"),
    models=(
        "zai-org/GLM-4.5", "zai-org/GLM-4.5-Air", "zai-org/GLM-4.5V", "zai-org/GLM-4.6",
        "zai-org/GLM-4.6V", "zai-org/GLM-4.6V-Flash",
    ),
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
    aliases=("glm_moe_dsa",),
    models=(
        "zai-org/GLM-4.7",
        "zai-org/GLM-4.7-Flash",
        "zai-org/GLM-5",
        "zai-org/GLM-5.1",
        "zai-org/GLM-5.2",
    ),
    reasoning=THINK,
    starts_in_reasoning=True,
    content="$text",
    calls=COMPACT,
)
GLM53 = variant(GLM47, "zai-org/GLM-5.3", "zai-org/GLM-5.3-Flash", closed_by={})

LING3 = Format(
    name="ling3",
    models=("inclusionAI/Ling-3.0-flash", "inclusionAI/Ling-3.0-tiny"),
    controls=(*CALL_TOKENS, *THINK_TOKENS),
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
    controls=(*CALL_TOKENS, *THINK_TOKENS),
    turn="<assistant>",
    stops=("</assistant>", "〈|EOS|〉"),
    reasoning=THINK,
    opened_by=ON,
    closed_by=OFF,
    calls=COMPACT,
)
LAGUNA_S = variant(LAGUNA, "poolside/Laguna-S-2.1", starts_in_reasoning=True)
LAGUNA_XS2 = variant(
    LAGUNA,
    "poolside/Laguna-XS.2",
    "poolside/Laguna-M.1",
    reasoning="<think>\n$text\n</think>",
    prompt_trims_opener=True,
    content="\n$text",
    calls=IN_LINES,
    end="\n",
)

FLINT = Format(
    name="flint",
    models=("RecursiveSI/flint",),
    turn="<|assistant|>",
    stops=("<|observation|>", "<|user|>", "<|end_of_text|>"),
    reasoning=THINK,
    calls=COMPACT,
)

SPARK25 = Format(
    name="spark25",
    models=("XHToken/Spark-X2.5-4B",),
    turn="<|Bot|>",
    stops=("<｜end▁of▁sentence｜>",),
    reasoning=THINK,
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=COMPACT,
)

IQUEST_Q1 = Format(
    name="iquest_q1",
    models=("IQuestLab/IQuest-Q1",),
    turn="<|iquest_assistant|>",
    stops=("<|iquest_end|>",),
    reasoning=THINK,
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(call="<iquest_tool_call>$name$body</iquest_tool_call>", body=PAIR),
)

XING4 = replace(
    SPARK25,
    name="xing4_0",
    models=("XingChen-AGI/Xing4.0-29B-A4B",),
    turn="<_bot>",
    stops=("<_end>",),
    reasoning="<think>\n$text</think>",
    calls=(
        replace(
            COMPACT, body=Params("<param_key>$key</param_key><param_value>$value</param_value>")
        ),
        Calls(section="<tool_call>$call</tool_call>", body=Envelope()),
    ),
)

IFM_KEY, IFM_VALUE = "<ifm|arg_key>$key</ifm|arg_key>\n", "<ifm|arg_value>$value</ifm|arg_value>\n"
IFM_CALLS = Calls(
    section="<ifm|tool_calls>\n$calls</ifm|tool_calls>",
    call="<ifm|tool_call>$name\n$body</ifm|tool_call>\n",
    body=(
        Params(IFM_KEY + IFM_VALUE),
        Params(f"{IFM_KEY}<ifm|arg_type>$type</ifm|arg_type>\n{IFM_VALUE}"),
    ),
)

K2_HORIZON = Format(
    name="k2_horizon",
    models=("IFM/K2-Horizon-7B", "IFM/K2-Horizon-MoVA-36B-A4B"),
    turn="<|ifm|im_start|>assistant\n",
    stops=("<|ifm|im_end|>",),
    reasoning=tuple(f"<ifm|think{s}>\n$text</ifm|think{s}>" for s in ("", "_fast", "_faster")),
    starts_in_reasoning=True,
    calls=(
        IFM_CALLS,
        replace(IFM_CALLS, call="<ifm|tool_call>$body</ifm|tool_call>\n", body=Envelope()),
    ),
)

FORMATS = (
    GLM45, GLM47, GLM53, LING3, LAGUNA, LAGUNA_S, LAGUNA_XS2, FLINT, SPARK25, IQUEST_Q1, XING4,
    K2_HORIZON,
)  # fmt: skip
