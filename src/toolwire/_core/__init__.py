"""The values that every other package shares. Standard library only, and no I/O.

A `description` is wire text with holes (`template`, `bodies`), held to `soundness` when it is made.
`markers` cuts its openers and closers once, for the parser, the renderer and the grammar alike.
`events` has what a parser gives. `tools`, `request` and `schema` read what a caller gives.
"""
