"""A chat template and the tokens that go with it, wherever they are kept. No code is run."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from .._core.errors import LearnError, ToolwireError
from .._core.text_files import decode, load_json, name_of
from . import SPECIAL_TOKENS, JsonObject
from .gguf import read_metadata
from .sandbox import MAX_SOURCE, require

_JINJA_FILES = ("additional_chat_templates/tool_use.jinja", "chat_template.jinja")
_OWN_FILES = ("chat_template.jinja", "chat_template.json", "tokenizer_config.json", "config.json")
_TEMPLATE_NAMES = ("tool_use", "default")
_GGUF_ADDED = (3, 4)  # the token types CONTROL and USER_DEFINED

_Find: TypeAlias = Callable[[str], Path | None]


class Checkpoint(NamedTuple):
    name: str = ""
    template: str | None = None
    special_tokens: dict[str, str] = {}  # noqa: RUF012 - never changed
    """By name, such as `bos_token`."""
    stops: tuple[str, ...] = ()
    tokens: frozenset[str] | None = None
    """The tokenizer's added tokens, if it is there."""
    default_template: str | None = None
    """If it has several templates, the one for a conversation without tools."""
    response_template: JsonObject | None = None
    """How transformers reads the model's output, if the checkpoint says."""
    is_partial: bool = False
    """The hub could not be reached, so only the files in its cache were read."""

    def require_template(self) -> str:
        if self.template is not None:
            return self.template
        cause = " in the cache, and the hub cannot be reached" if self.is_partial else ""
        raise LearnError(f"{self.name or 'the tokenizer'} has no chat template{cause}")


def read_checkpoint(checkpoint: object) -> Checkpoint:
    """From a folder, a file, a hub id or a transformers tokenizer."""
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
        hub = _Hub(name, needed="tokenizer_config.json")
        return _from_files(name, hub.find)._replace(is_partial=hub.is_unreachable)
    raise LearnError(f"{name[:200]!r} is not a folder, a file or a hub id such as owner/model")


def read_tokenizer(checkpoint: object) -> JsonObject:
    """What `tokenizer.json` holds, with the tokens that only the configuration adds."""
    if not isinstance(checkpoint, str | os.PathLike):
        backend = getattr(checkpoint, "backend_tokenizer", None)
        return {} if backend is None else dict(load_json(backend.to_str()))
    name = os.path.expanduser(os.fspath(checkpoint))
    find = Path(name).joinpath if os.path.exists(name) else _Hub(name, needed="tokenizer.json").find
    if tokenizer := _read_json(find("tokenizer.json")):
        added = _read_json(find("tokenizer_config.json")).get("added_tokens_decoder", {})
        by_id = {int(id): token | {"id": int(id)} for id, token in added.items()}
        by_id |= {token["id"]: token for token in tokenizer.get("added_tokens", ())}
        tokenizer["added_tokens"] = [by_id[id] for id in sorted(by_id)]
    return tokenizer


def read_template(file: io.BufferedReader) -> Checkpoint:
    """A Jinja file or a configuration, with the special tokens of the configuration beside it."""
    path = Path(name_of(file))
    is_json = path.suffix.lower() == ".json"
    own = _json_in(file) if is_json else {}
    template = choose_template(own.get("chat_template")) if is_json else _text_in(file, MAX_SOURCE)
    config = _read_json(path.with_name("tokenizer_config.json")) or own
    config = _with_token_map(config, path.with_name)
    default = choose_template(own.get("chat_template"), "default")
    return with_tokens(Checkpoint(str(path), template, default_template=default), config)


def with_tokens(checkpoint: Checkpoint, config: JsonObject) -> Checkpoint:
    """`config` spells the special tokens as `tokenizer_config.json` does. The EOS is a stop."""
    special = _special_tokens(config)
    return checkpoint._replace(
        special_tokens=special,
        stops=_texts([special.get("eos_token")]),
        response_template=_object(config.get("response_template")),
    )


