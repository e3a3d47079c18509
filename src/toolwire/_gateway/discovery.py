"""Finding out what runs at an address: the kind of backend, and a model's format."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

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
from .http.redaction import Redactor
from .json_bytes import Raw
from .raw.dialects import BACKENDS
from .raw.prompts import REFUSALS
from .task import JsonObject, Task
from .upstream import Upstream, member

T = TypeVar("T")

_OWNERS = {"vllm": "vllm", "sglang": "sglang", "tensorrt_llm": "trtllm", "llamacpp": "llamacpp"}
_SWAPPER = "llama-swap"
"""It starts a server for a model on any request that names it."""

_TAIL_CHARACTERS, _TAIL_IDS = 1000, 128
_UNKNOWN = Format(name="unknown")
_HELLO = [{"role": "user", "content": "Hello."}]
_LOADING_SECONDS = 0.5
_FIXES = {
    "backend_unreachable": "; start it first, or give --backend and --format",
    "not_found": "; check --upstream, or give --backend chat if it has no list of models",
}


class FoundFormat(NamedTuple):
    format: Format | None
    """None for a model that goes by the chat route."""

    why: str
    is_settled: bool = True
    """False if the backend failed meanwhile. A 500 may be a template's refusal, or may pass."""


class Discovery:
    """Asks the backend only what it is asked, and generates nothing."""

    def __init__(self, upstream: Upstream, runner: asyncio.Runner, model: str | None) -> None:
        self._upstream, self._runner, self._wanted = upstream, runner, model
        self._cards: list[JsonObject] | None = None
        self._checkpoint, self._has_failed = "", False

    def _run(self, request: Coroutine[Any, Any, T]) -> T:
        try:
            return self._runner.run(request)
        except GatewayError as error:
            self._has_failed |= error.status >= 500 or error.code == "backend_busy"
            raise

    @property
    def model(self) -> str:
        return str(self._listed()[0]["id"]) if self._wanted is None else self._wanted

    @property
    def has_one_loaded_model(self) -> bool:
        """Asking about any other might load it. A LoRA adapter has a `parent`."""
        first, *others = self._listed()
        is_on_demand = "status" in first or first.get("owned_by") == _SWAPPER
        return not is_on_demand and all(card.get("parent") for card in others)

    def kind(self) -> tuple[str | None, str]:
        """The value of `--backend`, and how it is known. None if that depends on the model."""
        owner = str(next(iter(self._model_cards()), {}).get("owned_by"))
        if owner in _OWNERS:
            return _OWNERS[owner], "by its list of models"
        if owner == _SWAPPER:
            return None, "since it starts a server for each"
        kind, why = self._kind_by_any_route()
        # The kind holds until the gateway stops, so one failure must not decide it.
        return self._kind_by_any_route() if kind == "chat" and self._has_failed else (kind, why)

    def _kind_by_any_route(self) -> tuple[str, str]:
        with suppress(GatewayError):
            member(self._run(self._upstream.ask("/api/version")), "version", str)
            return "ollama", "by its native routes"
        return self.kind_by_routes()

    def kind_by_routes(self) -> tuple[str, str]:
        """A router lists models in its own name, and may still pass the engine's routes on."""
        for kind in ("llamacpp", "vllm", "sglang"):
            with suppress(GatewayError):
                self._render(kind, Task(model=self.model, messages=_HELLO))
                return kind, "by how it renders a prompt"
        return "chat", "since it has no route that renders a prompt"

    def fingerprint(self, kind: str) -> str | None:
        return self._run(Fingerprints(self._upstream, kind).of(self.model))

    def format(self, kind: str) -> FoundFormat:
        """From the backend's template, else from the model's id. Raises if the backend is away."""
        found = self._format(kind)  # which may quote the backend, and is logged
        why = Redactor(self._upstream.url, self._upstream.api_key).message(found.why)
        return FoundFormat(found.format, why, is_settled=not self._has_failed)

    def _format(self, kind: str) -> FoundFormat:
        if kind not in BACKENDS:
            return _not_found("it has no route that renders a prompt")
        self._checkpoint = self._find_checkpoint(kind)
        faults = []
        for find in (self._from_source, self._from_probes, self._from_a_call):
            try:
                if choice := find(kind):
                    return choice
            except (LearnError, GatewayError) as error:
                if isinstance(error, GatewayError) and not _is_refusal(error):
                    raise
                faults.append(error)
        if any(isinstance(fault, GatewayError) and fault.status == 404 for fault in faults):
            return _not_found(f"{faults[0]}; for raw completions, give --chat-template")
        if named := format_of_model(self._checkpoint):
            evidence = evidence_for(named.name)
            basis = f"; it rests on {evidence.phrase}" if evidence else ""
            return FoundFormat(named, f"{named.name}, by the model's id, since {faults[0]}{basis}")
        return _not_found(f"{faults[0]}; for raw completions, give --format")

    def _from_source(self, kind: str) -> FoundFormat | None:
        """llama-server continues a last message of the assistant's, but it shows its template."""
        properties = self._properties() if kind == "llamacpp" else {}
        names = {"tool_use": "chat_template_tool_use", "default": "chat_template"}
        source = choose_template({name: properties.get(key) for name, key in names.items()})
        if source is None:
            return None
        return _found(
            learn_checkpoint(with_tokens(Checkpoint(self._checkpoint, source), properties))
        )

    def _properties(self) -> JsonObject:
        """In router mode, only those of a named model have a template."""
        for path in (f"/props?model={quote(self.model, safe='', errors='replace')}", "/props"):
            with suppress(GatewayError):
                return self._run(self._upstream.ask(path))
        return {}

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

        return _found(learn_from(render, model=self._checkpoint))

    def _from_a_call(self, kind: str) -> FoundFormat | None:
        """Some backends render only a conversation that waits for the model."""
        asked, whole = (
            self._render(kind, Task(model=self.model, messages=messages, tools=[TOOL]))
            for messages in (CALL_HISTORY[:1], CALL_HISTORY)
        )
        fitting, named = fitting_formats(asked, whole), format_of_model(self._checkpoint)
        if named and named.name in [format.name for format in fitting]:
            return FoundFormat(
                named, f"{named.name}, by the model's id, and it reads the template's call"
            )
        if len(fitting) > 1:
            names = ", ".join(format.name for format in fitting)
            return _not_found(f"several formats read the template's call; give --format: {names}")
        return next(
            (FoundFormat(f, f"{f.name}, which reads the template's call") for f in fitting), None
        )

    def _render(self, kind: str, task: Task, *, prompts: bool = True) -> str:
        backend = BACKENDS[kind](self._upstream, _UNKNOWN)
        prompt = self._run(backend.render(task, prompts=prompts))
        return self._run(backend.text_of(task.model, prompt.source))

    def _find_checkpoint(self, kind: str) -> str:
        """What is behind a served name. In SGLang's list of models, `root` is that name again."""
        if kind == "sglang":
            with suppress(GatewayError):
                return member(self._run(self._upstream.ask("/model_info")), "model_path", str)
        card = card_of(self._model_cards(), self.model)
        return str(card.get("root") or card.get("id") or "")

    def _listed(self) -> list[JsonObject]:
        if not (cards := self._model_cards()):
            raise ToolwireError("the backend lists no model; load one, or give --backend")
        return cards

    def _model_cards(self) -> list[JsonObject]:
        if self._cards is None:
            self._cards = _cards_in(self._models())
        return self._cards

    def _models(self) -> list[object]:
        """llama-server answers 503 while it loads, and is often started just before the gateway."""
        deadline = time.monotonic() + self._upstream.timeout
        while True:
            try:
                return self._runner.run(self._upstream.models())
            except GatewayError as error:
                if (
                    error.status != 503
                    or "Loading model" not in str(error)
                    or time.monotonic() > deadline
                ):
                    raise ToolwireError(f"{error}{_FIXES.get(error.code, '')}") from None
            time.sleep(_LOADING_SECONDS)


