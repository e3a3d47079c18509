"""From a description and a request to a grammar for constrained decoding.

`build` is the way in. `wire` writes the turn that the request allows as `nodes`, a context-free
grammar in which free text is a node of its own, and asks `schema` what each argument may be.
`dialects` prints those nodes for an engine. Schemas come from clients, so a `budget` bounds the
work, and `cache` keeps the result for the next request with the same tools.
"""
