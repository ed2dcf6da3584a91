"""pydantic-ai, offline: delegated runs share one `RunUsage` and one `UsageLimits`."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version

import pydantic_ai
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage, RunUsage, UsageLimits

from budgetproof.conformance import UnsupportedError
from budgetproof.vocabulary import Agent, Tree


class PydanticAI:
    about = (
        f"pydantic-ai-slim {version('pydantic-ai-slim')}. Its token limit is a documented soft"
        " limit, checked after each response."
    )
    limits = ("spend",)
    refusals = (pydantic_ai.UsageLimitExceeded,)

    def __init__(self, tree: Tree) -> None:
        self.runner = pydantic_ai.Agent(name="adapter")
        self.shared: dict[str | None, tuple[RunUsage, int | None]] = {None: (RunUsage(), None)}

    def spawn(self, agent: Agent) -> None:
        usage, limit = self.shared[agent.parent]
        if limit is None:
            usage, limit = RunUsage(), agent.spend
        elif agent.spend is not None and agent.spend < limit:
            raise UnsupportedError("a run has one counter, so it cannot be under two limits")
        self.shared[agent.name] = usage, limit

    async def call(self, agent: Agent, tokens: int, model: Callable[[], Awaitable[int]]) -> None:
        async def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
            billed = await model()
            if not billed:
                raise UnsupportedError("FunctionModel replaces a usage of 0 with an estimate")
            return ModelResponse([TextPart("done")], usage=RequestUsage(output_tokens=billed))

        usage, limit = self.shared[agent.name]
        limits = UsageLimits(total_tokens_limit=limit, request_limit=None)
        await self.runner.run("go", model=FunctionModel(respond), usage=usage, usage_limits=limits)
