"""A template with other markers, so that no built-in format can read what it writes."""

import re

_TAG_NAME = re.compile(
    r"(?:(?<=<)|(?<=</)|(?<=<\|)|(?<=<｜)|(?<=</｜))(?=[A-Za-z])"
    r"|(?:(?<=\[)|(?<=\[/))(?=[A-Z]{3}[A-Z_ ]*\])|(?<=\[\|)(?=[a-z])"
    r"|(?<=')(?=[a-z]+\|\w+')"  # a name that the template puts in brackets later
)


def respelled(source):
    """Puts `zz` before the name in every tag."""
    return _TAG_NAME.sub("zz", source)
