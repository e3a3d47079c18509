"""The usual ways of writing one model's id, reduced to a key."""

import re

_PACKAGING = re.compile(
    r"(?:[-_.](?:gguf|mlx|awq|gptq|bnb|exl\d|hf|unsloth|ud|dynamic|block|quantized|dwq|autoround"
    r"|qat|i1|imatrix|(?:nv|mx)?fp\d+(?:-v\d)?|bf16|f16|f32|int\d|\d+-?bits?|\d(?:\.\d+)?bpw"
    r"|w\d+a(?:fp)?\d+|[it]?q\d(?:_[a-z0-9]{1,3}){0,3}|\d+-of-\d+))+$"
)
# A count of active parameters or of experts is part of the size only after a total.
_SIZE = re.compile(r"-e?\d+(?:\.\d+)?[bm](?:-a\d+(?:\.\d+)?[bm]|-\d+e)?(?=-|$)")


def keys_of(model: str) -> list[str]:
    """What a repository id, a file or a folder may call the model, likeliest first."""
    keys = []
    # A cache folder holds `models--owner--name`, and a quantiser's repository `owner_name`.
    for part in reversed(re.split(r"[/\\]|--", model[-1000:].lower())):
        name, _, tag = part.partition("@")[0].partition(":")
        if _SIZE.match(f"-{tag}"):
            keys += _tagged(_PACKAGING.sub("", f"{name}-{tag}"))
        key = _PACKAGING.sub("", name)
        keys += [key, key.partition("_")[2]]
    return [re.sub("[_ ]", "-", key).removeprefix("meta-") for key in keys if key]


def _tagged(key: str) -> list[str]:
    """Ollama's `name:size` drops the dash before a version, and means the model tuned for chat."""
    spellings = (key, re.sub(r"^([a-z]+)(?=\d)", r"\1-", key))
    return [spelling + suffix for suffix in ("", "-instruct", "-it") for spelling in spellings]


def without_size(key: str) -> str:
    """The key that all sizes of a model share."""
    return _SIZE.sub("", key)
