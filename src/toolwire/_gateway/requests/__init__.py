"""The APIs that clients speak.

Each has a `Protocol`, which validates a body (`fields`), gathers its history and tools in OpenAI
chat's shape (`conversation`), and so makes a `Task`. The same object then encodes that task's
events and errors. `parse_request` is the one route that generates nothing.
"""
