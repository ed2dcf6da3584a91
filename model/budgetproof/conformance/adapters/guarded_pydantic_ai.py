"""The guard for pydantic-ai, around its offline `FunctionModel`."""

from importlib.metadata import version

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from budgetproof.conformance.adapters.guarded import Guarded, Model
from budgetproof.guards.pydantic_ai import Guard


class Adapter(Guarded[Guard]):
    about = f"budgetproof's guard for pydantic-ai-slim {version('pydantic-ai-slim')}."
    guard_class = Guard

    async def run_once(self, max_tokens: int, model: Model) -> None:
        async def respond(messages: object, info: object) -> ModelResponse:
            # The detail stops FunctionModel from putting an estimate in the place of 0 tokens.
            usage = RequestUsage(output_tokens=await model(), details={"exact": 1})
            return ModelResponse([TextPart("done")], usage=usage)

        agent = Agent(self.guard.model(FunctionModel(respond)), name="adapter")
        await agent.run("go", model_settings={"max_tokens": max_tokens})
