"""A call's arguments, in each kind of body."""

from collections.abc import Callable, Iterable
from typing import Any

from .._core.description import Calls, Elements, Envelope, Json, Keywords, Params, Struct
from .._core.escapes import escaped
from .._core.exact_json import dump, quote, type_of
from .._core.template import fill
from .message import Invocation

_PYTHON_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), ord("\\"))}


def write_body(style: Calls, call: Invocation, index: int) -> str:
    arguments = reordered(call.arguments, style.in_order)
    match body := style.bodies[0]:
        case Json():
            return fill(body.template, json=dump(arguments))
        case Envelope() if body.is_python:
            name, id = repr(call.name), repr(call.id)
            return fill(body.template, name=name, json=_python(arguments), id=id, index=str(index))
        case Envelope():
            json = _compact(arguments, quote, quote) if body.is_compact else dump(arguments)
            name, id = quote(call.name), quote(call.id)
            return fill(body.template, name=name, json=json, id=id, index=str(index))
        case Params():
            params = [_param(body, escaped(style, key), value) for key, value in arguments.items()]
            return body.separator.join(params)
        case Elements():
            return _inside_element(body, arguments)
        case Keywords():
            return f"({', '.join([f'{k}={_keyword(body, v)}' for k, v in arguments.items()])})"
        case Struct():
            return _compact(arguments, str, lambda text: f"{body.quote}{text}{body.quote}")


def reordered(value: Any, order: Callable[[Iterable[str]], list[str]]) -> Any:
    if isinstance(value, dict):
        return {key: reordered(value[key], order) for key in order(value)}
    return [reordered(item, order) for item in value] if isinstance(value, list) else value


def _compact(value: object, key: Callable[[str], str], string: Callable[[str], str]) -> str:
    if isinstance(value, dict):
        members = [f"{key(k)}:{_compact(v, key, string)}" for k, v in value.items()]
        return f"{{{','.join(members)}}}"
    if isinstance(value, list):
        return f"[{','.join([_compact(item, key, string) for item in value])}]"
    return string(value) if type(value) is str else dump(value)


def _python(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join([f'{key!r}: {_python(v)}' for key, v in value.items()])}}}"
    if isinstance(value, list):
        return f"[{', '.join([_python(item) for item in value])}]"
    return str(value) if type_of(value) == "number" else repr(value)


def _not_string(value: object, as_python: tuple[str, ...]) -> str:
    return _python(value) if type_of(value) in as_python else dump(value)


def _param(body: Params, key: str, value: object) -> str:
    kind = type_of(value)
    text = str(value) if kind == "string" else _not_string(value, body.as_python)
    if kind == "string" and any(char in text for char in body.guarded):
        text = fill(body.guard, value=text)
    return fill(body.template, key=key, value=text, type=kind, is_string=dump(kind == "string"))


def _inside_element(body: Elements, value: object) -> str:
    if isinstance(value, dict):
        children = [(key, child) for key, child in value.items() if child is not None]
    elif isinstance(value, list):
        children = [(body.item, item) for item in value]
    else:
        return "" if value is None else value if isinstance(value, str) else dump(value)
    return "".join(
        [fill(body.template, key=k, value=_inside_element(body, v)) for k, v in children]
    )


def _keyword(body: Keywords, value: object) -> str:
    if type(value) is not str:
        return _not_string(value, body.as_python)
    inside = value.translate(_PYTHON_ESCAPES).replace(body.quote, f"\\{body.quote}")
    return f"{body.quote}{inside}{body.quote}"
