"""The incremental machine, and the states that it runs. It knows nothing of calls."""
