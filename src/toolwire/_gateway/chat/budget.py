"""A budget for reasoning, as each chat route spells it."""

from cachetools import TTLCache

from ..errors import GatewayError
from ..task import JsonObject, Task
from ..upstream import Upstream, read_event
from .reasoning import QUESTION

_VLLM_FIELD = "thinking_token_budget"


class BudgetFields:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._is_enabled: TTLCache[str, bool] = TTLCache(64, 600)

    async def of(self, task: Task, provider: str) -> JsonObject:
        """Empty if the route is not known to keep to a budget."""
        tokens = task.reasoning_budget
        match provider:
            case "llamacpp":
                return {"thinking_budget_tokens": tokens}
            case "openrouter":  # it takes a budget in place of an effort
                own = task.reasoning_fields.get("reasoning", {})
                return {"reasoning": own | {"max_tokens": tokens}}
            case "vllm" if await self._takes_budget(provider, task.model):
                return {_VLLM_FIELD: tokens}
            case "sglang" if await self._takes_budget(provider, task.model):
                given = task.extras.get("custom_params")
                own = given if isinstance(given, dict) else {}
                return {"custom_params": own | {"thinking_budget": tokens}}
        return {}

    async def _takes_budget(self, provider: str, model: str) -> bool:
        """Both engines need a flag for it. Without that SGLang ignores it, and vLLM fails."""
        if (is_enabled := self._is_enabled.get(model[:256])) is None:
            try:
                is_enabled = await (
                    self._ask_vllm(model) if provider == "vllm" else self._ask_sglang()
                )
            except GatewayError as error:
                if _VLLM_FIELD not in str(error):  # it may answer the next time
                    return False
                is_enabled = False
            self._is_enabled[model[:256]] = is_enabled
        return is_enabled

    async def _ask_sglang(self) -> bool:
        return bool((await self._upstream.ask("/server_info")).get("enable_strict_thinking"))

    async def _ask_vllm(self, model: str) -> bool:
        """Its refusal may come inside the stream, too late to send a client's request again."""
        messages = [{"role": "user", "content": QUESTION}]
        body = {"model": model, "messages": messages, "stream": True, "max_tokens": 1}
        stream = await self._upstream.chat(body | {_VLLM_FIELD: 1})
        await stream.relay(lambda data: [read_event(data)])
        return True
