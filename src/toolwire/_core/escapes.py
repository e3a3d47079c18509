"""A format's replacements in names and keys, for all three derivations."""

from .description import Calls


def escaped(style: Calls, text: str) -> str:
    for plain, replacement in style.escapes:
        text = text.replace(plain, replacement)
    return text


def unescaped(style: Calls, text: str) -> str:
    for plain, replacement in reversed(style.escapes):
        text = text.replace(replacement, plain)
    return text
