"""The parser, derived from a description. docs/architecture.md explains the parts."""
