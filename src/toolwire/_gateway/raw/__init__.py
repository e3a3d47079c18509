"""A backend's raw completions: a prompt and a grammar go in, and the model's text comes out.

`prompts` renders the task with the backend's chat template or the gateway's, after the `rewrites`
that this template needs. A `Backend` spells the request in one of the `dialects`, and reads the
stream. The text goes straight into the parser. A failed call is retried by continuing the prompt
from where the call began, under a grammar that allows only calls. The gateway matches stop
sequences itself (`stops`), and writes a message that is to be continued into the turn (`prefill`).

A marker is a token, in both directions. The `vocabulary` knows a model's, and keeps those that a
request spells as ordinary tokens. The `attempt` reads the sampled ids, by which `spelling` tells
the model's markers from its text. It also closes reasoning that has used up its `budget`.
"""
