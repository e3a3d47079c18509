"""A description as Python source: written like a built-in one, and read without being run."""

import ast
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from .._core.description import (
    Calls,
    Elements,
    Envelope,
    Format,
    Json,
    Keywords,
    Messages,
    Params,
    Struct,
)
from .._core.errors import DescriptionError
from .._formats.registry import get_format

_WIDTH = 100
_CLASSES = (Calls, Elements, Envelope, Format, Json, Keywords, Messages, Params, Struct)
_CALLABLE: dict[str, Callable[..., Any]] = {kind.__name__: kind for kind in _CLASSES}
_CALLABLE |= {"replace": replace, "get_format": get_format}


def write_source(format: Format) -> str:
    used: set[str] = set()
    target = f"{format.name.upper()} = "
    value = _write(format, "", _WIDTH, used)
    return f"from toolwire import {', '.join(sorted(used))}\n\n{target}{value}\n"


def _write(value: Any, indent: str, taken: int, used: set[str]) -> str:
    """On one line if that fits after the `taken` columns, else one item to a line."""
    items: list[tuple[str, object]]
    if is_dataclass(value):
        used.add(type(value).__name__)
        opener, closer, items = f"{type(value).__name__}(", ")", []
        for field in fields(value):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if (item := getattr(value, field.name)) != default:
                items.append((f"{field.name}=" if field.kw_only else "", item))
    elif isinstance(value, tuple):
        opener, closer, items = "(", ")", [("", item) for item in value]
    elif isinstance(value, dict):
        opener, closer, items = "{", "}", [(f"{_literal(k)}: ", v) for k, v in value.items()]
    else:
        return _literal(value)
    inner = f"{indent}    "
    texts = [label + _write(item, inner, len(inner + label), used) for label, item in items]
    comma = "," if opener == "(" and len(texts) == 1 else ""
    line = f"{opener}{', '.join(texts)}{comma}{closer}"
    if "\n" not in line and taken + len(line) < _WIDTH:
        return line
    return "\n".join([opener, *[f"{inner}{text}," for text in texts], indent + closer])


def _literal(value: object) -> str:
    """`repr` leaves nothing that could end the string, or act on a terminal."""
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text


def read_source(source: str) -> Format:
    """The last format that the source assigns. It may hold only literals and the vocabulary."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise DescriptionError(f"not a description in Python: {error}") from None
    names: dict[str, Any] = {}
    found = None
    for statement in statements:
        try:
            match statement:
                case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                    pass
                case ast.Assign(targets=[ast.Name(id=name)], value=node):
                    value = names[name] = _evaluate(node, names)
                    found = value if isinstance(value, Format) else found
                case _:
                    raise DescriptionError("a description holds only imports and assignments")
        except (ValueError, TypeError, RecursionError) as error:
            raise DescriptionError(f"line {statement.lineno}: {error}") from None
    if found is None:
        raise DescriptionError("no Format is assigned to a name")
    return found


def _evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Tuple(elts=items):
            return tuple(_evaluate(item, names) for item in items)
        case ast.Dict(keys=keys, values=values) if None not in keys:
            pairs = zip(filter(None, keys), values, strict=True)
            return {_evaluate(key, names): _evaluate(value, names) for key, value in pairs}
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _CALLABLE:
            options = {str(k.arg): _evaluate(k.value, names) for k in node.keywords}
            return _CALLABLE[name](*[_evaluate(item, names) for item in node.args], **options)
    raise DescriptionError(
        f"{ast.unparse(node)[:60]} is not a literal, an earlier name or a class of the vocabulary; "
        "the file is read as data, and never run"
    )
