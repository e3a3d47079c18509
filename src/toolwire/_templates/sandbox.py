"""A chat template, run in a process of its own so that its time and memory can be bounded.

Jinja's sandbox keeps a template from Python's insides, but not from looping or allocating.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from .._core.errors import LearnError
from . import JsonObject, Render, TemplateError

MAX_SOURCE = 1_000_000
"""Characters of a template, and of what it writes."""

MAX_CPU_SECONDS, MAX_SECONDS = 10, 60.0
"""For all of a template's probes together. A busy machine is given longer than a busy template."""

MAX_MEMORY = 1 << 30


def require(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise LearnError(f"{purpose} needs {module}: pip install 'toolwire[learn]'")


@contextmanager
def sandboxed(source: str, special_tokens: JsonObject) -> Iterator[Render]:
    require("jinja2", "learning a format")
    if len(source) > MAX_SOURCE:
        raise LearnError(f"the template is longer than {MAX_SOURCE:,} characters")
    path = os.pathsep.join(filter(None, sys.path))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path},
    )
    requests, replies, seconds_left = process.stdin, process.stdout, MAX_SECONDS
    assert requests is not None
    assert replies is not None

    def ask(*request: object) -> str:
        nonlocal seconds_left
        timer, started, line = threading.Timer(seconds_left, process.kill), time.monotonic(), b""
        timer.start()
        try:
            with suppress(OSError):
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
                line = replies.readline()
        finally:
            timer.cancel()
        seconds_left -= time.monotonic() - started
        if seconds_left <= 0:
            raise LearnError(f"the template ran for more than {MAX_SECONDS:g} seconds")
        if not line.endswith(b"\n"):
            if -process.wait() == getattr(signal, "SIGXCPU", None):
                raise LearnError(f"the template ran for more than {MAX_CPU_SECONDS} CPU seconds")
            raise LearnError("the process that ran the template ended early")
        outcome, text = json.loads(line)
        if outcome != "text":
            raise (TemplateError if outcome == "refused" else LearnError)(text)
        return str(text)

    try:
        ask(source, special_tokens)
        yield ask
    finally:
        process.kill()
        process.communicate()
