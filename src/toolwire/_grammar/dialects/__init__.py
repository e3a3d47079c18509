"""Grammar nodes, printed for each engine: a structural tag, EBNF, GBNF or Lark.

They differ most over free text, which must not hold a marker. Where a dialect cannot say "not",
`automaton` turns that text into states.
"""
