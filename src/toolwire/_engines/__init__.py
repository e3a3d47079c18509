"""Plug-ins for inference engines. Only the packages named after an engine import it.

An engine runs a reasoning parser, and gives what that leaves to a tool parser. `extractors` puts
toolwire's one parser in those two roles, and each engine's package adapts them to its classes.
`models` finds the format and whether the prompt opened reasoning, and `grammars` builds a grammar
from the point at which the engine applies it. `plugins` registers the names, and refuses an
engine version or a pair of parsers that would give wrong results.
"""
