"""A backend's chat route, which renders and parses for itself, and sometimes fails to.

Its events come in many spellings (`answer`). The calls that it parsed are gathered and checked
(`backend_calls`). Its reasoning and content are parsed again, for markup that it left there
(`markup`). Where the format is not known, text streams until any format's opener appears
(`openers`), and the rest waits for the end of the turn. The route takes no grammar, so a failed
call is retried by telling the model what was wrong (`request`). It hides its prompt, so a probe
finds out whether that opens the reasoning (`reasoning`). What differs between providers is in
`providers`, their blocks of reasoning are in `details`, and their limits on it in `budget`.
"""
