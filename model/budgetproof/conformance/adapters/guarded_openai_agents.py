"""The guard for the OpenAI Agents SDK, around its offline `ScriptedModel`."""

from importlib.metadata import version

from agents import Agent, ModelSettings, RunConfig, Runner, Usage
from agents.testing import ModelStep, ScriptedModel, assistant_message

from budgetproof.conformance.adapters.guarded import Guarded, Model
from budgetproof.guards.openai_agents import Guard


class Adapter(Guarded[Guard]):
    about = f"budgetproof's guard for openai-agents {version('openai-agents')}."
    guard_class = Guard

    async def run_once(self, max_tokens: int, model: Model) -> None:
        async def respond(call: object) -> ModelStep:
            return ModelStep([assistant_message("done")], Usage(output_tokens=await model()))

        agent = Agent[None](
            name="adapter",
            model=self.guard.model(ScriptedModel([ModelStep.respond(respond)])),
            model_settings=ModelSettings(max_tokens=max_tokens),
        )
        await Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True))
