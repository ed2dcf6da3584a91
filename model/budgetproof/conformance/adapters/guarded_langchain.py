"""The guard for LangChain, around an offline chat model."""

from importlib.metadata import version
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langsmith import tracing_context

from budgetproof.conformance.adapters.guarded import Guarded, Model
from budgetproof.guards.langchain import Guard


class _Chat(GenericFakeChatModel):
    bill: Model
    max_tokens: int

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        billed = await self.bill()
        usage = UsageMetadata(input_tokens=0, output_tokens=billed, total_tokens=billed)
        message = AIMessage("done", usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


class Adapter(Guarded[Guard]):
    about = f"budgetproof's guard for langchain {version('langchain')}."
    guard_class = Guard

    async def run_once(self, max_tokens: int, model: Model) -> None:
        chat = _Chat(messages=iter(()), bill=model, max_tokens=max_tokens)
        agent = create_agent(chat, middleware=[self.guard.middleware()])
        with tracing_context(enabled=False):
            await agent.ainvoke({"messages": [{"role": "user", "content": "go"}]})