def choose_template(templates: object, name: str = "tool_use") -> str | None:
    """Of several named templates, the one for tools, as transformers chooses."""
    if isinstance(templates, list):
        templates = {t.get("name"): t.get("template") for t in templates if isinstance(t, dict)}
    if isinstance(templates, dict):
        templates = templates.get(name) or templates.get("default")
    return templates if isinstance(templates, str) else None


def is_hub_id(name: str) -> bool:
    """Not a mistyped path, which is nothing to ask the hub about."""
    is_path = name.endswith((".gguf", ".jinja", ".json", ".py")) or os.path.isdir(
        name.split("/")[0]
    )
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not is_path


def read_text(path: Path, limit: int | None = None) -> str:
    with path.open("rb") as file:
        return _text_in(file, limit)


def _text_in(file: io.BufferedReader, limit: int | None = None) -> str:
    texts, length = [], 0
    try:
        for text in decode(file):
            texts.append(text)
            length += len(text)
            if limit is not None and length > limit:
                raise LearnError(f"{name_of(file)} is longer than {limit:,} characters")
    except ToolwireError as error:
        raise LearnError(str(error)) from None
    if texts[0].startswith("version https://git-lfs"):
        raise LearnError(f"{name_of(file)} is a Git LFS pointer: run `git lfs pull`")
    return "".join(texts)


def _read_json(path: Path | None) -> JsonObject:
    if path is None or not path.is_file():
        return {}
    with path.open("rb") as file:
        return _json_in(file)


def _json_in(file: io.BufferedReader) -> JsonObject:
    text = _text_in(file)
    try:
        found = load_json(text)
    except ValueError as error:
        raise LearnError(f"{name_of(file)} is not valid JSON: {error}") from None
    if not isinstance(found, dict):
        raise LearnError(f"{name_of(file)} must hold a JSON object")
    return found


def _from_file(path: Path) -> Checkpoint:
    """A GGUF file, or a template or configuration, which the files beside it complete."""
    with path.open("rb") as file:
        if file.peek(4).startswith(b"GGUF"):
            return _from_gguf(path)
        if path.suffix == ".gguf":
            _text_in(file, MAX_SOURCE)  # it may be a Git LFS pointer
            raise LearnError(f"{path} is not a GGUF file")
        found = read_template(file)
    if path.name in _OWN_FILES:
        beside = read_checkpoint(path.parent)
        own = found if found.template else beside
        return beside._replace(template=own.template, default_template=own.default_template)
    return found._replace(name=path.name)


def _from_files(name: str, find: _Find) -> Checkpoint:
    config = _read_json(find("tokenizer_config.json"))
    try:
        added = {int(id): t["content"] for id, t in config.get("added_tokens_decoder", {}).items()}
        if not added:  # transformers 5 lists them only in the tokenizer's own file
            listed = _read_json(find("tokenizer.json")).get("added_tokens", ())
            added = {token["id"]: token["content"] for token in listed}
        special = _special_tokens(_with_token_map(config, find))
        generation = _read_json(find("generation_config.json")) or _read_json(find("config.json"))
        ids: Any = generation.get("eos_token_id")
        stops = [*map(added.get, ids if isinstance(ids, list) else [ids]), special.get("eos_token")]
    except LearnError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise LearnError(f"the tokenizer's files in {name} are malformed: {error!r}") from None
    template, default = _templates_in(config, find)
    tokens = frozenset(_texts(added.values()))
    declared = _object(config.get("response_template"))
    return Checkpoint(name, template, special, _texts(stops), tokens or None, default, declared)


def _templates_in(config: JsonObject, find: _Find) -> tuple[str | None, str | None]:
    """With tools and without. transformers' tokenizer never reads `chat_template.json`."""
    for_tools, default = (
        read_text(path, MAX_SOURCE) if path and path.is_file() else None
        for path in map(find, _JINJA_FILES)
    )
    if default:
        return for_tools or default, default
    templates = config.get("chat_template")
    templates = templates or _read_json(find("chat_template.json")).get("chat_template")
    return for_tools or choose_template(templates), choose_template(templates, "default")


