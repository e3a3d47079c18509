"""Random walks through a grammar, by an engine's own masks, and what must hold of their text."""

import dataclasses
import json
import random
import re
from functools import cache

import llguidance
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

import toolwire
from tests.support.checks import strict_loads, tool_with
from tests.support.kinds import TRIED_WITH_CALLS, kind_of
from tests.support.turns import turns
from toolwire._core.markers import markers_of
from toolwire._core.template import each

WITH_CALLS = [format for format in toolwire.list_formats() if format.calls]
TRIED = [*map(toolwire.get_format, TRIED_WITH_CALLS)]


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def list_of(items, **keywords):
    return {"type": "array", "items": items, **keywords}


STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
SCHEMAS = {
    "find": record(["q"], limit=INTEGER, q=STRING, unit={"enum": ["c", "f", 'a"b\\', "<b>é"]}),
    "find_all": record(flag={"type": "boolean"}, ratio={"type": "number"}, note=STRING),
    "ping": record(),
    "unions": record(
        ["a", "b", "c"],
        a={"type": ["string", "null"]},
        b={"anyOf": [STRING, list_of(INTEGER), {"type": "integer", "minimum": 10}]},
        c={"enum": ["null", "1", 2, None, True]},
        d={"oneOf": [record(["k"], k={"const": "x"}, v=STRING), record(["k"], k={"const": "y"})]},
    ),
    "tree": {
        **record(["root"], root={"$ref": "#/$defs/node"}),
        "$defs": {"node": record(["id"], id=INTEGER, kids=list_of({"$ref": "#/$defs/node"}))},
    },
    "bounds": record(
        ["n", "code"],
        n={"type": "number", "exclusiveMinimum": -1.5, "maximum": 20},
        code={"type": "string", "pattern": "^[A-Z]{2}-\\d+$"},
        pair={"prefixItems": [STRING, INTEGER], "items": False, "minItems": 2},
        few=list_of({"type": ["integer", "null"]}, minItems=1, maxItems=3),
        word={"type": "string", "minLength": 1, "maxLength": 3},
    ),
    "either": {
        "anyOf": [
            record(["kind", "x"], kind={"const": "text"}, x=STRING),
            record(["kind", "x"], kind={"const": "count"}, x=INTEGER),
        ]
    },
    "open": {
        **record(["a"], a=STRING, any={}, map={"type": "object"}),
        "additionalProperties": INTEGER,
    },
}
_CALLED = "_zq"
"""Ends each tool's name. A walk is most unlikely to spell it anywhere else."""
SCHEMAS = {name + _CALLED: schema for name, schema in SCHEMAS.items()}
TOOLS = [tool_with(name, schema) for name, schema in SCHEMAS.items()]
ANSWER = record(["text"], text=STRING, n=INTEGER)
REQUESTS = [
    {"tool_choice": "required", "max_text_chars": 20},
    {"in_reasoning": None},
    {"in_reasoning": True, "tool_choice": "required", "parallel_tool_calls": False},
    {"response_format": {"type": "json_schema", "schema": ANSWER}},
]
CUT_IN = [
    {**request, "in_reasoning": start, "calls_end_reasoning": True}
    for request in ({}, {"tool_choice": "required"}, REQUESTS[-1])
    for start in (True, None)
]
"""Requests of the plug-ins, under which a call may end the reasoning."""

_CHARS = [*map(chr, range(32, 127)), *"\n\té中😀"]
_WORDS = ["null", "None", "true", "True", "12", "1.5", "[]", '["a"]', "{}", "\n\n", "\\n", "]]>"]


def _templates(description):
    if isinstance(description, str):
        yield description
    elif isinstance(description, tuple):
        for item in description:
            yield from _templates(item)
    elif dataclasses.is_dataclass(description):
        for field in dataclasses.fields(description):
            if field.name not in ("name", "aliases", "models", "turn"):
                yield from _templates(getattr(description, field.name))


