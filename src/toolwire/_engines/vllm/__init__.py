"""The two halves as vLLM's reasoning parser and tool parser."""
