"""Llama 3 and 4. No marker is needed if the output is nothing but calls:

{"name": "find", "parameters": {"q": "tea"}}

[find(q="tea", n=2), save(o={'a': 1})]
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Json, Keywords
from .._core.template import each

BARE_JSON = Calls(separator="; ", body=Envelope('{"name": $name, "parameters": $json}'))

LLAMA3_JSON = Format(
    name="llama3_json",
    aliases=("llama3",),
    models=(
        "meta-llama/Llama-3.1-8B-Instruct",
        "meta-llama/Llama-3.2-3B-Instruct",
        "meta-llama/Llama-3.3-70B-Instruct",
    ),
    controls=("<|python_tag|>",),
    turn="<|start_header_id|>assistant<|end_header_id|>\n\n",
    stops=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"),
    calls=(BARE_JSON, replace(BARE_JSON, section="<|python_tag|>$calls")),
)

LLAMA3_FUNCTION = replace(
    LLAMA3_JSON,
    name="llama3_function",
    aliases=(),
    models=("meetkai/functionary-medium-v3.1",),
    controls=(),
    calls=Calls(call="<function=$name>$body</function>", body=Json()),
)

BARE_LIST = Calls(section="[$calls]", call="$name$body", separator=", ", body=Keywords())

PYTHONIC = Format(
    name="pythonic",
    models=("Team-ACE/ToolACE-8B",),
    stops=("<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eom|>", "<|end_of_text|>"),
    calls=(BARE_LIST, replace(BARE_LIST, section="<|python_start|>[$calls]<|python_end|>")),
)

LLAMA4_PYTHONIC = replace(
    PYTHONIC,
    name="llama4_pythonic",
    models=(
        "meta-llama/Llama-4-Scout-17B-16E-Instruct",
        "meta-llama/Llama-4-Maverick-17B-128E-Instruct",
    ),
    controls=("<|python_start|>", "<|python_end|>"),
    turn="<|header_start|>assistant<|header_end|>\n\n",
    stops=("<|eot|>", "<|eom|>", "<|end_of_text|>"),
    calls=(*each(PYTHONIC.calls), BARE_JSON),
)

LLAMA4_JSON = replace(
    LLAMA4_PYTHONIC,
    name="llama4_json",
    models=(),
    calls=(
        BARE_JSON,
        replace(BARE_JSON, section="<|python_start|>$calls<|python_end|>"),
        # Meta's template puts the tags around the content that comes before calls.
        replace(BARE_JSON, section="<|python_start|><|python_end|>$calls"),
    ),
)

FORMATS = (LLAMA3_JSON, LLAMA3_FUNCTION, PYTHONIC, LLAMA4_PYTHONIC, LLAMA4_JSON)
