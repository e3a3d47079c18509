"""TensorRT-LLM's two parsers, and the command that registers them.

Its tool parsers have SGLang's interface. It loads no plug-ins, so `launcher` registers the parsers
and then runs its server. `requests` adds the grammars for which the server asks no parser.
"""
