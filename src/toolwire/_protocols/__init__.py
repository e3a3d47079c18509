"""A parser's events in each API's shape.

An `Encoder` turns events into an API's dicts, and knows no parser and no HTTP. The public streams
join one to a parser, and the gateway joins the same one to a backend.
"""
