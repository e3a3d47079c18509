"""A backend's raw completions: a prompt and a grammar go in, and the model's text comes out."""
