"""A format's wire text as grammar nodes.

`turn` lays out the reasoning, the answer and the calls. `calls` fills a call's template, `bodies`
picks the writer of its arguments, and `values` and `raw` spell what the schema admits.
"""
