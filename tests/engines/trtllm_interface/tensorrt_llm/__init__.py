"""A stand-in for TensorRT-LLM, which needs a GPU: the parts of its interface that parsers touch."""

__version__ = "1.3.0rc4"
