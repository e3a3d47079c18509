"""Ollama, by its native chat route.

Its OpenAI route overrides a model's sampling, and drops history that does not fit. So `generator`
is the chat generator with another way of sending: `request` spells the body as `/api/chat` takes
it, `schemas` keeps what Ollama would drop from a tool, and `stream` reads its lines as events.
"""
