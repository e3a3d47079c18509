"""vLLM's reasoning parser and tool parser.

vLLM streams to the first until the reasoning is over, and from then on only to the second. Its
scheduler asks a reasoning parser of its own, in token ids, when a grammar starts to apply.
"""
