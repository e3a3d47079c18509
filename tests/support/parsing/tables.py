"""Tables of raw text beside the turn that it must give."""

import json

import pytest

from tests.support.checks import codes, parse, strict_loads


class Case:
    """One row. What it leaves out must be absent from the turn; other options go to the parser.

    A call is `(name, arguments)`. Arguments given as text must match to the character, and those
    given as a dict must match in order and in type. `about` is the raw text of each diagnostic,
    or the offset of one that has none, and `says` is a part of their messages.
    """

    def __init__(self, text, *calls, reasoning=None, content=None, codes="", **options):
        self.about, self.says = options.pop("about", None), options.pop("says", "")
        self.text, self.calls, self.options = text, calls, options
        self.reasoning, self.content, self.codes = reasoning, content, codes.split()

    def check(self, format, spell=str, **defaults):
        """`spell` expands the table's shorthand for markers."""
        options = defaults | self.options
        if "prompt" in options:
            options["prompt"] = spell(options["prompt"])
        turn = parse(spell(self.text), format, **options)
        assert turn.reasoning == (self.reasoning and spell(self.reasoning)), turn
        assert turn.content == (self.content and spell(self.content)), turn
        assert [call.name for call in turn.tool_calls] == [name for name, _ in self.calls], turn
        for call, (_, expected) in zip(turn.tool_calls, self.calls, strict=True):
            if isinstance(expected, str):
                assert call.arguments == spell(expected), turn
            else:
                assert _spaced(strict_loads(call.arguments)) == spell(_spaced(expected)), turn
        assert sorted(codes(turn)) == sorted(self.codes), turn
        if self.about is not None:
            found = [spell(self.text)[d.start : d.end] or d.start for d in turn.diagnostics]
            assert found == [spell(one) if type(one) is str else one for one in self.about], turn
        assert spell(self.says) in "\n".join(d.message for d in turn.diagnostics), turn
        was_cut = options.get("finish_reason") == "length"
        assert turn.finish_reason == (
            "length" if was_cut else "tool_calls" if self.calls else "stop"
        )
        return turn


def _spaced(value):
    return json.dumps(value, ensure_ascii=False)


def kept_as_text(text, codes="malformed_call", **options):
    """A row for a broken block, which comes back verbatim."""
    return Case(text, content=text, codes=codes, **options)


def each_case(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)
