"""An agent's tool loop in LangChain, Pydantic AI and Anthropic's SDK, against a server at `url`.

Each takes plain functions as `tools`, runs the calls that it accepts, and gives the last answer.
It asks the model at most `turns` times, and raises whatever its framework raises.
"""

import asyncio

import anthropic
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def with_langchain(url, text, tools, *, stream, max_tokens=200, turns=5):
    model = ChatOpenAI(
        model="m",
        base_url=f"{url}/v1",
        api_key="none",
        temperature=0,
        max_tokens=max_tokens,
        streaming=stream,
        max_retries=0,
    )
    question = {"messages": [{"role": "user", "content": text}]}
    state = create_agent(model, tools).invoke(question, {"recursion_limit": 2 * turns + 1})
    return state["messages"][-1].text


def with_pydantic_ai(url, text, tools, *, stream, max_tokens=200, turns=5):
    async def read(context, events):
        """With a handler of events, the agent streams every request."""
        async for _ in events:
            pass

    async def run():
        provider = OpenAIProvider(base_url=f"{url}/v1", api_key="none")
        async with pydantic_ai.Agent(OpenAIChatModel("m", provider=provider), tools=tools) as agent:
            return await agent.run(
                text,
                model_settings={"temperature": 0, "max_tokens": max_tokens},
                usage_limits=pydantic_ai.UsageLimits(request_limit=turns),
                event_stream_handler=read if stream else None,
            )

    return asyncio.run(run()).output


def with_anthropic(url, text, tools, *, stream, max_tokens=200, turns=5):
    with anthropic.Anthropic(base_url=url, api_key="none", max_retries=0) as client:
        message = client.beta.messages.tool_runner(
            model="m",
            messages=[{"role": "user", "content": text}],
            tools=[anthropic.beta_tool(tool) for tool in tools],
            max_tokens=max_tokens,
            max_iterations=turns,
            stream=stream,
            extra_body={"temperature": 0},
        ).until_done()
    return "".join(block.text for block in message.content if block.type == "text")


FRAMEWORKS = [with_langchain, with_pydantic_ai, with_anthropic]
