"""The usual ways of writing one model's id, reduced to a key."""

import re

_PACKAGING = re.compile(
    r"(?:[-_.](?:gguf|mlx|awq|gptq|bnb|exl\d|hf|unsloth|ud|dynamic|block|quantized|dwq|autoround"
    r"|(?:nv|mx)?fp\d+|bf16|f16|f32|int\d|\d+-?bits?|w\d+a\d+|i?q\d(?:_[a-z0-9]+)*|\d+-of-\d+))+$"
)
_SIZE = re.compile(r"-(?:[ae]?\d+(?:\.\d+)?[bm]|\d+e)(?=-|$)")


def keys_of(model: str) -> list[str]:
    """What a repository id, a file or a folder may call the model, likeliest first."""
    keys = []
    # A cache folder holds `models--owner--name`, and a quantiser's repository `owner_name`.
    for part in reversed(re.split(r"[/\\]|--", model[-1000:].lower())):
        key = _PACKAGING.sub("", part.partition(":")[0]).removeprefix("meta-")
        keys += [key, key.partition("_")[2]]
    return [key for key in keys if key]


def without_size(key: str) -> str:
    """The key that all sizes of a model share."""
    return _SIZE.sub("", key)
