"""The APIs that clients speak. Each reads its request, and encodes its response and errors."""
