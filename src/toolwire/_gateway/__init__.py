"""An HTTP gateway: three protocols in front, a backend's raw completions behind.

A module in `protocols` reads a request into a `Task`, and encodes a `Generation`'s events as its
response. Nothing else knows which protocol the client speaks.
"""
