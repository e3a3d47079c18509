"""Turns that are a series of messages, routed by their headers. gpt-oss writes, on one line:

<|channel|>analysis<|message|>Plan.<|end|>
<|start|>assistant to=functions.find<|channel|>commentary <|constrain|>json<|message|>{"q": "tea"}
"""

from dataclasses import replace

from .._core.description import Calls, Envelope, Format, Json, Messages, Params
from .common import variant

GPT_OSS = Format(
    name="gpt_oss",
    aliases=("openai", "openai_gptoss", "gpt-oss", "harmony"),
    models=("openai/gpt-oss-20b", "openai/gpt-oss-120b", "openai/gpt-oss-safeguard-20b"),
    controls=("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>"),
    turn="<|start|>assistant",
    stops=("<|return|>", "<|call|>", "<|endoftext|>"),
    messages=Messages(
        separator="<|start|>assistant",
        preamble="<|channel|>commentary<|message|>$text<|end|>",
        ignored=(
            " to=$name $any<|message|>$text",
            "<|channel|>${any}to=$name $any<|message|>$text",
        ),
    ),
    reasoning=(
        "<|channel|>analysis<|message|>$text<|end|>",
        "<|channel|>commentary to=assistant<|channel|>analysis<|message|>$text",
        "<|channel|>analysis$any<|message|>$text",
    ),
    content=(
        "<|channel|>final<|message|>$text<|return|>",
        "<|channel|>final to=user<|message|>$text",
        "<|channel|>commentary to=assistant<|channel|>final<|message|>$text",
        "<|channel|>final <|constrain|>json<|message|>$text",
        "<|channel|>$any<|message|>$text",
    ),
    calls=Calls(
        call=(
            " to=functions.$name<|channel|>commentary <|constrain|>json<|message|>$body<|call|>",
            "<|channel|>commentary to=functions.$name <|constrain|>json<|message|>$body<|call|>",
            " to=functions.$name $any<|message|>$body<|call|>",
            "<|channel|>${any}to=functions.$name $any<|message|>$body<|call|>",
        ),
        body=Json(),
    ),
)

# Every call but the last ends as other messages do, so a turn may hold several.
LLM_JP = variant(
    GPT_OSS,
    "llm-jp/llm-jp-4.1-8b-thinking",
    messages=Messages(
        separator=("<|end|><|start|>assistant", "<|start|>assistant"),
        preamble="<|channel|>commentary<|message|>$text",
    ),
    reasoning="<|channel|>analysis<|message|>$text",
    content=("<|channel|>final<|message|>$text", *GPT_OSS.content[1:]),
    calls=Calls(
        call=(
            " to=functions.$name<|channel|>commentary <|constrain|> json<|message|>$body",
            " to=functions.$name $any<|message|>$body",
            "<|channel|>${any}to=functions.$name $any<|message|>$body",
        ),
        body=Json(),
    ),
)

BEAM = replace(
    GPT_OSS,
    name="beam",
    aliases=(),
    models=("reflection/Beam-1.0-501B-A23B",),
    messages=Messages(separator=("<|end|><|start|>assistant", "<|start|>assistant")),
    reasoning="<|channel|>analysis<|message|>$text",
    # With no preamble, the answer may come before calls, and a stop token would end the turn there.
    content=("<|channel|>final<|message|>$text", *GPT_OSS.content[1:]),
    calls=Calls(
        call=(
            " to=$name<|channel|>analysis <|constrain|>xml<|message|>$body",
            " to=$name $any<|message|>$body",
            "<|channel|>${any}to=$name $any<|message|>$body",
        ),
        body=Params('<rfl:parameter name="$key">\n$value\n</rfl:parameter>', separator="\n"),
    ),
)

MUSE = Format(
    name="muse",
    aliases=("muse_glimmer",),
    models=("meta-models/Muse-Glimmer-30B",),
    controls=("<|start|>", "<|message|>", "<|eom|>"),
    turn="<|start|>assistant",
    stops=("<|eot|>", "<|end_of_text|>"),
    messages=Messages(
        separator=("<|eom|><|start|>assistant", "<|start|>assistant", "<|eom|>"),
        preamble=" to=commentary<|message|>$text",
        ignored=" to=$name<|message|>$text",
    ),
    reasoning=" to=self<|message|>$text",
    content=(" to=user<|message|>$text", "<|message|>$text"),
    calls=Calls(
        section=" to=$name<|message|><atem:function_calls>\n$call\n</atem:function_calls>",
        call='<atem:invoke name="$name">\n$body</atem:invoke>',
        body=Params('<atem:parameter name="$key">$value</atem:parameter>\n'),
        escapes=(("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), ("'", "&#39;")),
    ),
)
# A message with no recipient is Glimmer's answer, and Spark's reasoning.
MUSE_SPARK = variant(
    MUSE,
    "meta-models/Muse-Spark-Open-816B-A42B",
    aliases=("musespark",),
    reasoning=(" to=self<|message|>$text", "<|message|>$text"),
    content=" to=user<|message|>$text",
)

INKLING = Format(
    name="inkling",
    aliases=("inkling2",),
    models=("thinkingmachines/Inkling", "thinkingmachines/Inkling-Small"),
    controls=(
        "<|message_model|>",
        "<|content_thinking|>",
        "<|content_text|>",
        "<|content_invoke_tool_json|>",
        "<|end_message|>",
    ),
    turn="<|message_model|>",
    stops=("<|content_model_end_sampling|>",),
    messages=Messages(separator="<|message_model|>"),
    reasoning="<|content_thinking|>$text<|end_message|>",
    content="<|content_text|>$text<|end_message|>",
    calls=Calls(
        section=(
            "$name<|content_invoke_tool_json|>$call<|end_message|>",
            "<|content_invoke_tool_json|>$call<|end_message|>",
        ),
        body=Envelope('{"name":$name,"args":$json}'),
        sorts_keys=True,
    ),
)

SOLAR_OPEN = Format(
    name="solar_open",
    models=("upstage/Solar-Open-100B",),
    controls=(
        *(f"<|{word}|>" for word in ("begin", "think", "content", "end", "tool_calls")),
        *(f"<|tool_call:{word}|>" for word in ("begin", "name", "args", "end")),
    ),
    turn="<|begin|>assistant",
    stops=("<|flush|>", "<|calls|>"),
    messages=Messages(separator="<|begin|>assistant"),
    reasoning="<|think|>$text<|end|>",
    content="<|content|>$text<|end|>",
    calls=Calls(
        section="<|tool_calls|>$calls",
        call="<|tool_call:begin|>$id<|tool_call:name|>$name<|tool_call:args|>$body<|tool_call:end|>",
        body=Json(),
    ),
)

FORMATS = (GPT_OSS, LLM_JP, BEAM, MUSE, MUSE_SPARK, INKLING, SOLAR_OPEN)
