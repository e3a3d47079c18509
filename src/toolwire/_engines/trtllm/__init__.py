"""The two halves as TensorRT-LLM's parsers, and the command that registers them."""
