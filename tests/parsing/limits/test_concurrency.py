"""Parsers share no mutable state, nothing grows with use, and work can go to other processes."""

import asyncio
import copy
import gc
import multiprocessing
import pickle
import re
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from multiprocessing import get_context

import pytest

import toolwire
from tests.support.checks import calls, check_events, essence, split, stream, tool
from tests.support.extent import some
from tests.support.kinds import TRIED, TYPICAL
from tests.support.samples import SAMPLES, TOOLS

OPTIONS = {"tools": TOOLS, "in_reasoning": True}
SOME_KINDS = ["envelope", "params-lines", "elements", "keywords"]
every_kind = pytest.mark.parametrize("name", TYPICAL.values(), ids=TYPICAL)


def output(name, number):
    """The sample with words of its own, so that text from another parser would show."""
    text = SAMPLES[name].replace("tea", f"tea {number}").replace("Plan", f"Plan {number}")
    return text[: -number * 3] if number % 4 == 3 else text


def deltas_of(text):
    return split(text, range(3, len(text), 3))


def alone(name, number):
    return essence(toolwire.parse(output(name, number), name, **OPTIONS))


@pytest.fixture
def hasty_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", TRIED)
def test_parsers_that_take_turns_do_not_mix(name):
    parsers = [toolwire.Parser(name, **OPTIONS) for _ in range(4)]
    events = [[] for _ in parsers]
    for deltas in zip_longest(*(deltas_of(output(name, n)) for n in range(4)), fillvalue=""):
        for parser, received, delta in zip(parsers, events, deltas, strict=True):
            received += parser.feed(delta)
    for number, (parser, received) in enumerate(zip(parsers, events, strict=True)):
        check_events(received + parser.finish(), parser.turn, may_abort=True)
        assert essence(parser.turn) == alone(name, number)


@pytest.mark.parametrize("kind", SOME_KINDS)
@pytest.mark.usefixtures("hasty_switching")
def test_threads_that_all_begin_on_a_format_not_yet_compiled(kind):
    name, barrier = TYPICAL[kind], threading.Barrier(4)
    format = replace(toolwire.get_format(name), name="unused")

    def read(number):
        barrier.wait(timeout=60)
        return stream(deltas_of(output(name, number)), format, **OPTIONS)[0]

    with ThreadPoolExecutor(4) as pool:
        turns = list(pool.map(read, range(16)))
    assert [essence(turn) for turn in turns] == [alone(name, number) for number in range(16)]


@every_kind
def test_a_parser_may_move_between_threads(name):
    parser = toolwire.Parser(name, **OPTIONS)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for number, delta in enumerate(split(output(name, 0), range(0, 200, 20))):
            (first, second)[number % 2].submit(parser.feed, delta).result()
    parser.finish()
    assert essence(parser.turn) == alone(name, 0)


def test_tasks_of_which_some_are_cancelled():
    jobs = [(name, number) for name in TYPICAL.values() for number in range(8)]

    async def read(name, number):
        parser = toolwire.Parser(name, **OPTIONS)
        for delta in deltas_of(output(name, number)):
            parser.feed(delta)
            await asyncio.sleep(0)
        parser.finish()
        return essence(parser.turn)

    async def main():
        kept = asyncio.gather(*(read(*job) for job in jobs))
        for task in [asyncio.create_task(read(*job)) for job in jobs]:
            await asyncio.sleep(0)
            task.cancel()
        return await kept

    assert asyncio.run(main()) == [alone(*job) for job in jobs]


@every_kind
def test_a_caller_may_change_what_it_was_given(name):
    tools, expected = copy.deepcopy(TOOLS), alone(name, 0)
    turn, events = stream(deltas_of(output(name, 0)), name, tools=tools, in_reasoning=True)
    assert tools == TOOLS
    turn.tool_calls.clear()
    turn.diagnostics.append(None)
    for event in events:
        for field in event.__slots__:
            setattr(event, field, None)
    assert essence(stream(deltas_of(output(name, 0)), name, **OPTIONS)[0]) == expected


def test_a_schema_changed_in_place_counts_from_the_next_parser_on():
    name, tools = TYPICAL["params-lines"], [tool("find", q="string", n="integer")]
    parse = partial(toolwire.parse, SAMPLES[name], name, tools=tools, in_reasoning=True)
    assert calls(parse())[0] == ("find", {"q": "tea", "n": 2})
    tools[0]["function"]["parameters"]["properties"]["n"]["type"] = "string"
    assert calls(parse())[0] == ("find", {"q": "tea", "n": "2"})


@pytest.mark.parametrize("kind", some(SOME_KINDS, 1))
def test_new_names_keys_and_schemas_do_not_pile_up(kind):
    def blocks_held_after(numbers):
        for word in map("w{}".format, numbers):
            text = re.sub(r"\b(find|q|tea)\b", word, SAMPLES[TYPICAL[kind]])
            tools = [tool(word, **{word: "string"}, n="integer")]
            turn = toolwire.parse(text, TYPICAL[kind], tools=tools, in_reasoning=True)
            assert calls(turn)[0] == (word, {word: word, "n": 2})
        gc.collect()
        return sys.getallocatedblocks()

    with_full_caches = blocks_held_after(range(600))
    assert blocks_held_after(range(600, 900)) - with_full_caches < 300


def _formats_still_held():
    references = []
    for number in range(600):
        format = toolwire.Format(name=f"passing_{number}", reasoning="<a>$text</a>")
        assert toolwire.parse("<a>Plan.</a>Ok.", format).reasoning == "Plan."
        references.append(weakref.ref(format))
    gc.collect()
    return sum(reference() is not None for reference in references)


def test_formats_that_are_no_longer_used_are_let_go():
    """In another process, or every later test would have to compile its format again."""
    with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
        assert pool.submit(_formats_still_held).result() <= 256


@pytest.mark.parametrize("name", TRIED)
def test_formats_turns_and_events_pickle(name):
    format = toolwire.get_format(name)
    turn, events = stream(deltas_of(output(name, 7)), format, "length", **OPTIONS)
    copies = pickle.loads(pickle.dumps((format, turn, events)))
    assert copies == (format, turn, events)
    assert hash(copies[0]) == hash(format)
    assert essence(toolwire.parse(output(name, 0), copies[0], **OPTIONS)) == alone(name, 0)


def test_a_process_pool_maps_parse_over_rollouts():
    unregistered = replace(toolwire.get_format("hermes"), name="own")
    formats = {name: name for name in TYPICAL.values()} | {"hermes": unregistered}
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        for name, format in formats.items():
            parse = partial(toolwire.parse, format=format, **OPTIONS)
            turns = pool.map(parse, [output(name, number) for number in range(8)])
            assert [essence(turn) for turn in turns] == [alone(name, number) for number in range(8)]
        with pytest.raises(toolwire.UnknownFormatError, match="unknown format 'nothing'"):
            pool.submit(toolwire.parse, "", "nothing").result()


def test_forked_workers_do_not_repeat_call_ids():
    parse = partial(toolwire.parse, SAMPLES["hermes"], "hermes", **OPTIONS)
    turns = [parse()]
    for _ in range(2):
        with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
            turns.append(pool.submit(parse).result())
    assert len({call.id for turn in turns for call in turn.tool_calls}) == 6


def _id_of_a_call(_):
    return toolwire.parse(SAMPLES["hermes"], "hermes", in_reasoning=True).tool_calls[0].id


def test_forked_processes_do_not_repeat_ids():
    _id_of_a_call(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(_id_of_a_call, [None]) != [_id_of_a_call(None)]
