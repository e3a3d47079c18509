"""Request bodies: their limits, and errors that name the field at fault."""

import codecs
import json
from typing import Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from ..errors import invalid
from ..json_bytes import load_strictly

MAX_BODY_BYTES = 16 * 2**20
MAX_TOOLS = 512
# What a request leaves for the event loop to walk, while other streams wait.
MAX_MESSAGES = 20_000
MAX_VALUES = 100_000


class Fields(BaseModel):
    """An object in which null is as good as absent, as SDKs write it."""

    model_config = ConfigDict(allow_inf_nan=False)

    refused: ClassVar[dict[str, str]] = {}
    """Fields that would change the answer's meaning and cannot be honoured, each with why."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected an object")
        return {key: value for key, value in data.items() if value is not None}


F = TypeVar("F", bound=Fields)


def only(*values: object) -> Any:
    """A field that cannot be honoured, unless it asks for nothing."""

    def check(value: object) -> object:
        if value not in values:
            raise ValueError(f"only {json.dumps(values[0])} is supported")
        return value

    return AfterValidator(check)


def count_values(value: object) -> int:
    """The JSON values in it, at every depth."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count_values, inner))


def read_body(kind: type[F], body: bytes) -> tuple[F, bool]:
    """The request, and whether lone surrogates in it were replaced."""
    try:
        data, was_mended = load_strictly(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise invalid("body", f"not valid JSON in UTF-8: {error}") from None
    return read_fields(kind, data), was_mended


def read_fields(kind: type[F], data: object, path: str = "") -> F:
    """`path` is where `data` stands in the request."""
    for name, reason in kind.refused.items():
        if isinstance(data, dict) and data.get(name) not in (None, False, "", []):
            raise invalid(name, reason)
    try:
        return kind.model_validate(data)
    except ValidationError as errors:
        first = errors.errors(include_input=False)[0]
    path += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    reason = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        reason = "this field is not supported"
    raise invalid(path.lstrip(".")[:200] or "body", reason[0].lower() + reason[1:])
