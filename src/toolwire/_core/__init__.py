"""The shared vocabulary: descriptions, events and tool schemas. Standard library only, no I/O."""
