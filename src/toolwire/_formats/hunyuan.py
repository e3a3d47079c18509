"""Tencent's Hunyuan A13B, Hy3 and Hy4. Hy3 writes:

Plan.</think>Ok.<tool_calls>
<tool_call>find<tool_sep>
<arg_key>q</arg_key>
<arg_value>tea</arg_value>
</tool_call>
</tool_calls>
"""

from .._core.description import Calls, Envelope, Format, Params
from .common import OFF, variant

HUNYUAN_A13B = Format(
    name="hunyuan_a13b",
    models=("tencent/Hunyuan-A13B-Instruct",),
    turn="<|extra_0|>",
    stops=("<|eos|>",),
    reasoning="<think>\n$text\n</think>\n",
    closed_by=OFF,
    calls_end_reasoning=False,
    content=("<answer>\n$text", "<answer>\n助手：$text", "助手：$text"),
    writes_empty_content=True,
    calls=Calls(section="<tool_calls>[$calls]</tool_calls>", separator=", ", body=Envelope()),
    end="\n</answer>",
)

SUFFIXES = ("", ":opensource")
"""Some checkpoints end every marker in a suffix."""

STOPS = tuple(f"<｜hy_eos{s}｜>" for s in SUFFIXES)
PAIRED = ("think", "tool_calls", "tool_call", "arg_key", "arg_value")
THINK = tuple(f"<think{s}>$text</think{s}>" for s in SUFFIXES)


def tags(s: str, *, in_lines: bool) -> Calls:
    n, sep = ("\n", f"<tool_sep{s}>\n") if in_lines else ("", "")
    return Calls(
        section=f"<tool_calls{s}>{n}$calls</tool_calls{s}>",
        call=f"<tool_call{s}>$name{sep}$body</tool_call{s}>{n}",
        body=Params(f"<arg_key{s}>$key</arg_key{s}>{n}<arg_value{s}>$value</arg_value{s}>{n}"),
    )


HY3 = Format(
    name="hy_v3",
    aliases=("hunyuan",),
    models=("tencent/Hy3-preview",),
    stops=STOPS,
    reasoning=THINK,
    opened_by={"reasoning_effort": ("low", "high")},
    closed_by={"reasoning_effort": "no_think"},
    calls=tuple(tags(s, in_lines=in_lines) for in_lines in (True, False) for s in SUFFIXES),
)
HY3_SUFFIXED = variant(
    HY3,
    "tencent/Hy3",
    controls=(
        *(f"<{end}{tag}:opensource>" for tag in PAIRED for end in ("", "/")),
        "<tool_sep:opensource>",
    ),
    turn="<｜hy_Assistant:opensource｜>",
    stops=("<｜hy_eos:opensource｜>",),
    reasoning=THINK[1],
    calls=tags(":opensource", in_lines=True),
)

HY4 = Format(
    name="hy_v4",
    stops=STOPS,
    reasoning=THINK,
    starts_in_reasoning=True,
    closed_by={"reasoning_effort": "no_think"},
    calls=tuple(tags(s, in_lines=False) for s in SUFFIXES),
)
HY4_SUFFIXED = variant(
    HY4,
    "tencent/Hy4-preview",
    stops=STOPS[::-1],
    reasoning=THINK[::-1],
    calls=tuple(tags(s, in_lines=False) for s in reversed(SUFFIXES)),
)

FORMATS = (HUNYUAN_A13B, HY3, HY3_SUFFIXED, HY4, HY4_SUFFIXED)
