"""Real tool schemas, whose valid and invalid arguments are rendered as calls and matched.

A row has a `tool`, its `origin`, and lists of `valid` and `invalid` arguments.
"""

import json
from functools import partial

import jsonschema
import llguidance
import xgrammar

import toolwire
from tests.support.grammar.cases import call
from toolwire._core.schema import resolve

FAULTS = ("refused tool", "changed", "rejected", "invalid accepted")
DIALECTS = ("structural_tag", "gbnf", "lark")

_NARROWING = {"enum", "const", "properties", "additionalProperties"}
_COMPILER = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1, cache_enabled=False)
_BYTES = llguidance.LLTokenizer("byte")


def is_corner_case(row):
    """The JSON Schema Test Suite has `1.0` for `1`, leap seconds and impossible schemas."""
    return "JSON-Schema-Test-Suite" in row["origin"]


def tag_acceptor(tag):
    return partial(_xgrammar_accepts, _COMPILER.compile_structural_tag(tag))


def acceptor(grammar, dialect):
    if dialect == "structural_tag":
        return tag_acceptor(json.dumps(grammar.structural_tag()))
    if dialect == "gbnf":
        return partial(_xgrammar_accepts, _COMPILER.compile_grammar(grammar.gbnf()))
    start = llguidance.LLMatcher(_BYTES, grammar.lark(added_tokens={}), log_level=0)
    assert not start.is_error(), start.get_error()
    return partial(_llguidance_accepts, start)


def _xgrammar_accepts(compiled, text):
    matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
    return matcher.accept_string(text) and matcher.is_terminated()


def _llguidance_accepts(start, text):
    matcher = start.deep_copy()
    return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()


class Calls:
    """One row's calls in one format, less those that the format cannot carry."""

    def __init__(self, row, format):
        self._row, self._format, self.tool = row, format, row["tool"]
        self._schema = schema = self.tool["parameters"]
        kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        self._validator = kind(schema, format_checker=kind.FORMAT_CHECKER)
        valid = [(value, self._render(value, [self.tool])) for value in row["valid"]]
        self.valid = [(value, text) for value, text in valid if text]
        # Between tags, the invalid 5 is the valid "5".
        invalid = [(value, self._render(value, None)) for value in row["invalid"]]
        self.invalid = [text for value, text in invalid if text and self._is_invalid(value, text)]

    def grammar(self):
        return toolwire.build_grammar(self._format, [self.tool], tool_choice="required")

    def outcomes(self):
        """What became of each call in each dialect, with its text."""
        try:
            grammar = self.grammar()
        except toolwire.GrammarError as error:
            is_right = not self.valid or is_corner_case(self._row)
            yield "admits nothing" if is_right else "refused tool", str(error)
            return
        yield from (("changed", text) for value, text in self.valid if self._parse(text) != value)
        for dialect in DIALECTS:
            accepts = acceptor(grammar, dialect)
            notes = {note.keyword for note in grammar.unenforced(dialect)}
            for value, text in self.valid:
                outcome = "accepted" if accepts(text) else self._excuse(value, accepts, notes)
                yield outcome, f"{dialect}: {text}"
            for text in self.invalid:
                if not accepts(text):
                    yield "invalid rejected", f"{dialect}: {text}"
                else:
                    yield "invalid reported" if notes else "invalid accepted", f"{dialect}: {text}"

    def _render(self, arguments, tools):
        message = call(arguments, self.tool["name"])
        try:
            return toolwire.render(message, self._format, in_reasoning=False, tools=tools)
        except toolwire.RenderError:
            return None

    def _parse(self, text):
        calls = toolwire.parse(text, self._format, tools=[self.tool], in_reasoning=False).tool_calls
        return json.loads(calls[0].arguments) if len(calls) == 1 else None

    def _is_invalid(self, value, text):
        read = self._parse(text)
        return json.dumps(read) == json.dumps(value) or not self._validator.is_valid(read)

    def _excuse(self, value, accepts, notes):
        """Why a valid call is refused, if that is as documented."""
        if is_corner_case(self._row):
            return "corner case"
        text = self._render(self._as_declared(value, [self._schema]), [self.tool])
        if text and accepts(text):
            return "keys not as declared"
        return "reported" if notes & _NARROWING else "rejected"

    def _as_declared(self, value, schemas):
        """The value with its keys in the schemas' order, less any that they do not ask for."""
        schemas = [part for schema in schemas for part in self._applying(schema, value)]
        if isinstance(value, list):
            return [self._as_declared(item, [s.get("items") for s in schemas]) for item in value]
        if not isinstance(value, dict):
            return value
        keys = [
            key for word in ("properties", "required") for s in schemas for key in s.get(word, ())
        ]
        if not keys or any(schema.get("additionalProperties") for schema in schemas):
            keys += value

        def inside(key):
            return [
                s.get("properties", {}).get(key, s.get("additionalProperties")) for s in schemas
            ]

        return {key: self._as_declared(value[key], inside(key)) for key in keys if key in value}

    def _applying(self, schema, value):
        """The schema, and those that apply by `$ref`, `allOf` and the first branch that fits."""
        if not isinstance(schema, dict):
            return []
        inner = [resolve(self._schema, schema.get("$ref")), *schema.get("allOf", ())]
        for word in "anyOf", "oneOf":
            fits = (
                b for b in schema.get(word, ()) if self._validator.evolve(schema=b).is_valid(value)
            )
            inner.append(next(fits, None))
        return [schema, *[part for branch in inner for part in self._applying(branch, value)]]
