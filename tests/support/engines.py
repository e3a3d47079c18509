"""What the tests of all three engines share."""

import json
import random
import re
import shlex
from dataclasses import dataclass, field

import toolwire
from tests import ROOT
from tests.support.checks import is_json, same_json, strict_loads
from tests.support.samples import SAMPLES
from toolwire._core.markers import markers_of

NAMES = [format.name for format in toolwire.list_formats()]


@dataclass
class Reply:
    """What a client ends up with."""

    reasoning: str = ""
    content: str = ""
    pieces: dict = field(default_factory=dict)
    finish: str | None = None

    @classmethod
    def of_chat(cls, chunks):
        """From a chat completion, or from its chunks, as dicts."""
        reply = cls()
        for choice in (choice for chunk in chunks for choice in chunk["choices"]):
            part = choice.get("delta") or choice.get("message") or {}
            reply.add(part.get("reasoning") or part.get("reasoning_content"), part.get("content"))
            for n, call in enumerate(part.get("tool_calls") or ()):
                function = call.get("function") or {}
                reply.add_call(call.get("index", n), *map(function.get, ("name", "arguments")))
            reply.finish = choice.get("finish_reason") or reply.finish
        return reply

    def add(self, reasoning=None, content=None):
        self.reasoning += reasoning or ""
        self.content += content or ""
        return self

    def add_call(self, index, name, arguments):
        """Clients join names as they join arguments, so a repeated name would show."""
        call = self.pieces.setdefault(index, ["", ""])
        call[0] += name or ""
        call[1] += arguments or ""

    @property
    def calls(self):
        """A streamed call that was cut or broken is not JSON, so no client can run it."""
        return [(name, strict_loads(text)) for name, text in self.pieces.values() if is_json(text)]

    def essence(self):
        return self.reasoning, self.content, json.dumps(self.calls)


def one_pass(text, format, **options):
    """The essence of the reply that the parser gives by itself."""
    turn = toolwire.parse(text, format, **options)
    reply = Reply().add(turn.reasoning, turn.content)
    for index, call in enumerate(turn.tool_calls):
        reply.add_call(index, call.name, call.arguments)
    return reply.essence()


def sample(name):
    """A format's sample, and whether its prompt opens the reasoning. None does in a header."""
    format, text = toolwire.get_format(name), SAMPLES[name]
    if format.messages is not None:
        return markers_of(format).reasoning[0].opener + text, False
    return text, text.startswith("Plan.")


def damaged(name, count):
    """The sample with pieces left out, repeated or moved."""
    pieces = re.findall(r"<[^<>]*>|\[[A-Z_/]+\]|\w+|\W", sample(name)[0])
    chance = random.Random(name)
    for _ in range(count):
        changed = list(pieces)
        for _ in range(chance.randint(1, 2)):
            at, source = chance.randrange(len(changed)), chance.randrange(len(pieces))
            changed[at : at + chance.choice((0, 1, 3))] = pieces[source:][
                : chance.choice((0, 1, 2))
            ]
        yield "".join(changed)


def prompt_for(name, in_reasoning):
    format = toolwire.get_format(name)
    return (
        f"Use the tools.{format.turn}{markers_of(format).reasoning_opener if in_reasoning else ''}"
    )


def check_case(reply, case):
    expected = case["expected"]
    if case.get("optional") and not reply.calls:
        return
    assert same_json(reply.calls, [(c["name"], c["arguments"]) for c in expected["tool_calls"]])
    for part in {"reasoning", "content"} & expected.keys():
        assert getattr(reply, part).strip() == (expected[part] or "").strip()


def documented_command(program, page="docs/engines.md"):
    """The arguments that a page gives this program."""
    page = (ROOT / page).read_text("utf-8").replace("\\\n", "")
    return shlex.split(re.search(rf"^{program} (.*)$", page, re.M)[1])
