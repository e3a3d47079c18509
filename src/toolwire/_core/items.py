"""The output items of OpenAI's Responses API."""

import os
from typing import Any


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def reasoning_item(text: str) -> dict[str, Any]:
    # In `content` and not `summary`, since only that comes back in the next request.
    content = [{"type": "reasoning_text", "text": text}]
    return _item("reasoning", "rs_", summary=[], content=content)


def message_item(text: str) -> dict[str, Any]:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return _item("message", "msg_", role="assistant", content=content)


def function_call_item(id: str, name: str, arguments: str) -> dict[str, Any]:
    return _item("function_call", "fc_", call_id=id, name=name, arguments=arguments)


def custom_call_item(id: str, name: str, input: str) -> dict[str, Any]:
    return _item("custom_tool_call", "ctc_", call_id=id, name=name, input=input)


def search_call_item(id: str) -> dict[str, Any]:
    return _item("tool_search_call", "tsc_", call_id=id, execution="client", arguments={})


def _item(type: str, prefix: str, **fields: Any) -> dict[str, Any]:
    return {"type": type, "id": new_id(prefix), "status": "completed", **fields}
