"""The turns that are parsed, and the tokens in which they arrive."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from tokenizers.decoders import DecodeStream
from transformers import AutoTokenizer

import toolwire

TOKENIZER = "ibm-granite/granite-4.0-350m"
WORKLOADS = ("typical", "calls", "tools", "ids", "code", "html")
SIZES = (4_000, 40_000, 400_000)

Delta = tuple[str, list[int]]
Call = tuple[str, dict[str, Any]]

REASONING = """\
The user says that `paginate()` drops the last page. Let me think about where that could come from.

The loop runs while `offset + limit < total`, so when total is an exact multiple of limit the \
final slice items[offset:offset + limit] is never produced. With total = 20 and limit = 10 we \
get [0, 10) and then stop, because 20 < 20 is false. It should be `offset < total`.

Before changing anything I should check:
1. Who else calls it. If a caller works around the bug, fixing it would repeat a page.
2. Whether the tests cover the boundary (they probably don't, or this would have been caught).
3. The type: it returns list[list[Item]] now, but the docs say Iterator<Page>.

So I'll search for the callers, read the test file, and write a failing test first. The empty \
list matters too — it should give no pages rather than one empty page."""

CONTENT = """\
The loop's condition is off by one: it stops unless `offset + limit < total`, so a full last \
page is lost (see [the report](docs/bugs.md)).

I'll do three things:

- [ ] find the callers
- [ ] read the current tests
- [ ] add a test for the boundary"""

CODE = '''\
def paginate_{n}(items: list[dict], limit: int = {n}) -> list[list[dict]]:
    """Split the items into pages of at most `limit`."""
    pages, offset = [], 0
    while offset < len(items):
        page = items[offset : offset + limit]
        if not all(re.match(r"^\\w+$", item["name"]) for item in page):
            raise ValueError(f"bad name on page {{len(pages)}}:\\n{{page!r}}")
        pages.append(page)
        offset += limit
    return pages


'''

HTML = """\
<section id="product-{n}" class="card">
  <h2><a href="/products/{n}?ref=list&amp;page=2">Green tea, no. {n}</a></h2>
  <p>Picked in spring and <em>lightly</em> steamed. Brew for two minutes.</p>
  <ul>
    <li><b>Weight:</b> 100 g</li>
    <li><input type="checkbox" name="basket[{n}]"> Add to basket</li>
  </ul>
</section>
"""


def tool(name: str, **types: str) -> dict[str, Any]:
    properties = {key: {"type": kind, "description": f"The {key}."} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": [*types][:1]}
    function = {"name": name, "description": f"Run {name}.", "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    tool("write_file", path="string", content="string"),
    tool("read_file", path="string", offset="integer", limit="integer"),
    tool("grep", pattern="string", path="string", ignore_case="boolean"),
    tool("run", command="string", timeout="number"),
]


@dataclass(frozen=True)
class Workload:
    name: str
    reasoning: str
    content: str
    calls: list[Call]
    tools: list[dict[str, Any]]
    size: int = 0
    """The length of its long argument, if it has one."""

    @property
    def label(self) -> str:
        return f"{self.name} {self.size // 1000} KB" if self.size else self.name


def repeated(template: str, size: int) -> str:
    """Numbered copies. The text ends in no whitespace, since some parsers trim values."""
    text = "".join(template.format(n=n) for n in range(size // 100))
    return text[: size - 1] + "."


def workloads(names: Iterable[str], sizes: Iterable[int]) -> Iterator[Workload]:
    typical: list[Call] = [
        ("grep", {"pattern": r"paginate\(", "path": "src", "ignore_case": False}),
        ("read_file", {"path": "tests/test_pages.py", "offset": 0, "limit": 200}),
        ("write_file", {"path": "tests/test_last_page.py", "content": CODE.format(n=10).strip()}),
    ]
    for name in names:
        if name in ("typical", "ids"):
            yield Workload(name, REASONING, CONTENT, typical, TOOLS)
        elif name == "tools":
            others = [tool(f"service_{n}", query="string", page="integer") for n in range(124)]
            yield Workload(name, REASONING, CONTENT, typical, others + TOOLS)
        elif name == "calls":
            reads = [("read_file", {"path": f"src/part_{n}.py", "limit": n}) for n in range(100)]
            yield Workload(name, "I need them all.", "Reading.", reads, TOOLS)
        else:
            for size in sizes:
                text = repeated({"code": CODE, "html": HTML}[name], size)
                write = [("write_file", {"path": "out.txt", "content": text})]
                yield Workload(name, "One file will do.", "Writing.", write, TOOLS, size)


@cache
def tokenizer_for(format: str) -> Any:
    """A real vocabulary, with the format's markers added as single tokens."""
    described = toolwire.get_format(format)
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    # M3's think markers are tokens, though not controls, and vLLM looks them up.
    tokenizer.add_tokens([*described.controls, "<mm:think>", "</mm:think>"])
    tokenizer.add_tokens(list(described.stops), special_tokens=True)
    return tokenizer


def detokenized(tokenizer: Any, groups: Iterable[list[int]]) -> Iterator[Delta]:
    step, backend = DecodeStream(skip_special_tokens=False).step, tokenizer.backend_tokenizer
    for ids in groups:
        yield step(backend, ids) or "", ids


class Output:
    """A workload as a model of one format would write it, one token to a delta."""

    def __init__(self, workload: Workload, format: str) -> None:
        calls = [
            toolwire.ToolCall(f"call_{n}", name, json.dumps(arguments, ensure_ascii=False))
            for n, (name, arguments) in enumerate(workload.calls)
        ]
        turn = toolwire.Turn(workload.reasoning, workload.content, calls, "tool_calls")
        self.workload, self.format, self.tokenizer = workload, format, tokenizer_for(format)
        self.text: str = toolwire.render(turn, format, in_reasoning=True)
        self.ids: list[int] = self.tokenizer.encode(self.text, add_special_tokens=False)
        self.deltas = list(detokenized(self.tokenizer, ([id] for id in self.ids)))
