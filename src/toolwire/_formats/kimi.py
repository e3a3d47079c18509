"""Kimi K2 and K3, and the early thinking models, which call no tools.

K2:  Plan.</think>Ok.<|tool_calls_section_begin|><|tool_call_begin|>functions.find:0
     <|tool_call_argument_begin|>{"q": "tea"}<|tool_call_end|><|tool_calls_section_end|>

K3:  Plan.<|close|>think<|sep|><|open|>response<|sep|>Ok.<|close|>response<|sep|>
     <|open|>tools<|sep|><|open|>call tool="find" index="1"<|sep|>
     <|open|>argument key="q" type="string"<|sep|>tea<|close|>argument<|sep|>
     <|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|>

Neither writes the line breaks.
"""

from .._core.description import Calls, Format, Json, Params
from .common import OFF, THINK, THINK_TOKENS, variant

K2_CALL_TOKENS = (
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|tool_call_begin|>",
    "<|tool_call_argument_begin|>",
    "<|tool_call_end|>",
)

KIMI_K2 = Format(
    name="kimi_k2",
    models=("moonshotai/Kimi-K2.5", "moonshotai/Kimi-K2.6", "moonshotai/Kimi-K2.7-Code"),
    controls=(*THINK_TOKENS, *K2_CALL_TOKENS),
    turn="<|im_assistant|>assistant<|im_middle|>",
    stops=("<|im_end|>",),
    reasoning=THINK,
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(
        section=(
            "<|tool_calls_section_begin|>$calls<|tool_calls_section_end|>",
            "<|tool_call_section_begin|>$calls<|tool_call_section_end|>",
        ),
        call=(
            "<|tool_call_begin|>$id<|tool_call_argument_begin|>$body<|tool_call_end|>",
            "<|tool_call_begin|>$id<|tool_call_end|>",
        ),
        id=(
            "functions.$name:$index",
            "$name:$index",
            "functions.$name",
            "functions_${name}_$index",
        ),
        body=Json(),
    ),
)

# K2-Thinking opens its reasoning itself, and K2-Instruct has none.
KIMI_K2_THINKING = variant(
    KIMI_K2, "moonshotai/Kimi-K2-Thinking", starts_in_reasoning=False, closed_by={}
)
KIMI_K2_INSTRUCT = variant(
    KIMI_K2_THINKING,
    "moonshotai/Kimi-K2-Instruct",
    "moonshotai/Kimi-K2-Instruct-0905",
    controls=K2_CALL_TOKENS,
)

KIMI_K3 = Format(
    name="kimi_k3",
    models=("moonshotai/Kimi-K3",),
    controls=("<|open|>", "<|close|>", "<|sep|>"),
    turn='<|open|>message role="assistant"<|sep|>',
    stops=("<|end_of_msg|>",),
    reasoning="<|open|>think<|sep|>$text<|close|>think<|sep|>",
    starts_in_reasoning=True,
    closed_by=OFF,
    content="<|open|>response<|sep|>$text<|close|>response<|sep|>",
    writes_empty_content=True,
    calls=Calls(
        section="<|open|>tools<|sep|>$calls<|close|>tools<|sep|>",
        call='<|open|>call tool="$name" index="$number"<|sep|>$body<|close|>call<|sep|>',
        body=(
            Params('<|open|>argument key="$key" type="$type"<|sep|>$value<|close|>argument<|sep|>'),
            Json('<|open|>json type="object"<|sep|>$json<|close|>json<|sep|>'),
        ),
        escapes=(("&", "&amp;"), ('"', "&quot;")),
    ),
    end="<|close|>message<|sep|>",
)

KIMI_VL = Format(
    name="kimi",
    models=("moonshotai/Kimi-VL-A3B-Thinking", "moonshotai/Kimi-VL-A3B-Thinking-2506"),
    turn=KIMI_K2.turn,
    stops=KIMI_K2.stops,
    reasoning="◁think▷$text◁/think▷",
)

FORMATS = (KIMI_VL, KIMI_K2, KIMI_K2_THINKING, KIMI_K2_INSTRUCT, KIMI_K3)