def _between_controls(format, text):
    return re.split("|".join(map(re.escape, format.controls)) or "\0", text)


@cache
def vocabulary(format):
    """Single characters, and longer tokens that tempt a walk to write markup where it must not."""
    stretches = [text for t in _templates(format) for text in re.split(r"\$\{?[a-z_]+\}?", t)]
    pieces = [*stretches, *map(str.strip, stretches), *[text[:-1] for text in stretches]]
    pieces += [piece for text in stretches for piece in re.findall(r"<[^<>]*>", text)]
    pieces += [piece for text in stretches for piece in _between_controls(format, text)]
    return list(dict.fromkeys([*_CHARS, *"".join(stretches), *_WORDS, *filter(None, pieces)]))


@cache
def _exits(format):
    """The tokens that may end a stretch of free text or a container."""
    found = [
        re.findall(r"^[^$]+(?=\$(?:call|name))|(?<=\$text).+|(?<=\$value)[^$]+", t, re.S)
        for t in _templates(format)
    ]
    exits = {*"\"']}):=<>", *[text for texts in found for text in texts], *format.controls}
    exits |= {_between_controls(format, text)[0] for text in exits}
    return {id for id, text in enumerate(vocabulary(format)) if text in exits}


def walk(format, matcher, seed):
    """The text of one walk, or None if it goes on too long. The id after the tokens' ends it."""
    tokens, exits = vocabulary(format), _exits(format)
    rng, written = random.Random(seed), []
    markup = {id for id, text in enumerate(tokens) if len(text) > 1}
    for _ in range(1500):
        allowed = matcher.allowed()
        assert allowed, f"a dead end after {''.join(written)!r}"
        if len(tokens) in allowed and (
            len(allowed) == 1 or rng.random() < (0.05 if len(written) < 40 else 0.5)
        ):
            return "".join(written)
        allowed = [id for id in allowed if id < len(tokens)]
        favourites = rng.choice([markup, exits, ()])
        id = rng.choice([id for id in allowed if id in favourites] or allowed)
        assert matcher.accept(id), f"{tokens[id]!r} was offered after {''.join(written)!r}"
        written.append(tokens[id])
    return None


def check_walks(format, request, matcher, seeds):
    """Each walk's text is parsed without fault, as calls that are valid. Gives their number."""
    texts = [walk(format, matcher.reset(), seed) for seed in seeds]
    assert any(text is not None for text in texts)
    texts = [text for text in texts if text is not None and _closes_what_it_opens(format, text)]
    return sum(check(text, format, request) for text in texts)


def _closes_what_it_opens(format, text):
    """A grammar reports that it cannot hold an undeclared element's closer to its opener."""
    if kind_of(format) != "elements":
        return True
    declared, opened = (
        set(re.findall(r'"(\w+)":', json.dumps(SCHEMAS))) | {"item", "invoke", "tool_call"},
        [],
    )
    for slash, name in re.findall(re.escape(format.controls[0]) + '<(/?)([^>"]*)>', text):
        if name not in declared:
            if not slash:
                opened.append(name)
            elif not opened or opened.pop() != name:
                return False
    return not opened


def check(text, format, request):
    turn = toolwire.parse(text, format, tools=TOOLS, in_reasoning=bool(request.get("in_reasoning")))
    if any(d.code == "quoted_call" and "on a quoted line" in d.message for d in turn.diagnostics):
        assert text.startswith(">") or re.search(r"[>\n\]]\s*>", text), text
        return 0  # a grammar does not follow Markdown
    assert {d.code for d in turn.diagnostics} <= _harmless(format, turn, request, text), (
        text,
        turn.diagnostics,
    )
    assert turn.tool_calls or "tool_choice" not in request, text
    assert len(turn.tool_calls) <= 1 or request.get("parallel_tool_calls", True), text
    for call in turn.tool_calls:
        arguments = strict_loads(call.arguments)
        assert Draft202012Validator(SCHEMAS[call.name]).is_valid(arguments), (text, call)
    if "response_format" in request and not turn.tool_calls:
        assert Draft202012Validator(ANSWER).is_valid(json.loads(turn.content)), text
    # No call is lost: each name in the text is a call's. Some formats write it twice.
    repeats_name = "$name" in each(each(format.calls)[0].section)[0]
    assert text.count(_CALLED) == len(turn.tool_calls) * (1 + repeats_name), text
    return len(turn.tool_calls)