class Fingerprints:
    """Tells cheaply whether a model's template is still the same."""

    def __init__(self, upstream: Upstream, kind: str | None) -> None:
        kinds = [kind] if kind else ["llamacpp", "vllm"]  # SGLang is asked as vLLM is
        self._backends = [BACKENDS[each](upstream, _UNKNOWN) for each in kinds]

    async def of(self, model: str) -> str | None:
        """From how it writes a call. None if the backend has no such model, or renders nothing."""
        for backend in self._backends:
            try:
                prompt = await backend.render(
                    Task(model=model, messages=CALL_HISTORY, tools=[TOOL])
                )
            except GatewayError as error:
                if not _is_refusal(error):
                    raise
                if error.status != 404:
                    return error.code
            else:
                return hashlib.sha256(_undated_end(prompt.source)).hexdigest()
        return None


def card_of(listed: Sequence[object], model: str) -> JsonObject:
    """The model's entry in the list of models. A server with one model may take any name."""
    cards = _cards_in(listed)
    for card in cards:
        aliases = card.get("aliases")
        if card["id"] == model or (isinstance(aliases, list) and model in aliases):
            return card
    return cards[0] if len(cards) == 1 and "status" not in cards[0] else {}


@contextmanager
def discovering(connect: Callable[[], Upstream], model: str | None) -> Iterator[Discovery]:
    """Over a connection of its own, since one belongs to its event loop."""
    upstream = connect()
    with asyncio.Runner() as runner:
        try:
            yield Discovery(upstream, runner, model)
        finally:
            runner.run(upstream.close())


def _cards_in(listed: Sequence[object]) -> list[JsonObject]:
    return [card for card in listed if isinstance(card, dict) and "id" in card]


def _is_refusal(error: GatewayError) -> bool:
    """As against a backend that is away or busy, which tells nothing about a model."""
    if "failed to load" in str(error):  # llama-server's router, which may hang if asked again
        return False
    return error.code in REFUSALS or error.status in (400, 404)


def _undated_end(source: str | Raw) -> bytes:
    """Templates write the date and the time, in the system message."""
    if isinstance(source, str):
        return re.sub(r"\d", "", source)[-_TAIL_CHARACTERS:].encode(errors="replace")
    return b",".join(bytes(source).rsplit(b",", _TAIL_IDS)[-_TAIL_IDS:])


def _not_found(reason: str) -> FoundFormat:
    return FoundFormat(None, f"the backend's chat route, since its format was not found: {reason}")


def _found(learned: Learned) -> FoundFormat:
    return FoundFormat(learned.format, learned.summary)
