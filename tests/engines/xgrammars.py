"""xgrammar over a vocabulary of strings."""

from functools import cache

import xgrammar


@cache
def _compiler(tokens):
    info = xgrammar.TokenizerInfo([*tokens, "<|stop here|>"], stop_token_ids=[len(tokens)])
    return xgrammar.GrammarCompiler(info, max_threads=1)


class XGrammar:
    """A matcher for a structural tag, or for GBNF, which xgrammar reads as its own EBNF."""

    def __init__(self, grammar, tokens=()):
        compiler = _compiler(tuple(tokens))
        is_tag = isinstance(grammar, dict)
        compile = compiler.compile_structural_tag if is_tag else compiler.compile_grammar
        self._matcher = xgrammar.GrammarMatcher(compile(grammar))
        self._count = len(tokens) + 1
        self._mask = xgrammar.allocate_token_bitmask(1, self._count)

    def reset(self):
        self._matcher.reset()
        return self

    def allowed(self):
        self._matcher.fill_next_token_bitmask(self._mask)
        bits = int.from_bytes(self._mask.numpy().tobytes(), "little")
        return [id for id in range(self._count) if bits >> id & 1]

    def accept(self, id):
        return self._matcher.accept_token(id)

    def accepts(self, text):
        return self.reset()._matcher.accept_string(text) and self.accept(self._count - 1)
