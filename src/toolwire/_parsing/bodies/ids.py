"""Ids for calls that the model gave none."""

import os
import string

_ALPHANUMERIC = string.digits + string.ascii_letters

_unused: list[str] = []  # drawn many at once, since asking the system costs a tenth of a short call

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unused.clear)


def new_id(length: int) -> str:
    if length:
        return "".join([_ALPHANUMERIC[byte % len(_ALPHANUMERIC)] for byte in os.urandom(length)])
    while True:
        try:
            return f"call_{_unused.pop()}"
        except IndexError:
            _unused.extend(os.urandom(12 * 32).hex(" ", 12).split())