def _with_token_map(config: JsonObject, find: _Find) -> JsonObject:
    """As in transformers, the map overrides a configuration that lists no added tokens."""
    if "added_tokens_decoder" not in config:
        return config | _read_json(find("special_tokens_map.json"))
    if {"bos_token", "eos_token"} <= config.keys():
        return config
    return _read_json(find("special_tokens_map.json")) | config


class _Hub:
    """A repository's files. Offline, one that is not cached counts as absent, unless `needed`."""

    def __init__(self, repository: str, needed: str) -> None:
        require("huggingface_hub", "reading a hub id")
        self._repository, self._needed, self.is_unreachable = repository, needed, False

    def find(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self._repository, file))
        except errors.LocalEntryNotFoundError:
            self.is_unreachable = True
            if file != self._needed:
                return None
            cause = f"the hub cannot be reached, and {file} is not in the cache"
        except errors.EntryNotFoundError:
            return None
        except Exception as error:  # noqa: BLE001 - its HTTP library differs between versions
            cause = " ".join(str(error).split())[:300]
        fault = f"{self._repository} is not a folder, and cannot be fetched from the hub"
        raise LearnError(f"{fault}: {cause}")


def _from_gguf(path: Path) -> Checkpoint:
    metadata = read_metadata(path)

    def value(key: str) -> Any:
        return metadata.get(f"tokenizer.{key}")

    texts = dict(enumerate(value("ggml.tokens") or ()))
    added = [texts.get(n) for n, t in enumerate(value("ggml.token_type") or ()) if t in _GGUF_ADDED]
    named = {k: texts.get(value(f"ggml.{k}_token_id")) for k in ("bos", "eos", "eot", "eom")}
    templates = {"tool_use": value("chat_template.tool_use"), "default": value("chat_template")}
    return Checkpoint(
        str(path),
        choose_template(templates),
        _special_tokens({"bos_token": named["bos"], "eos_token": named["eos"]}),
        _texts([named["eos"], named["eot"], named["eom"]]),
        frozenset(_texts(added)) or None,
        choose_template(templates, "default"),
    )


def _from_tokenizer(tokenizer: Any) -> Checkpoint:
    """It does not know the generation config, which its folder may hold."""
    if not hasattr(tokenizer, "chat_template"):
        raise LearnError(
            "expected a folder, a GGUF file, a hub id or a transformers tokenizer, "
            f"not {type(tokenizer).__name__}"
        )
    name = str(getattr(tokenizer, "name_or_path", ""))
    named = {key: getattr(tokenizer, key, None) for key in SPECIAL_TOKENS}
    named |= _special_tokens(getattr(tokenizer, "special_tokens_map", {}))
    special = {key: str(token) for key, token in named.items() if token}
    added: dict[str, int] = getattr(tokenizer, "get_added_vocab", dict)()
    saved = _from_files(name, Path(name).joinpath).stops if os.path.isdir(name) else ()
    stops = _texts([special.get("eos_token"), *saved])
    template, default = (choose_template(tokenizer.chat_template, n) for n in _TEMPLATE_NAMES)
    declared = _object(getattr(tokenizer, "response_template", None))
    return Checkpoint(name, template, special, stops, frozenset(added) or None, default, declared)


def _special_tokens(config: JsonObject) -> dict[str, str]:
    special, extra = {}, config.get("extra_special_tokens")
    config = config | extra if isinstance(extra, dict) else config
    for name in (name for name in config if name.endswith("_token")):
        match config[name]:
            case {"content": str() as token} | (str() as token) if token.strip():
                special[name] = token
    return special


def _object(value: object) -> JsonObject | None:
    return value if isinstance(value, dict) else None


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(v for v in values if isinstance(v, str) and v.strip()))
