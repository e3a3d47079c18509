"""One turn, on either kind of backend: generating it, checking it, and trying again.

A `Generator` reads the task's `Constraint`, begins an `Attempt`, and returns a `Generation`. That
passes the attempt's events through a `Checker`, since no protocol can take a call back. If it may
retry, it streams only the text before the first call and notes it in `StreamedText`. A retry counts
only if its turn still begins with that text. `restart` finds where the failed call began.
"""
