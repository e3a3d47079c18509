"""Replays the fixtures of canitoolcall, at text level, under that suite's own checks."""

import random

from canitoolcall.checks import case_status, run_checks
from canitoolcall.fixtures import load_families, load_fixtures
from canitoolcall.results import Observation, ParsedToolCall, ParseResult, StreamAccumulator

import toolwire
from tests.support.checks import split
from tests.support.extent import some

FAMILIES = load_families()
FIXTURES = load_fixtures()


def prompt_of(fixture):
    if fixture.generation_prompt is not None:
        return fixture.generation_prompt
    reference = FAMILIES[fixture.family].reference_for(fixture.reference_model)
    return reference and reference.default_generation_prompt


def replay(fixture, **stream_options):
    """The fixture's status, and the details of the checks that it does not strictly pass."""
    text, model = fixture.raw_output, fixture.reference_model
    options = {"tools": fixture.tools, "prompt": prompt_of(fixture)}
    finish_reason = "length" if fixture.truncated else "stop"

    def streamed(deltas):
        parser = toolwire.Parser(model, **options)
        client = StreamAccumulator()
        stream = toolwire.ChunkStream(parser, **stream_options)
        for chunk in stream.chunks(deltas, finish_reason=finish_reason):
            client.add_openai_delta(chunk["choices"][0]["delta"])
        return client.result()

    turn = toolwire.parse(text, model, finish_reason=finish_reason, **options)
    calls = tuple(ParsedToolCall(call.name, call.arguments) for call in turn.tool_calls)
    whole = ParseResult(content=turn.content, reasoning_content=turn.reasoning, tool_calls=calls)
    # The suite does not count labels that begin with "char", so these all have others.
    splits = {"one": [text], "each character": list(text)}
    for seed in some(range(3), 1):
        cuts = random.Random(seed).sample(range(len(text)), len(text) // 4)
        splits[f"random {seed}"] = split(text, cuts)
    observation = Observation(whole, {name: streamed(deltas) for name, deltas in splits.items()})
    rows = run_checks(fixture, FAMILIES[fixture.family], observation)
    return case_status(rows).value, [row.detail for row in rows if row.detail]
