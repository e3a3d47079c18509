"""Finding out what runs at an address: the kind of backend, and its model's format."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .._core.description import Format
from .._core.errors import LearnError, ToolwireError
from .._formats.evidence import evidence_for
from .._formats.registry import format_of_model
from .._learning import Learned, learn_from
from .._learning.api import learn_checkpoint
from .._templates import TemplateError
from .._templates.checkpoints import Checkpoint, choose_template, with_tokens
from .doctor import CALL_HISTORY, TOOL, fitting_formats
from .errors import GatewayError
from .raw.backends import BACKENDS
from .raw.prompts import REFUSALS
from .task import JsonObject, Task
from .upstream import Upstream

_OWNERS = {"vllm": "vllm", "sglang": "sglang", "tensorrt_llm": "trtllm", "llamacpp": "llamacpp"}
_UNKNOWN = Format(name="unknown")
_HELLO = [{"role": "user", "content": "Hello."}]
_LOADING_SECONDS = 0.5
_FIXES = {
    "backend_unreachable": "; start it first, or give --backend and --format",
    "not_found": "; check --upstream, or give --backend chat if it has no list of models",
}


class FoundFormat(NamedTuple):
    format: Format
    why: str


class Discovery:
    """Asks the backend only what it is asked, and generates nothing."""

    def __init__(self, upstream: Upstream, runner: asyncio.Runner, model: str | None) -> None:
        self._upstream, self._run, self._wanted = upstream, runner.run, model
        self._card: JsonObject | None = None

    @property
    def model(self) -> str:
        return self._wanted or str(self._model_card()["id"])

    def kind(self) -> tuple[str, str]:
        """The value of `--backend`, and how it is known."""
        owner = str(self._model_card().get("owned_by"))
        if owner in _OWNERS:
            return _OWNERS[owner], "by its list of models"
        # A router lists models in its own name, and may still pass the engine's routes on.
        for kind in ("llamacpp", "vllm", "sglang"):
            with suppress(GatewayError):
                self._render(kind, Task(model=self.model, messages=_HELLO))
                return kind, "by how it renders a prompt"
        return "chat", "since it has no route that renders a prompt"

    def format(self, kind: str) -> FoundFormat:
        """From the backend's template, else from the model's id."""
        faults = []
        for find in (self._from_source, self._from_probes, self._from_a_call):
            try:
                if choice := find(kind):
                    return choice
            except (LearnError, GatewayError) as error:
                faults.append(error)
        if any(isinstance(fault, GatewayError) and fault.status == 404 for fault in faults):
            raise ToolwireError(f"{faults[0]}; give --chat-template, or --backend chat")
        if named := format_of_model(self._root()):
            evidence = evidence_for(named.name)
            basis = f"; it rests on {evidence.phrase}" if evidence else ""
            return FoundFormat(named, f"{named.name}, by the model's id, since {faults[0]}{basis}")
        raise ToolwireError(f"cannot tell the format of {self.model!r}: {faults[0]}; give --format")

    def _from_source(self, kind: str) -> FoundFormat | None:
        """llama-server continues a last message of the assistant's, but it shows its template."""
        properties: JsonObject = {}
        if kind == "llamacpp":
            with suppress(GatewayError):
                properties = self._run(self._upstream.ask("/props"))
        names = {"tool_use": "chat_template_tool_use", "default": "chat_template"}
        source = choose_template({name: properties.get(key) for name, key in names.items()})
        if source is None:
            return None
        return _found(learn_checkpoint(with_tokens(Checkpoint(self._root(), source), properties)))

    def _from_probes(self, kind: str) -> FoundFormat:
        def render(
            messages: list[JsonObject], tools: list[JsonObject], options: JsonObject, prompts: bool
        ) -> str:
            task = Task(
                model=self.model, messages=messages, tools=tools, template_variables=options
            )
            try:
                return self._render(kind, task, prompts=prompts)
            except GatewayError as error:
                if error.code not in REFUSALS:
                    raise
                raise TemplateError(str(error)) from None

        return _found(learn_from(render, model=self._root()))

    def _from_a_call(self, kind: str) -> FoundFormat | None:
        """Some backends render only a conversation that waits for the model."""
        asked, whole = (
            self._render(kind, Task(model=self.model, messages=messages, tools=[TOOL]))
            for messages in (CALL_HISTORY[:1], CALL_HISTORY)
        )
        fitting, named = fitting_formats(asked, whole), format_of_model(self._root())
        if named and named.name in [format.name for format in fitting]:
            return FoundFormat(
                named, f"{named.name}, by the model's id, and it reads the template's call"
            )
        if len(fitting) > 1:
            names = ", ".join(format.name for format in fitting)
            raise ToolwireError(f"several formats read the template's call; give --format: {names}")
        return next(
            (FoundFormat(f, f"{f.name}, which reads the template's call") for f in fitting), None
        )

    def _render(self, kind: str, task: Task, *, prompts: bool = True) -> str:
        backend = BACKENDS[kind](self._upstream, _UNKNOWN)
        prompt = self._run(backend.render(task, prompts=prompts))
        return self._run(backend.text_of(task.model, prompt.source))

    def _root(self) -> str:
        """vLLM and SGLang tell the checkpoint behind a served name."""
        return str(self._model_card().get("root") or self.model)

    def _model_card(self) -> JsonObject:
        if self._card is None:
            cards = [card for card in self._models() if isinstance(card, dict) and "id" in card]
            if not cards:
                raise ToolwireError("the backend lists no model; load one, or give --backend")
            self._card = next((card for card in cards if card["id"] == self._wanted), cards[0])
        return self._card

    def _models(self) -> list[object]:
        """llama-server answers 503 while it loads, and is often started just before the gateway."""
        deadline = time.monotonic() + self._upstream.timeout
        while True:
            try:
                return self._run(self._upstream.models())
            except GatewayError as error:
                if (
                    error.status != 503
                    or "Loading model" not in str(error)
                    or time.monotonic() > deadline
                ):
                    raise ToolwireError(f"{error}{_FIXES.get(error.code, '')}") from None
            time.sleep(_LOADING_SECONDS)


@contextmanager
def discovering(connect: Callable[[], Upstream], model: str | None) -> Iterator[Discovery]:
    """Over a connection of its own, since one belongs to its event loop."""
    upstream = connect()
    with asyncio.Runner() as runner:
        try:
            yield Discovery(upstream, runner, model)
        finally:
            runner.run(upstream.close())


def _found(learned: Learned) -> FoundFormat:
    return FoundFormat(learned.format, learned.summary)