@st.composite
def renders(draw, format):
    """What `render` writes for a turn, and a grammar that should accept it."""
    turn, tools = draw(turns(format))
    in_reasoning = draw(st.sampled_from([True, None] if turn.reasoning else [True, None, False]))
    choice = draw(st.sampled_from(["auto", "required" if tools else "none"]))
    text = toolwire.render(turn, format, in_reasoning=bool(in_reasoning), tools=tools)
    return text, toolwire.build_grammar(
        format, tools, tool_choice=choice, in_reasoning=in_reasoning
    )


def _harmless(format, turn, request, text):
    """A grammar cannot keep undeclared keys distinct, nor close a thought that has no closer.

    Nor can it keep out of prose a marker that lacks its last character, which walks like to write,
    or a second opener of the reasoning.
    """
    is_only_thought = format.messages and not turn.content and not turn.tool_calls
    is_quoted = f'"{markers_of(format).reasoning_closer}"' in text
    may_be_open = is_only_thought or is_quoted or request.get("calls_end_reasoning")
    tags = {tag for each in _templates(format) for tag in re.findall(r"<[^<>$]+>|\[/?\w+\]", each)}
    is_misspelt = any(re.search(f"{re.escape(tag[:-1])}(?!{tag[-1]})", text) for tag in tags)
    return {
        "repeated_key",
        *["unclosed_reasoning"] * bool(may_be_open),
        *["misspelt_marker", "stray_marker", "quoted_call", "malformed_call"] * is_misspelt,
        *["stray_marker"]
        * any(d.message.startswith("this opener stands twice") for d in turn.diagnostics),
    }


class Guidance:
    """llguidance over a vocabulary of strings. Those in `added` are added tokens."""

    def __init__(self, grammar, tokens=tuple(_CHARS), added=()):
        self._tokenizer = _guidance_tokenizer(tuple(tokens), tuple(added))
        self._count = len(tokens)
        self._start = llguidance.LLMatcher(self._tokenizer, grammar, log_level=0)
        assert not self._start.is_error(), self._start.get_error()
        self.reset()

    def reset(self):
        self._matcher = self._start.deep_copy()
        return self

    def allowed(self):
        mask = self._matcher.compute_logit_bias()
        assert not self._matcher.is_error(), self._matcher.get_error()
        return [id for id in range(self._count + 1) if mask[id]]

    def accept(self, id):
        return self._matcher.consume_token(id)

    def accepts(self, text):
        """Whether the grammar takes the whole text, spelled byte by byte."""
        ids = [self._count + 1 + byte for byte in text.encode()]
        return self.reset()._matcher.consume_tokens(ids) and self._matcher.is_accepting()


@cache
def _guidance_tokenizer(texts, added):
    ids = {text: id for id, text in enumerate(texts)}

    class Characters:
        eos_token_id, bos_token_id = len(texts), None
        tokens = (
            *[b"\xff" * (text in added) + text.encode() for text in texts],
            b"\xff<|stop here|>",
            *[bytes([byte]) for byte in range(255)],
        )

        def __call__(self, data):
            """llguidance offers only this spelling of text that the grammar forces."""
            chars = data.decode()
            if all(char in ids for char in chars):
                return [ids[char] for char in chars]
            return [len(texts) + 1 + byte for byte in data]

    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(Characters()), slices=[])
