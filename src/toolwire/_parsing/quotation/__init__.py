"""Telling a call from a quotation of one. Nothing here reads a call or waits for text.

`markdown` says which quotes, code and fences are open where a call begins, and that is its `Place`.
A reader looks ahead to see what follows the call, its `Sequel`. `verdict` has the table of the two.
"""

from .markdown import CLOSING_MARKS, UNQUOTED, Closing, Markdown, Quotation, is_unquoted
from .verdict import WORDS, Place, Sequel, depends_on_sequel, is_real

__all__ = [
    "CLOSING_MARKS", "UNQUOTED", "WORDS", "Closing", "Markdown", "Place", "Quotation", "Sequel",
    "depends_on_sequel", "is_real", "is_unquoted",
]  # fmt: skip
