"""xgrammar over a vocabulary of strings, and its own tags for some formats."""

from functools import cache

import xgrammar

BUILT_IN = {
    "deepseek_r1": "deepseek_r1", "deepseek_v31": "deepseek_v3_1",
    "deepseek_v32": "deepseek_v3_2", "deepseek_v4": "deepseek_v4", "deepseek_v41": "deepseek_v4_1",
    "gemma4": "gemma_4", "glm47": "glm_4_7", "gpt_oss": "harmony", "kimi_k2": "kimi",
    "kimi_k3": "kimi_k3", "llama3_json": "llama", "mimo": "mimo", "minimax_m2": "minimax",
    "minimax_m3": "minimax_m3", "qwen3": "qwen_3", "qwen35": "qwen_3_5",
    "qwen3_coder": "qwen_3_coder",
}  # fmt: skip
"""xgrammar's name for each format that it has too."""
THEIR_START = {"minimax_m2": "\n</think>\n\n\n\n"}
"""What its tag wants before the output, even with no reasoning."""
THEIR_END = {"gpt_oss": "<|call|>"}
"""A stop token that its tag wants after the output."""


def built_in_tag(format, tools, tool_choice="auto"):
    """xgrammar's own structural tag, as JSON text."""
    tag = xgrammar.get_model_structural_tag(BUILT_IN[format], tools, tool_choice, reasoning=False)
    return tag.model_dump_json()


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
