"""What learning needs of a checkpoint, wherever that is kept. No code of its own is run."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .._core.errors import LearnError
from .._learning.probes import JsonObject
from .sandbox import MAX_SOURCE, require

_SPECIAL = ("bos", "eos", "pad", "unk")
_TEMPLATE_FILES = (
    "additional_chat_templates/tool_use.jinja", "chat_template.jinja", "chat_template.json",
)  # fmt: skip
_GGUF_ADDED = (3, 4)  # the token types CONTROL and USER_DEFINED


class Checkpoint(NamedTuple):
    name: str = ""
    template: str | None = None
    special_tokens: JsonObject = {}  # noqa: RUF012 - never changed
    stops: tuple[str, ...] = ()
    tokens: frozenset[str] | None = None
    """The tokenizer's added tokens, if it is there."""


def read_checkpoint(checkpoint: object) -> Checkpoint:
    if not isinstance(checkpoint, str | os.PathLike):
        return _from_tokenizer(checkpoint)
    name = os.fspath(checkpoint)
    if "{%" in name or "{{" in name:
        raise LearnError("this is a template's source, not a checkpoint: pass it as template=")
    path = Path(os.path.expanduser(name))
    if name and os.path.isdir(path):
        return _from_files(os.path.abspath(path), lambda file: path / file)
    if os.path.isfile(path):
        return _from_file(path)
    if isinstance(checkpoint, str) and is_hub_id(name):
        return _from_files(name, lambda file: _download(name, file))
    raise LearnError(f"{name[:200]!r} is not a folder, a file or a hub id such as owner/model")


def is_hub_id(name: str) -> bool:
    """Not a mistyped path, which is nothing to ask the hub about."""
    is_path = name.endswith((".gguf", ".jinja", ".json", ".py")) or os.path.isdir(
        name.split("/")[0]
    )
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not is_path


def read_text(path: Path, limit: int = -1) -> str:
    """As any editor may have saved it."""
    with path.open("rb") as file:
        data = file.read(4 * limit + 4 if limit >= 0 else -1)
    if data.startswith(b"version https://git-lfs"):
        raise LearnError(f"{path} is a Git LFS pointer: run `git lfs pull`")
    if 0 <= 4 * limit < len(data):
        raise LearnError(f"{path} is longer than {limit:,} characters")
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise LearnError(f"{path} is not UTF-8 ({error.reason}); save it as UTF-8") from None
    return text.replace("\r\n", "\n")


def _read_json(path: Path | None) -> JsonObject:
    if path is None or not path.is_file():
        return {}
    text = read_text(path)
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LearnError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(found, dict):
        raise LearnError(f"{path} must hold a JSON object")
    return found


def _from_file(path: Path) -> Checkpoint:
    """A GGUF file, or a template or configuration, which the files beside it complete."""
    with path.open("rb") as file:
        if file.read(4) == b"GGUF":
            return _from_gguf(path)
    if path.suffix == ".json":
        template = _choose(_read_json(path).get("chat_template"))
    else:
        template = read_text(path, MAX_SOURCE)
    if path.suffix == ".gguf":
        raise LearnError(f"{path} is not a GGUF file")
    if path.name in (*_TEMPLATE_FILES, "tokenizer_config.json", "config.json"):
        beside = read_checkpoint(path.parent)
        return beside._replace(template=template or beside.template)
    return Checkpoint(path.name, template)


