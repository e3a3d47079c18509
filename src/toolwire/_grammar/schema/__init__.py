"""What a JSON Schema admits, whatever the syntax.

A `Document` gives each place in a schema as a list of plain alternatives, with `$ref` and the
combining keywords worked out. It notes each keyword that a grammar cannot enforce.
"""
