"""An HTTP gateway: a chat protocol in front, a backend's raw completions behind.

A protocol (`chat_request`, `chat_response`) turns its request into a `Task` and a `Generation`
into its response. Nothing else knows which protocol the client speaks.
"""
