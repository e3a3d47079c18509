"""From a description and a message to the text that the model would have written.

`message` reads the caller's message, and `turn` and `bodies` fill the description's templates with
it. `render` parses the result again, and refuses a text that would say something else.
`call_ids` respells the ids of a conversation's past calls, for the gateway and for SGLang.
"""
