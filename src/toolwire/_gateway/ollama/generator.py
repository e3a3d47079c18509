"""Generating from Ollama's `/api/chat`."""

import re
from contextlib import suppress

from ..._core.description import Format
from ..chat.generator import ChatGenerator
from ..chat.providers import engine
from ..errors import ContextError, GatewayError, Notice
from ..task import JsonObject, Task
from ..turn.constraint import Constraint
from ..turn.resources import Resources
from ..upstream import EventStream, member
from .request import OWN_FIELDS, call_schema, native_body
from .schemas import shown_tools
from .stream import OllamaStream

_SMALL_BYTES = 2**17
_DEFAULTS = {"temperature": 0.8, "top_p": 0.9}
_PARAMETER = re.compile(r"^(\w+) +(\d+(?:\.\d+)?)$", re.M)


class OllamaGenerator(ChatGenerator):
    own_fields = OWN_FIELDS

    def __init__(self, resources: Resources, format: Format | None) -> None:
        super().__init__(resources, format, engine("ollama")._replace(takes_markup=True))

    async def send(
        self, task: Task, constraint: Constraint, warnings: list[str], *, is_retry: bool = False
    ) -> EventStream:
        body, ignored = native_body(self.body(task, constraint))
        if any("images" in message for message in body["messages"]):
            await self._check_media(task.model)
        if ignored:
            warnings.append(
                Notice(
                    "field_left_out",
                    f"Ollama has no such fields, so they are not sent: {_listed(ignored)}",
                )
            )
        if tools := body.get("tools"):
            is_small = task.size < _SMALL_BYTES
            body["tools"], moved = await self.helpers.run(is_small, shown_tools, tools)
            if moved:
                where = "so the model reads them in descriptions"
                warnings.append(
                    Notice(
                        "schema_rewritten",
                        f"Ollama drops these schema keywords, {where}: {_listed([*moved])}",
                    )
                )
            # Ollama ignores `tool_choice`. The model first has its chance in its own format.
            if is_retry and constraint.choice.mode == "required":
                schema = await self.helpers.run(is_small, call_schema, tools)
                with suppress(GatewayError):  # it may not take the schema
                    return await self._open(body | {"format": schema}, is_call=True)
        return await self._open(body, is_call=False)

    async def default_sampling(self, model: str) -> JsonObject:
        """The Modelfile's, which come as lines of text, or else Ollama's own."""
        shown = await self.upstream.ask("/api/show", {"model": model})
        own = _PARAMETER.findall(str(shown.get("parameters")))
        return _DEFAULTS | {name: float(value) for name, value in own}

    async def _open(self, body: JsonObject, *, is_call: bool) -> EventStream:
        try:
            response = await self.upstream.open("/api/chat", body)
        except ContextError as error:
            context = await self._context(body["model"])
            size = f" of {context} tokens" if context else ""
            message = f"{error}{size}; OLLAMA_CONTEXT_LENGTH or the model's num_ctx sets it"
            raise ContextError(message, None, context) from None
        return OllamaStream(response, self.upstream.timeout, is_call=is_call)

    async def _context(self, model: str) -> int | None:
        with suppress(GatewayError):
            for loaded in member(await self.upstream.ask("/api/ps"), "models", list):
                if isinstance(loaded, dict) and loaded.get("name") in (model, f"{model}:latest"):
                    return member(loaded, "context_length", int)
        return None

    async def _check_media(self, model: str) -> None:
        """Ollama drops media that a model cannot take, and tells neither it nor the client."""
        able = ["vision"]
        with suppress(GatewayError):
            shown = await self.upstream.ask("/api/show", {"model": model})
            able = member(shown, "capabilities", list)
        if "vision" not in able and "audio" not in able:
            raise GatewayError(400, "backend_rejected", "the model takes no images or audio")


def _listed(names: list[str]) -> str:
    return ", ".join(sorted(names))[:200]
