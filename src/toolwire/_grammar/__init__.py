"""From a description and a request to a grammar: one intermediate form, three dialects."""
