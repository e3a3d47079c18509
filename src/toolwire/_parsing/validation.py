"""Moved to `toolwire._validation`."""

from .._validation import violation

__all__ = ["violation"]
