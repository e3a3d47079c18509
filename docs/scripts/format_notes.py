"""What the formats page says that no description does. write_formats.py puts it together."""

# How a description was checked against its models' chat template.
EVIDENCE = {
    "template, run": """
        deepseek_r1 deepseek_v3 deepseek_v41 gemma4 glm45 glm47 gpt_oss granite4 hermes inkling lfm2
        llama3_json mistral muse nemotron_v3 olmo3 poolside_v1 qwen3 qwen35 qwen36 qwen3_coder
    """,
    "template, read": """
        apertus cohere_command3 cohere_command4 flint gigachat3 gigachat35 gigachat4 k2_horizon
        ling3 minicpm5 minimax_m2 minimax_m3 seed_oss spark25 step3p5
    """,
    "port": "dots functiongemma granite_20b_fc hunyuan_a13b hy_v3 llama4_json xing4_0",
}

LEFT_OUT = {
    "`hf`, `response_template`": "They name no format, but load one from the checkpoint's "
    "tokenizer.",
    "`ergo`": "Its call markers are token ids whose spelling we could not find.",
    "`minicpmv`": "It rewrites a backslash and `n` in the text, and toolwire never alters text. "
    "`qwen35` reads its markup.",
    "`minimax_m2_append_think`, `minimax-append-think`": "They split nothing, but put `<think>` "
    "before the content. Use `minimax_m2`.",
}

BARE = (
    "Calls with no marker count only before any content, and must name a tool if `tools` is given."
)
BARE_LIST = "A list with no marker is whole only at its `]`, so a cut one gives no call at all."
LITERALS = "Arguments must be keywords with literal values."
ONE_CALL = "The template writes one call in a turn."
NO_TEXT = "The template writes no content beside calls."
SUFFIX = "Markers may end in `:opensource`. Another checkpoint's suffix needs a format of your own."
QUOTE = "A string cannot hold its own quote token, nor a bare key a `:` or `,`."
ARRAY_ID = "An `id` inside a JSON array is replaced by a new one."
THINKING = (
    "With no prompt the output starts outside reasoning, as in SGLang. vLLM starts inside it."
)

LIMITS = {
    "apertus": [
        "Reasoning that stays open around a call ends at the call, with `unclosed_reasoning`."
    ],
    "beam": [
        "The whitespace between parameters is unverified.",
        "A call ends with its message, so one that stops after any parameter counts as whole.",
    ],
    "cohere_command3": [NO_TEXT, "Citation tags stay in the content."],
    "cohere_command4": [NO_TEXT, "Citation tags stay in the content."],
    "deepseek_r1": ["Whitespace around `</think>` is kept."],
    "deepseek_v4": [THINKING],
    "deepseek_v41": [
        THINKING,
        "The Jinja template opens reasoning by default, so give the prompt or `in_reasoning`.",
    ],
    "functiongemma": [QUOTE],
    "gemma4": [QUOTE],
    "gigachat3": [ONE_CALL],
    "gpt_oss": [
        "Messages to built-in tools such as `python` are dropped, with `ignored_text`, unless a "
        "tool of that name is declared.",
        "Several messages on one channel are joined with nothing between them.",
    ],
    "granite": [
        "Granite 3.2 marks reasoning with plain phrases. A thought that quotes the second ends "
        "there, and whitespace around them is kept."
    ],
    "hunyuan_a13b": ["A call inside reasoning is text."],
    "hy_v3": [SUFFIX],
    "hy_v4": [SUFFIX],
    "internlm": ["Code for `<|interpreter|>` stays content."],
    "k2_horizon": ["The `xml_typed` and `json` modes are read, but only `xml` is written."],
    "kimi": ["It has reasoning and no tool calls."],
    "lfm2": [
        LITERALS,
        "Older templates do not escape strings. A backslash is read as Python reads it, and a "
        "quote that no letter follows ends the string.",
    ],
    "llama3_json": [BARE, ONE_CALL, "Calls to Llama's built-in tools stay content."],
    "llama4_json": [
        BARE,
        "Calls after content in `<|python_start|>` tags, as Meta's template writes them in "
        "history, stay text. A [learned](learning.md) format reads them.",
    ],
    "llama4_pythonic": [BARE, BARE_LIST, LITERALS],
    "minicpm5": ["XML entities in a value are not decoded: the template writes CDATA instead."],
    "minimax_m3": ["A null member cannot be written, nor an argument named `invoke`."],
    "mistral": [
        "A call inside reasoning is text.",
        ARRAY_ID,
        "To parse token ids, select the format by model id: tokenizers differ in their markers.",
    ],
    "mistral_v3": [ARRAY_ID],
    "muse": [
        "A message to `developer`, or one with no call for an undeclared tool, is dropped, with "
        "`ignored_text`.",
        "A message with no recipient is content for Glimmer and reasoning for Spark.",
    ],
    "nemotron_v3": [
        "Reasoning is never moved into empty content, as `force_nonempty_content` asks.",
        "Granite 4.2, whose parser names select it, was checked against those parsers only.",
    ],
    "olmo3": [LITERALS],
    "pythonic": [BARE, BARE_LIST, LITERALS],
    "qwen36": ["Nanbeige's JSON mode is `qwen3-thinking`."],
    "qwen4": [
        "A call inside reasoning is text.",
        "A broken block comes back as content, where SGLang raises an error.",
    ],
    "seed_oss": ["With `thinking_budget=0` the template writes into the thought: give the prompt."],
    "step3p5": ["Step 5 was checked against the engines' parsers only."],
    "xlam": [
        BARE,
        BARE_LIST,
        "A `json` fence is its own markup, so one that ends the turn is a call.",
    ],
}
