"""One orchestrator in each framework, on offline models that a `Provider` answers and bills."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module

import pytest

from budgetproof.designs import parse_design

DESIGN = """
[agents.lead]
spend = {spend}
window = "200k"
overhead = "2k"
calls = {calls}
output = [100, "1k"]
price = {{ input = 3, output = 15, cache_read = 0.3 }}
{lead}

[agents.researcher]
parent = "lead"
count = 12
optional = true
overhead = "6k"
calls = 1
output = [100, "2k"]
returns = [100, "1k"]
price = {{ input = 1, output = 5, cache_read = 0.1 }}
"""
FINDINGS = "A finding. " * 250


@dataclass
class Reply:
    text: str
    topics: list[str]
    input: int
    output: int
    cached: int
    stop_reason: str = "stop"


@dataclass
class Provider:
    """It keeps the true bill. The lead asks for twelve researchers, and then answers."""

    trouble: dict = field(default_factory=dict)
    """By topic, what to await before a researcher is answered."""
    tokens: int = 0
    microdollars: float = 0
    caps: dict = field(default_factory=dict)
    results: list = field(default_factory=list)
    """What the lead's last call was told of its researchers."""
    flying: int = 0
    most_flying: int = 0
    cuts_off: bool = False

    async def reply(self, kind, prompt, results, max_tokens):
        self.caps[kind] = max_tokens
        self.flying += 1
        self.most_flying = max(self.most_flying, self.flying)
        try:
            await asyncio.sleep(0.01)
            if prompt in self.trouble:
                await self.trouble[prompt]()
        finally:
            self.flying -= 1
        return self.bill(kind, results)

    def bill(self, kind, results):
        if kind == "researcher":
            reply, prices = Reply(FINDINGS, [], 6_000, 700, 1_000), (1, 5)
            if self.cuts_off:
                reply.output, reply.stop_reason = self.caps[kind], "length"
        elif kind == "summary":
            reply, prices = Reply("So far, so good.", [], 30, 5, 0), (3, 15)
        elif results:
            sent = 2_300 + sum(20 + len(result) // 4 for result in results)
            reply, prices = Reply("The answer.", [], sent, 500, 2_000), (3, 15)
            self.results = results
        else:
            reply, prices = Reply("", [f"topic {n}" for n in range(12)], 2_000, 300, 0), (3, 15)
        self.tokens += reply.input + reply.output
        self.microdollars += (reply.input - 0.9 * reply.cached) * prices[0]
        self.microdollars += reply.output * prices[1]
        return reply


class PydanticAI:
    library, module = "pydantic_ai", "pydantic_ai"

    @staticmethod
    def model(provider, kind):
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel
        from pydantic_ai.usage import RequestUsage

        replies = []

        async def ask(messages, info):
            parts = [part for message in messages for part in message.parts]
            results = [part.content for part in parts if part.part_kind == "tool-return"]
            cap = (info.model_settings or {}).get("max_tokens")
            replies.append(await provider.reply(kind, parts[0].content, results, cap))
            return replies[-1]

        def usage(reply):
            return RequestUsage(
                input_tokens=reply.input, output_tokens=reply.output, cache_read_tokens=reply.cached
            )

        async def respond(messages, info):
            reply = await ask(messages, info)
            calls = [ToolCallPart("research", {"topic": topic}) for topic in reply.topics]
            parts = calls or [TextPart(reply.text)]
            return ModelResponse(parts, usage=usage(reply), finish_reason=reply.stop_reason)

        async def stream(messages, info):
            reply = await ask(messages, info)
            for n, topic in enumerate(reply.topics):
                yield {n: DeltaToolCall("research", json.dumps({"topic": topic}))}
            if reply.text:
                yield reply.text[:4]
                yield reply.text[4:]

        class Billing(FunctionModel):
            """FunctionModel only estimates the usage of a stream."""

            @asynccontextmanager
            async def request_stream(self, *args, **kwargs):
                async with super().request_stream(*args, **kwargs) as response:
                    yield response
                    response._usage = usage(replies[-1])
                    response.finish_reason = replies[-1].stop_reason

        return Billing(respond, stream_function=stream)

    @classmethod
    async def run(cls, guard, provider, *, streaming):
        from pydantic_ai import Agent

        async def finish(agent, prompt):
            async def drain(context, events):
                async for _ in events:
                    pass

            handler = drain if streaming else None
            return (await agent.run(prompt, event_stream_handler=handler)).output

        researcher = Agent(guard.model(cls.model(provider, "researcher")))
        lead = Agent(guard.model(cls.model(provider, "lead")))

        @lead.tool_plain
        @guard.subagent("researcher")
        async def research(topic: str) -> str:
            return await finish(researcher, topic)

        return await finish(lead, "Report.")


class LangChain:
    library, module = "langchain", "langchain"

    @staticmethod
    def model(provider, kind):
        from langchain_core.language_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage, AIMessageChunk
        from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

        async def ask(messages, settings):
            results = [message.content for message in messages if message.type == "tool"]
            reply = await provider.reply(kind, messages[0].content, results, settings["max_tokens"])
            calls = [{"name": "research", "args": {"topic": x}, "id": x} for x in reply.topics]
            usage = {
                "input_tokens": reply.input,
                "output_tokens": reply.output,
                "total_tokens": reply.input + reply.output,
                "input_token_details": {"cache_read": reply.cached},
            }
            said = {"usage_metadata": usage, "response_metadata": {"stopReason": reply.stop_reason}}
            return {"content": reply.text, "tool_calls": calls, **said}

        class Chat(GenericFakeChatModel):
            def bind_tools(self, tools, **settings):
                return self.bind(**settings)

            def _generate(self, messages, stop=None, run_manager=None, **settings):
                return asyncio.run(self._agenerate(messages, **settings))

            async def _agenerate(self, messages, stop=None, run_manager=None, **settings):
                message = AIMessage(**await ask(messages, settings))
                return ChatResult(generations=[ChatGeneration(message=message)])

            async def _astream(self, messages, stop=None, run_manager=None, **settings):
                parts = await ask(messages, settings)
                yield ChatGenerationChunk(message=AIMessageChunk(parts.pop("content")))
                yield ChatGenerationChunk(message=AIMessageChunk("", **parts))

        return Chat(messages=iter(()))

    @classmethod
    def agent(cls, guard, provider, kind, *tools, middleware=()):
        from langchain.agents import create_agent

        model = cls.model(provider, kind)
        return create_agent(model, tools, middleware=[*middleware, guard.middleware()])

    @classmethod
    async def run(cls, guard, provider, *, streaming):
        from langchain.tools import tool

        async def finish(agent, prompt):
            question = {"messages": [("user", prompt)]}
            if not streaming:
                return (await agent.ainvoke(question))["messages"][-1].text
            parts = [x async for x in agent.astream(question, stream_mode=["messages", "values"])]
            assert any(mode == "messages" and "Chunk" in x[0].type for mode, x in parts)
            return parts[-1][1]["messages"][-1].text

        researcher = cls.agent(guard, provider, "researcher")

        @tool
        @guard.subagent("researcher")
        async def research(topic: str) -> str:
            """Research a topic."""
            return await finish(researcher, topic)

        return await finish(cls.agent(guard, provider, "lead", research), "Report.")


class OpenAIAgents:
    library, module = "agents", "openai_agents"

    @staticmethod
    def model(provider, kind):
        from agents import Usage
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        async def respond(call):
            results = [x["output"] for x in call.input if x.get("type") == "function_call_output"]
            prompt, cap = call.input[0]["content"], call.model_settings.max_tokens
            reply = await provider.reply(kind, prompt, results, cap)
            calls = [function_call("researcher", {"input": x}, call_id=x) for x in reply.topics]
            usage = Usage(requests=1, input_tokens=reply.input, output_tokens=reply.output)
            usage.input_tokens_details.cached_tokens = reply.cached
            return ModelStep(calls or [assistant_message(reply.text)], usage)

        return ScriptedModel([ModelStep.respond(respond)] * 12)

    @classmethod
    async def run(cls, guard, provider, *, streaming, **options):
        from agents import Agent, Runner

        researcher = Agent(name="researcher", model=guard.model(cls.model(provider, "researcher")))
        if streaming:
            options["on_stream"] = lambda event: None
        research = guard.as_tool("researcher", researcher, "Research a topic.", **options)
        lead = Agent(name="lead", model=guard.model(cls.model(provider, "lead")), tools=[research])
        if not streaming:
            return (await Runner.run(lead, "Report.")).final_output
        result = Runner.run_streamed(lead, "Report.")
        async for _ in result.stream_events():
            pass
        return result.final_output


FRAMEWORKS = [PydanticAI, LangChain, OpenAIAgents]


def guard_for(framework, spend='"1m"', lead="", calls=2, **options):
    pytest.importorskip(framework.library)
    module = import_module(f"budgetproof.guards.{framework.module}")
    design = parse_design(DESIGN.format(spend=spend, lead=lead, calls=calls), "test")
    return module.Guard(design, timeout=20, **options)
