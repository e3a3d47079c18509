"""A parser's events in the shapes of the chat, Messages and Responses APIs.

An `Encoder` turns events into one API's dicts, and knows no parser and no HTTP. Chat chunks are
flat. The other two APIs open, grow and close one part at a time, which `parts` does for both. A
public `Stream` joins an encoder to a parser, and holds each call back until it is whole. The
gateway joins the same encoders to a backend.
"""
