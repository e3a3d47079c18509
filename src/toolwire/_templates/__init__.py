"""Chat templates: loading one, running it within bounds, and finding the messages it takes."""
