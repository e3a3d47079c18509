"""The two halves as SGLang's detectors, and the hooks in its handlers."""
