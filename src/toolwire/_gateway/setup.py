"""Putting a gateway together from its flags, and from the backend where they are silent."""

from collections.abc import Callable
from typing import NamedTuple

from .._core.description import Format
from .._core.errors import LearnError, ToolwireError
from .._formats.evidence import caution_for
from .._learning.api import learn_checkpoint
from .._templates.chat_template import ChatTemplate
from .._templates.checkpoints import Checkpoint
from .chat.generator import ChatGenerator
from .chat.providers import engine
from .discovery import Discovery, discovering
from .models import ModelRouter
from .ollama.generator import OllamaGenerator
from .raw.dialects import BACKENDS
from .raw.generator import RawGenerator
from .router import Router
from .turn.resources import Policies, Resources
from .upstream import Upstream


class FlagError(ToolwireError):
    """The flags do not go together."""


class Setup(NamedTuple):
    generator: Router
    backend: str | None
    """None if each model has a server of its own."""

    choices: list[str]
    """What no flag has said, and why it was chosen."""


def assemble(
    connect: Callable[[], Upstream],
    policies: Policies,
    *,
    backend: str | None = None,
    format: Format | None = None,
    template: Checkpoint | None = None,
    model: str | None = None,
) -> Setup:
    """`template` is what `--chat-template` holds, and `model` the one to ask the backend about."""
    choices, resources = [], Resources(connect(), policies)
    with discovering(connect, model) as discovery:
        if backend is None:
            backend, why = discovery.kind()
            if backend is None and (format or template or policies.always_constrain):
                backend, why = discovery.kind_by_routes()  # these flags hold for every model
            choices.append(f"the backend is {backend or 'found for each model'}, {why}")
        if backend:
            _check_flags(backend, template, policies)
        if backend is None or (backend in BACKENDS and not (format or template)):
            router = ModelRouter(resources, connect, backend)
            return Setup(router, backend, [*choices, _first_format(router, discovery, backend)])
        if format is None and template:
            format = _learned_format(template, choices)
        elif format is None:
            choices.append("the format is found for each turn, from the model's id or its text")
        elif caution := caution_for(format.name):
            choices.append(caution)
    compiled = _compiled(template, format, choices) if template and format else None
    generator = build_generator(resources, backend, format, compiled)
    return Setup(generator, backend, choices)


def build_generator(
    resources: Resources, backend: str, format: Format | None, template: ChatTemplate | None
) -> Router:
    """For one format, or for a chat backend, which can do without."""
    if backend not in BACKENDS:
        kind = OllamaGenerator if backend == "ollama" else ChatGenerator
        return Router(resources, kind(resources, format), None)
    assert format is not None
    raw = RawGenerator(resources, BACKENDS[backend](resources.upstream, format), template)
    return Router(resources, ChatGenerator(resources, format, engine(backend)), raw)


def _first_format(router: ModelRouter, discovery: Discovery, backend: str | None) -> str:
    """Find it now if that loads no model, and say what was chosen."""
    if backend is None or not discovery.has_one_loaded_model:
        return "each model's format is found on its first use"
    fingerprint, found = discovery.fingerprint(backend), discovery.format(backend)
    router.format = found.format
    if fingerprint:
        router.add((discovery.model, fingerprint), backend, found)
    return f"{discovery.model} uses {found.why}"


def _check_flags(backend: str, template: Checkpoint | None, policies: Policies) -> None:
    if backend not in BACKENDS:
        if template or policies.always_constrain:
            flag = "--chat-template" if template else "--always-constrain"
            raise FlagError(f"{flag} needs raw completions: name the engine in --backend")
    elif template is None and not BACKENDS[backend].renders:
        raise FlagError(f"{backend} cannot render prompts: give --chat-template")


def _learned_format(template: Checkpoint, choices: list[str]) -> Format:
    try:
        learned = learn_checkpoint(template._replace(name=""))  # a file's name is no model's
    except LearnError as error:
        raise ToolwireError(f"{template.name}: {error}; give --format") from None
    choices.append(f"{template.name} uses {learned.summary}")
    return learned.format


def _compiled(found: Checkpoint, format: Format, choices: list[str]) -> ChatTemplate:
    if found.template is None:
        raise ToolwireError(f"{found.name} has no chat_template; give chat_template.jinja")
    try:
        tokens = found.special_tokens or None
        template = ChatTemplate(found.template, tokens, format.stops, found.default_template)
    except ToolwireError as error:
        raise ToolwireError(f"{found.name}: {error}") from None
    if template.assumed:
        names = " and ".join(sorted(template.assumed))
        fix = "to be exact, put tokenizer_config.json beside it"
        choices.append(f"{found.name}: assuming {names}; {fix}")
    return template
