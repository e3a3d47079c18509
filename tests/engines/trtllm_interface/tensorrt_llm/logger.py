import logging

logger = logging.getLogger("TRT-LLM")
