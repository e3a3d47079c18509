"""Messages in OpenAI chat's shape."""


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def user(content):
    return said("user", content)


def assistant(content, *calls, **more):
    """Each call is the arguments for the tool `find`."""
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": "find", "arguments": arguments}}
        for n, arguments in enumerate(calls)
    ]
    return said("assistant", content, **more) | ({"tool_calls": made} if made else {})


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]
