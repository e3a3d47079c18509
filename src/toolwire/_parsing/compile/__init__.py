"""A description compiled to states, once, whatever the tools."""