def _from_files(name: str, find: Callable[[str], Path | None]) -> Checkpoint:
    config = _read_json(find("tokenizer_config.json"))
    template = None
    for path in filter(None, map(find, _TEMPLATE_FILES)):
        if path.is_file():
            is_json = path.suffix == ".json"
            template = (
                _read_json(path).get("chat_template") if is_json else read_text(path, MAX_SOURCE)
            )
            break
    try:
        added = {int(id): t["content"] for id, t in config.get("added_tokens_decoder", {}).items()}
        if not added:  # transformers 5 lists them only in the tokenizer's own file
            listed = _read_json(find("tokenizer.json")).get("added_tokens", ())
            added = {token["id"]: token["content"] for token in listed}
        named = config if "eos_token" in config else _read_json(find("special_tokens_map.json"))
        special = {f"{kind}_token": named.get(f"{kind}_token") for kind in _SPECIAL}
        special = {k: v["content"] if isinstance(v, dict) else v for k, v in special.items() if v}
        generation = _read_json(find("generation_config.json")) or _read_json(find("config.json"))
        ids: Any = generation.get("eos_token_id")
        stops = [*map(added.get, ids if isinstance(ids, list) else [ids]), special.get("eos_token")]
    except LearnError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise LearnError(f"the tokenizer's files in {name} are malformed: {error!r}") from None
    template = _choose(template or config.get("chat_template"))
    return Checkpoint(
        name, template, special, _texts(stops), frozenset(_texts(added.values())) or None
    )


def _download(repository: str, file: str) -> Path | None:
    require("huggingface_hub", "reading a hub id")
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, file))
    except errors.EntryNotFoundError as error:
        if file != "tokenizer_config.json" or not isinstance(error, FileNotFoundError):
            return None
        cause = "the hub cannot be reached"
    except Exception as error:  # noqa: BLE001 - its HTTP library differs between versions
        cause = " ".join(str(error).split())[:300]
    raise LearnError(f"{repository} is not a folder, and cannot be fetched from the hub: {cause}")


def _from_gguf(path: Path) -> Checkpoint:
    require("gguf", "reading a GGUF file")
    from gguf import GGUFReader
    from numpy import asarray

    class Reader(GGUFReader):
        def __setattr__(self, name: str, value: Any) -> None:
            """It slices its `memmap` for every token, and a plain array is four times as fast."""
            super().__setattr__(name, asarray(value) if name == "data" else value)

    try:
        fields = Reader(path).fields
    except (ValueError, IndexError, KeyError, OverflowError, MemoryError) as error:
        raise LearnError(f"{path} is a damaged or incomplete GGUF file: {error}") from None

    def value(key: str) -> Any:
        field = fields.get(f"tokenizer.{key}")
        return None if field is None else field.contents()

    texts = dict(enumerate(value("ggml.tokens") or ()))
    added = [texts.get(n) for n, t in enumerate(value("ggml.token_type") or ()) if t in _GGUF_ADDED]
    named = {k: texts.get(value(f"ggml.{k}_token_id")) for k in ("bos", "eos", "eot", "eom")}
    return Checkpoint(
        str(path),
        _choose(value("chat_template.tool_use") or value("chat_template")),
        {f"{kind}_token": named[kind] for kind in ("bos", "eos") if named[kind]},
        _texts([named["eos"], named["eot"], named["eom"]]),
        frozenset(_texts(added)) or None,
    )


def _from_tokenizer(tokenizer: Any) -> Checkpoint:
    """It does not know the generation config, which its folder may hold."""
    if not hasattr(tokenizer, "chat_template"):
        raise LearnError(
            "expected a folder, a GGUF file, a hub id or a transformers tokenizer, "
            f"not {type(tokenizer).__name__}"
        )
    name = str(getattr(tokenizer, "name_or_path", ""))
    named = {f"{kind}_token": getattr(tokenizer, f"{kind}_token", None) for kind in _SPECIAL}
    special = {key: str(token) for key, token in named.items() if token}
    added: dict[str, int] = getattr(tokenizer, "get_added_vocab", dict)()
    saved = _from_files(name, Path(name).joinpath).stops if os.path.isdir(name) else ()
    stops = _texts([special.get("eos_token"), *saved])
    return Checkpoint(
        name, _choose(tokenizer.chat_template), special, stops, frozenset(added) or None
    )


def _choose(templates: object) -> str | None:
    """Of several named templates, the one for tools, as transformers chooses."""
    if isinstance(templates, list):
        templates = {t.get("name"): t.get("template") for t in templates if isinstance(t, dict)}
    if isinstance(templates, dict):
        templates = templates.get("tool_use") or templates.get("default")
    return templates if isinstance(templates, str) else None


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(v for v in values if isinstance(v, str) and v.strip()))
