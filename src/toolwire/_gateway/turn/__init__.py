"""One turn, on either kind of backend: generating it, checking it, and trying again.

A `Generator` reads the task's `Constraint`, begins an `Attempt`, and returns a `Generation`. That
streams only the text before the first call, and notes it in `StreamedText`. At the end a `Checker`
says which calls failed, `restart` finds where the first of them began, and the attempt is retried.
A retry counts only if its turn still begins with the streamed text. Without retries, events are
checked as they come, since no protocol can take a call back. `choices` reads a stream of several.

Before any of that, the `guard` finds the `markers` that the request's text spells, alone or with
the template's `brackets`. It puts `breaks` in them, so that they reach the model as text. The
parser's `Masks` do that for what the model writes.
"""
