"""What a guard adds to a model call, by the length of the history that is sent.

Run it as `python tests/benchmarks/guards.py`. The model answers at once, so all the time is the
guard's. Each figure is the best mean of ten rounds, in CPU time.
"""

import asyncio
import time
from importlib import import_module

from budgetproof.designs import parse_design

DESIGN = """
[agents.lead]
spend = "$100,000"
calls = 9
output = "4k"
price = { input = 3, output = 15 }
[agents.worker]
parent = "lead"
window = "1m"
calls = 9
output = "4k"
price = { input = 3, output = 15 }
"""
MESSAGE = "word " * 800
TOOLS = 10
CALLS = 50


def pydantic_ai(guard, messages):
    from pydantic_ai.messages import ModelRequest, ModelResponse
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.models.test import TestModel
    from pydantic_ai.tools import ToolDefinition
    from pydantic_ai.usage import RequestUsage

    response = ModelResponse([], usage=RequestUsage(input_tokens=1_000 * messages, output_tokens=9))

    class Instant(TestModel):
        async def request(self, *args):
            return response

    history = [ModelRequest.user_text_prompt(MESSAGE) for _ in range(messages)]
    tools = [ToolDefinition(name=f"t{n}", parameters_json_schema=schema()) for n in range(TOOLS)]
    model, parameters = guard.model(Instant()), ModelRequestParameters(function_tools=tools)
    return lambda: model.request(history, None, parameters)


def langchain(guard, messages):
    from langchain.agents.middleware import ModelRequest, ModelResponse
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, HumanMessage

    usage = {"input_tokens": 1_000 * messages, "output_tokens": 9, "total_tokens": 0}
    response = ModelResponse([AIMessage("", usage_metadata=usage)])

    async def handler(request):
        return response

    request = ModelRequest(
        model=GenericFakeChatModel(messages=iter(())),
        messages=[HumanMessage(MESSAGE) for _ in range(messages)],
        tools=[{"name": f"t{n}", "parameters": schema()} for n in range(TOOLS)],
    )
    middleware = guard.middleware()
    return lambda: middleware.awrap_model_call(request, handler)


def openai_agents(guard, messages):
    from agents import FunctionTool, ModelResponse, ModelSettings, Usage
    from agents.testing import ScriptedModel

    response = ModelResponse([], Usage(input_tokens=1_000 * messages, output_tokens=9), None)

    class Instant(ScriptedModel):
        async def get_response(self, **request):
            return response

    history = [{"role": "user", "content": MESSAGE} for _ in range(messages)]
    tools = [FunctionTool(f"t{n}", "", schema(), None) for n in range(TOOLS)]
    model, settings = guard.model(Instant()), ModelSettings()
    return lambda: model.get_response(None, history, settings, tools, None, [], None)


def schema():
    return {"type": "object", "properties": {"query": {"type": "string", "description": "What."}}}


async def milliseconds(framework, messages):
    module = import_module(f"budgetproof.guards.{framework.__name__}")
    guard = module.Guard(parse_design(DESIGN, "benchmark"))
    call, rounds = framework(guard, messages), []
    async with guard.agent("lead"), guard.agent("worker"):
        for _ in range(10):
            started = time.process_time()
            for _ in range(CALLS):
                await call()
            rounds.append((time.process_time() - started) / CALLS * 1_000)
    return min(rounds)


if __name__ == "__main__":
    print("framework      messages  ms per call")
    for framework in (pydantic_ai, langchain, openai_agents):
        for messages in (1, 200):
            added = asyncio.run(milliseconds(framework, messages))
            print(f"{framework.__name__:13}  {messages:8}  {added:11.2f}")
