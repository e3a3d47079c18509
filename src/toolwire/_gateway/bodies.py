"""Request bodies: their limits, and errors that name the field at fault."""

import codecs
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import from_json
from starlette.requests import Request

from .errors import GatewayError, invalid

MAX_BODY_BYTES = 16 * 2**20
MAX_TOOLS = 512


class Fields(BaseModel):
    """An object in which null is as good as absent, as SDKs write it."""

    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected an object")
        return {key: value for key, value in data.items() if value is not None}


F = TypeVar("F", bound=Fields)


async def read_body(request: Request) -> bytes:
    too_large = GatewayError(413, "body_too_large", f"the body is over {MAX_BODY_BYTES >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for data in request.stream():
        body += data
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def read_fields(kind: type[F], body: bytes) -> F:
    try:
        data = from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise invalid("body", f"not valid JSON in UTF-8: {error}") from None
    try:
        return kind.model_validate(data)
    except ValidationError as errors:
        first = errors.errors(include_input=False)[0]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    reason = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        reason = "this field is not supported"
    raise invalid(path[1:200] or "body", reason[0].lower() + reason[1:])
