"""The formats that share a name with another, and differ from it for some models."""

import pytest

import toolwire
from tests.support.checks import calls, parse
from tests.support.samples import SAMPLES, TOOLS, turn_of
from toolwire._formats import built_in

BUILT_IN = built_in()
VARIANTS = [format for format in BUILT_IN if toolwire.get_format(format.name) is not format]


def test_each_alias_and_model_selects_the_format_that_lists_it():
    for format in BUILT_IN:
        for name in (*format.aliases, *format.models):
            assert toolwire.get_format(name) is format, name
        for model in format.models:
            assert toolwire.get_format(f"/models/{model.partition('/')[2]}-GGUF") is format, model


@pytest.mark.parametrize("format", VARIANTS, ids=lambda format: format.models[0])
def test_a_variant_reads_what_it_writes(format):
    turn = toolwire.parse(SAMPLES[format.name], format.name, tools=TOOLS, in_reasoning=True)
    back = parse(toolwire.render(turn, format), format, tools=TOOLS)
    assert (back.reasoning, back.content, calls(back)) == turn_of(format.name)
    assert back.diagnostics == []


def test_a_name_means_the_same_when_only_its_family_is_loaded():
    def owner(name, formats):
        return next((f for f in formats if name in (f.name, *f.aliases, *f.models)), None)

    for format in BUILT_IN:
        for name in (format.name, *format.aliases, *format.models):
            assert owner(name, built_in(like=name.lower())) in (None, owner(name, BUILT_IN))
