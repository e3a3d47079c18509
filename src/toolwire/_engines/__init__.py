"""Plug-ins for inference engines. Only the modules named after an engine import it."""
