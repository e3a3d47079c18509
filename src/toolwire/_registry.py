"""Finding a format by its name, an engine's name for it, or a model's id."""

from ._core.description import Format
from ._core.errors import UnknownFormatError
from ._formats import BUILT_IN

_NAMED: dict[str, Format] = {}
_KNOWN: dict[str, Format] = {}

for _format in BUILT_IN:
    _owner = _NAMED.setdefault(_format.name, _format)
    _KNOWN.update({name.lower(): _owner for name in (_format.name, *_format.aliases)})
    _KNOWN.update({model.lower(): _format for model in _format.models})


def list_formats() -> list[Format]:
    """Every format, by name."""
    return [_NAMED[name] for name in sorted(_NAMED)]


def get_format(name: str | Format) -> Format:
    """The format with this name, engine's tool-parser name or model id."""
    if isinstance(name, Format):
        return name
    if not isinstance(name, str):
        raise UnknownFormatError(f"a format is named by a string, not {type(name).__name__}")
    found = _KNOWN.get(name.strip().lower())
    if found is None:
        from difflib import get_close_matches  # only this mistake needs it

        close = get_close_matches(name.lower()[:200], _KNOWN, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`toolwire formats` lists them"
        raise UnknownFormatError(f"unknown format {name!r}; {hint}")
    return found
