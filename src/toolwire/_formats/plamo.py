"""PLaMo 3. With `<x>` for `<|plamo:begin_x:plamo|>` and `</x>` for its end, on one line:

Plan.</think>Ok.<tool_requests><tool_request><tool_name>find</tool_name><tool_arguments>
<|plamo:constrain|>json<|plamo:msg|>{"q": "tea"}</tool_arguments></tool_request></tool_requests>
"""

from .._core.description import Calls, Format, Json
from .common import OFF


def element(name: str, inside: str) -> str:
    return f"<|plamo:begin_{name}:plamo|>{inside}<|plamo:end_{name}:plamo|>"


PLAMO3 = Format(
    name="plamo3",
    controls=("<|plamo:begin_", "<|plamo:end_", ":plamo|>", "<|plamo:constrain|>", "<|plamo:msg|>"),
    stops=("<|plamo:tag|>",),
    reasoning=element("think", "$text"),
    starts_in_reasoning=True,
    closed_by=OFF,
    calls=Calls(
        section=element("tool_requests", "$calls"),
        call=element("tool_request", element("tool_name", "$name") + "$body"),
        body=Json(element("tool_arguments", "<|plamo:constrain|>json<|plamo:msg|>$json")),
    ),
)

FORMATS = (PLAMO3,)
