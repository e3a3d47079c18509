"""The sampling that a checkpoint asks for, if its files are on this machine."""

from contextlib import suppress
from pathlib import Path

from ..json_bytes import load
from ..task import JsonObject

SAMPLING_DEFAULTS = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")


def sampling_defaults(checkpoint: str) -> JsonObject | None:
    """From a folder, or for a hub id from the hub's cache. None if it is in neither."""
    with suppress(OSError, ValueError):
        if folder := _folder_of(checkpoint):
            file = folder / "generation_config.json"
            config = load(file.read_text("utf-8-sig").encode()) if file.is_file() else {}
            if isinstance(config, dict):
                given = {name: config.get(name) for name in SAMPLING_DEFAULTS}
                return {name: v for name, v in given.items() if isinstance(v, int | float)}
    return None


def _folder_of(checkpoint: str) -> Path | None:
    if any(Path(checkpoint, name).is_file() for name in ("config.json", "generation_config.json")):
        return Path(checkpoint)
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:  # the gateway does not need it otherwise
        return None
    cached = try_to_load_from_cache(checkpoint, "generation_config.json")
    return Path(cached).parent if isinstance(cached, str) else None
