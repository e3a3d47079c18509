"""Gemma 4 and FunctionGemma.

<|channel>thought
Plan.
<channel|><|tool_call>call:find{n:2,q:<|"|>tea<|"|>}<tool_call|>Ok.
"""

from .._core.description import Calls, Format, Struct
from .common import OFF

GEMMA4 = Format(
    name="gemma4",
    models=("google/gemma-4-31B-it", "google/gemma-4-26B-A4B-it"),
    controls=("<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>", '<|"|>'),
    turn="<|turn>model\n",
    result_ends=("<tool_response|>",),
    stops=("<|tool_response>", "<turn|>", "<eos>"),
    reasoning="<|channel>thought\n$text\n<channel|>",
    closed_by=OFF,
    writes_content_last=True,
    calls=Calls(
        call=("<|tool_call>call:$name$body<tool_call|>", "<|tool_call>:$name$body<tool_call|>"),
        body=Struct(quote='<|"|>'),
        sorts_keys="caseless",
    ),
)

FUNCTIONGEMMA = Format(
    name="functiongemma",
    models=("google/functiongemma-270m-it",),
    controls=("<start_function_call>", "<end_function_call>", "<escape>"),
    turn="<start_of_turn>model\n",
    result_ends=("<end_function_response>",),
    stops=("<start_function_response>", "<end_of_turn>", "<eos>"),
    calls=Calls(
        call="<start_function_call>call:$name$body<end_function_call>",
        body=Struct(quote="<escape>"),
        sorts_keys="caseless",
    ),
)

FORMATS = (GEMMA4, FUNCTIONGEMMA)
