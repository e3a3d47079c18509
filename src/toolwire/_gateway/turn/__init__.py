"""One turn, on either kind of backend: generating it, checking it, and trying again."""
