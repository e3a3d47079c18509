"""What scripted models write, in any format, when they obey a request and when they do not."""

import json

import toolwire
from tests.support.checks import tool_with
from toolwire._core.markers import markers_of

UNIT = {"type": "object", "properties": {"unit": {"enum": ["celsius", "fahrenheit"]}}}
UNIT |= {"required": ["unit"], "additionalProperties": False}
PATH = {"type": "object", "properties": {"path": {"type": "string"}, "why": {"type": "string"}}}
TOOLS = [tool_with("weather", UNIT), tool_with("remove", PATH)]
STRICT = [{**tool, "function": tool["function"] | {"strict": True}} for tool in TOOLS]
NAMED = {"type": "function", "function": {"name": "weather"}}

GOOD, BAD = ("weather", {"unit": "celsius"}), ("weather", {"unit": "kelvin"})
OTHER = ("remove", {"path": "/tmp/a", "why": "old"})


class Model:
    """`start` is where the prompt leaves the reasoning: open, closed or undecided."""

    def __init__(self, format, start, thinks, **options):
        self.format, self.start, self.thinks = toolwire.get_format(format), start, thinks
        self.reasoning = "Plan." if thinks else ""
        self.options = {"chat_template_kwargs": options} if options else {}

    def __str__(self):
        return f"{self.format.name}-{self.start}-{'thinks' if self.thinks else 'plain'}"

    def says(self, content, *calls):
        made = [toolwire.ToolCall("", name, json.dumps(members)) for name, members in calls]
        turn = toolwire.Turn(self.reasoning, content, made)
        return toolwire.render(turn, self.format, in_reasoning=self.start == "open", tools=TOOLS)

    def stops_early(self, text):
        """As far as the reasoning's last word."""
        return text[: text.index("Plan.")] + "Plan." if self.thinks else ""

    def says_without_closing(self, *calls):
        """Reasoning that runs straight into calls."""
        markers, text = markers_of(self.format), self.says(None, *calls)
        if not self.thinks:
            return text
        opener = markers.styles[0].sections[0].opener
        return text[: text.index("Plan.")] + "Plan." + text[text.index(opener) :]
