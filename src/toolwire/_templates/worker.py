"""The process that runs a template: a line of JSON in for each request, and one out."""

import json
import sys
from contextlib import suppress

from jinja2.filters import FILTERS

from .._core.errors import ToolwireError
from . import TemplateError
from .chat_template import ChatTemplate
from .sandbox import MAX_CPU_SECONDS, MAX_MEMORY, MAX_SOURCE


def _limit_resources() -> None:
    """Where the system allows it. Elsewhere only the parent's clock bounds the template."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


def main() -> None:
    _limit_resources()
    # Some servers have these. transformers has not, so they are for learning only.
    FILTERS.update(from_json=json.loads, fromjson=json.loads)
    template = None
    for line in sys.stdin.buffer:
        try:
            if template is None:
                template, reply = ChatTemplate(*json.loads(line), mutable=True), ("text", "")
            else:
                reply = "text", template.render(*json.loads(line))
        except TemplateError as error:
            reply = "refused", str(error)
        except (ToolwireError, MemoryError) as error:
            reply = "failed", f"cannot read the template: {str(error) or 'it is too large'}"
        if len(reply[1]) > MAX_SOURCE:
            reply = "failed", f"the template writes more than {MAX_SOURCE:,} characters"
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
