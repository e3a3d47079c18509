"""What the formats page says that no description does. write_formats.py puts it together."""

# Where a description, a model id or an engine's name is from, if not from the evidence alone.
SOURCES = {
    "apriel": "llama.cpp's copy of the template of Apriel 1.6",
    "ergo": "`tokenizers/ergo.py` and `renderers/ergo.py` of vLLM 0.36.0",
    "ernie45": "its template's output in SMG's bellwether",
    "glm45": "`glm4` is in TensorRT-LLM's `tool_parser_factory.py`",
    "glm47": "`glm_moe_dsa` is in TensorRT-LLM's `reasoning_parser.py`",
    "gpt_oss": "for LLM-jp, llama.cpp's copy of its template, which was read",
    "granite4": "for Granite 4.1, llama.cpp's copy of its template",
    "hermes": "for Bielik, llama.cpp's copy of its template; for Jamba2 and Falcon-H1R, the parser "
    "that their model cards name; for Hermes 4, SMG's table of models, with Llama's turn assumed "
    "for the sizes built on Llama; for EXAONE 4.0, Axolotl's copy of its template; for K-EXAONE, "
    "its calls in SMG's bellwether and its turn in llama.cpp's `llama-chat.cpp`; for EXAONE 4.5, "
    "the parsers that its model card names, with K-EXAONE's turn assumed",
    "hunyuan_a13b": "the template in Tencent's Hunyuan-A13B repository",
    "hy_v4": "the calls of Hy4-preview in SMG's bellwether",
    "iquest_q1": "the calls of IQuest-Q1 in SMG's bellwether",
    "llama3_function": "llama.cpp's copy of the template of Functionary 3.1",
    "mimo": "the calls of MiMo-V2.5 in SMG's bellwether, and vLLM's recipe for V2.5-Pro",
    "minimax_m1": "llama.cpp's copy of the template, and for the reasoning vLLM's former `minimax` "
    "parser",
    "nemotron_json": "llama.cpp's copies of both templates, and for the name vLLM's recipe",
    "qwen35": "`qwen3_5` is in TensorRT-LLM's `reasoning_parser.py`; for LFM3, the pages on tool "
    "use and chat templates in Liquid AI's docs",
    "sarashina": "`sarashina.rs` of SMG, with the stop token assumed",
    "solar_open": "llama.cpp's copy of the template, and its `llama-vocab.cpp` for the stops",
    "step3": "its template's output and token ids in SMG's bellwether",
    "trinity": "its template's output in SMG's bellwether",
    "xlam": "the calls of Llama-xLAM-2 in SMG's bellwether, and vLLM's parser for the other forms",
    "zaya": "the calls of ZAYA1 in SMG's bellwether",
}

LEFT_OUT = {
    "`hf`, `response_template`": "They name no format, but load one from the checkpoint's "
    "tokenizer.",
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
ARRAY_ID = "An `id` inside a JSON array is kept, unless the arguments are streamed."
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
    "ergo": ["The reasoning is open by default, as in vLLM. SGLang opens it only on request."],
    "ernie45": ["The template puts more line breaks around calls than `render` does."],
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
    "minimax_m1": [NO_TEXT, "A call inside reasoning is text."],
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
    "solar_open": [NO_TEXT],
    "step3": [
        "Its template misspells `<｜tool_call_begin｜>` in past calls. This follows its prompt."
    ],
    "step3p5": ["Step 5 was checked against the engines' parsers only."],
    "xlam": [
        BARE,
        BARE_LIST,
        "A fence, plain or `json`, is its own markup, so one that ends the turn is a call.",
    ],
}
