from typing import ClassVar


class ToolParserFactory:
    parsers: ClassVar = {}
