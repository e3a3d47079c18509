"""Counts the work of a parse, which unlike its time is the same on every run.

It replaces `re.compile`, so it runs in a process of its own. For each line that it reads, this
prints the counts as JSON, at the given size and at four times that size:

    echo '["hermes", 4000, "whole: many keys"]' | python -m tests.support.parsing.count_work

Backtracking inside a regular expression, and a search by a method of `str`, are not seen.
benchmarks/speed/degenerate.py times those.
"""

import json
import re
import sys
import tracemalloc
from functools import partial

scanned = 0


class CountedPattern:
    """A regular expression that counts the characters that it passes over."""

    def __init__(self, pattern):
        self._pattern = pattern

    def __getattr__(self, name):
        return getattr(self._pattern, name)

    def match(self, text, pos=0, endpos=sys.maxsize):
        match = self._pattern.match(text, pos, endpos)
        return _count(match, pos, pos)

    def fullmatch(self, text, pos=0, endpos=sys.maxsize):
        match = self._pattern.fullmatch(text, pos, endpos)
        return _count(match, pos, pos)

    def search(self, text, pos=0, endpos=sys.maxsize):
        match = self._pattern.search(text, pos, endpos)
        return _count(match, pos, min(len(text), endpos))


def _count(match, start, end_of_failure):
    global scanned
    scanned += (match.end() if match else end_of_failure) - start
    return match


def count_scans():
    """Give toolwire, which must not be imported yet, counting regular expressions."""
    assert "toolwire" not in sys.modules
    compile = re.compile

    def counted(*arguments, **options):
        pattern, caller = compile(*arguments, **options), sys._getframe(1).f_globals["__name__"]
        return CountedPattern(pattern) if caller.startswith("toolwire") else pattern

    re.compile = counted


def work_of(job):
    """The lines that a job runs, the characters that it scans and the bytes that it allocates."""
    lines = allocated = held = 0
    memory, reset_peak = tracemalloc.get_traced_memory, tracemalloc.reset_peak

    def on_line(frame, event, argument):
        nonlocal lines
        lines += 1
        return on_line

    def on_call(frame, event, argument):
        # A copy that is freed at once still raises the peak.
        nonlocal allocated, held
        now, peak = memory()
        reset_peak()
        if peak - held > 512:  # less is frames and events, which would hide the copies
            allocated += peak - held
        held = now
        return on_line

    scanned_before = scanned
    tracemalloc.start()
    sys.settrace(on_call)
    job()
    sys.settrace(None)
    on_call(None, "call", None)
    tracemalloc.stop()
    return {"lines": lines, "scanned": scanned - scanned_before, "allocated": allocated}


def readers(name):
    """By name, each way to read, as a function from a text to the job of reading it."""
    import toolwire
    from tests.support.parsing.degenerate_cases import TOOLS

    options = {"tools": TOOLS, "in_reasoning": False}

    def stream(output, step, **more):
        parser = toolwire.Parser(name, **options, **more)
        for start in range(0, len(output), step):
            parser.feed(output[start : start + step])
        parser.finish()

    def as_ids(text):
        from tests.support.vocabularies import vocabulary

        return partial(stream, vocabulary(name).ids(text), 13, tokenizer=vocabulary(name).tokenizer)

    return {
        "whole": lambda text: partial(toolwire.parse, text, name, **options),
        "eager": lambda text: partial(toolwire.parse, text, name, recovery="eager", **options),
        "streamed": lambda text: partial(stream, text, 13),
        "ids": as_ids,
    }


def counts_of(name, size, *labels):
    from tests.support.parsing.degenerate_cases import long_values, outputs

    cases, jobs, counts = outputs(name) | long_values(name), readers(name), {}
    for label in labels:
        way, _, case = label.partition(": ")
        first, *texts = (cases[case](n) for n in (size // 4, size, size * 4))
        jobs[way](first)()  # so that compiling is not counted, and caches are as warm for both
        counts[label] = [{"length": len(text), **work_of(jobs[way](text))} for text in texts]
    return counts


if __name__ == "__main__":
    count_scans()
    for line in sys.stdin:
        print(json.dumps(counts_of(*json.loads(line))), flush=True)
