"""Bounds that keep every format linear. A call that passes one is refused."""

MAX_DEPTH = 128
"""Nesting of a value. A top-level argument is at depth 1."""

MAX_HEADER = 1024
"""Characters in a name, a key or an id, and in one run of whitespace inside markup."""
