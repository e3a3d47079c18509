"""Finding a format by its name, an engine's name for it, or a model's id."""

import threading
import warnings
from functools import lru_cache

from .._core.description import Format
from .._core.errors import DescriptionError, UnknownFormatError
from . import built_in

_ENTRY_POINT_GROUP = "toolwire.formats"

_formats: list[Format] = []
_by_name: dict[str, Format] = {}
_lock = threading.RLock()
_has_entry_points = False


def _add(format: Format) -> None:
    _formats.append(format)
    for name in _names_of(format):
        _by_name.setdefault(name, format)


def _names_of(format: Format) -> list[str]:
    return [name.lower() for name in (format.name, *format.aliases, *format.models)]


def _load_built_in() -> None:
    with _lock:
        if not _formats:
            for format in built_in():
                _add(format)


def register_format(format: Format) -> None:
    """Make a format known by its name, aliases and models, in this process.

    An installed package can do the same with an entry point in the group `toolwire.formats`, which
    names a `Format`, or a tuple or list of them. One that fails to load is skipped with a warning.

    Raises:
        DescriptionError: Another format has one of those names.
    """
    if not isinstance(format, Format):
        raise DescriptionError(f"expected a Format, not {type(format).__name__}")
    with _lock:
        _load_built_in()
        if format in _formats:
            return
        for name in (format.name, *format.aliases, *format.models):
            if owner := _by_name.get(name.lower()):
                raise DescriptionError(f"{name!r} already names the format {owner.name}")
        _add(format)
        _by_model.cache_clear()


def _load_entry_points() -> None:
    """Searching the installed packages is slow, so it waits until no built-in name will do."""
    global _has_entry_points
    with _lock:
        _load_built_in()
        if _has_entry_points:
            return
        _has_entry_points = True
        from importlib.metadata import entry_points

        for entry in entry_points(group=_ENTRY_POINT_GROUP):
            try:
                loaded = entry.load()
                for format in loaded if isinstance(loaded, tuple | list) else (loaded,):
                    register_format(format)
            except Exception as error:  # noqa: BLE001 - one package must not break every format
                warnings.warn(f"toolwire skips the format {entry.value}: {error}", stacklevel=3)


def list_formats() -> list[Format]:
    """Every format, built in or registered, sorted by name."""
    _load_entry_points()
    return [_by_name[name] for name in sorted({format.name for format in _formats})]


def every_format() -> list[Format]:
    """Every format and variant, in the order of registration: a family's original comes first."""
    _load_entry_points()
    return list(_formats)


def variants_of(format: Format) -> list[Format]:
    """The format, and those of its name that differ for some models."""
    _load_built_in()
    return [variant for variant in _formats if variant.name == format.name]


def get_format(name: str | Format) -> Format:
    """The format with this name, engine's parser name or model id.

    The id `acme/Acme-1-8B` is also found in these forms:

    - in any letter case, with any owner or none, and with `_` for `-`: `acme_1_8b`;
    - as a quantised repository or file: `someone/Acme-1-8B-AWQ`, `Acme-1-8B-Q4_K_M.gguf`;
    - as the last known part of a path or URL: `/models/Acme-1-8B/checkpoint-500`;
    - as an Ollama tag with a size: `acme1:8b`;
    - in another size, if the listed sizes share one format: `acme/Acme-1-70B`.

    Raises:
        UnknownFormatError: No format has that name or id.
    """
    if isinstance(name, Format):
        return name
    if not isinstance(name, str):
        raise UnknownFormatError(f"a format is named by a string, not {type(name).__name__}")
    key = name.strip().lower()
    found = _by_name.get(key) or _search(key)
    if found is None:
        from difflib import get_close_matches  # only this mistake needs it

        # A model with a similar id may well write another format.
        names = [] if "/" in key else [known for known in _by_name if "/" not in known]
        close = get_close_matches(key[:200], names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`toolwire formats` lists them"
        raise UnknownFormatError(f"unknown format {name[:200]!r}; {hint}")
    return found


def format_of_model(model: str) -> Format | None:
    """By a model's id alone. A server's `granite` need not write the format of that name."""
    _load_entry_points()
    return _by_model(model.strip().lower()[-1000:])


def _search(key: str) -> Format | None:
    """Load no more than it takes: most programs name one format, and it is a family's."""
    if not _formats and key:
        for format in built_in(like=key):
            if key in _names_of(format):
                return _by_name.setdefault(key, format)
    _load_built_in()
    if key not in _by_name:
        _load_entry_points()
    return _by_name.get(key) or _by_model(key[-1000:]) or _by_name.get(key.replace("-", "_"))


@lru_cache(maxsize=256)
def _by_model(model: str) -> Format | None:
    """The format of this model, else the one that its other sizes agree on."""
    from .model_ids import keys_of, without_size  # most programs name a format exactly

    # Of two owners' models with one name, the one registered first keeps the short forms.
    known = {key: f for f in reversed(_formats) for id in f.models for key in keys_of(id)[:1]}
    for key in keys_of(model):
        if key in known:
            return known[key]
        family = without_size(key)
        if family != key:
            found = {format for other, format in known.items() if without_size(other) == family}
            if len(found) == 1:
                return found.pop()
    return None
