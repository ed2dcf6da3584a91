"""Each guard in its real framework. Bills are compared with the provider's own count."""

import asyncio
from decimal import Decimal

import pytest

from budgetproof import InputError
from budgetproof.guards.runs import CUT_OFF, STOPPED
from tests.guards.frameworks import (
    FINDINGS,
    FRAMEWORKS,
    LangChain,
    OpenAIAgents,
    Provider,
    PydanticAI,
    guard_for,
)

each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
both_ways = pytest.mark.parametrize("streaming", [False, True])


def count(text):
    """A little above the provider's count. Without it, these models are reserved a token a byte."""
    return len(text) // 3


def orchestrate(framework, guard, provider, streaming=False):
    """The lead's run and its answer, or the error with which it ended. Nothing may have leaked."""

    async def main():
        try:
            async with guard.agent("lead") as run:
                provider.task = asyncio.current_task()
                return run, await framework.run(guard, provider, streaming=streaming)
        except (Exception, asyncio.CancelledError) as error:
            return run, error

    run, answer = asyncio.run(asyncio.wait_for(main(), 60))
    balance = run.keeper.balance("lead")
    assert (balance.reserved_subtree, balance.promised_pool, provider.flying) == (0, 0, 0)
    return run, answer


@each_framework
@both_ways
def test_twelve_researchers_stay_under_the_limit_and_the_lead_answers(framework, streaming):
    provider = Provider()
    run, answer = orchestrate(
        framework, guard_for(framework, 55_000, count=count), provider, streaming
    )
    assert answer == "The answer."
    assert 45_000 < run.tokens == provider.tokens <= 55_000
    assert provider.most_flying > 1
    assert provider.caps == {"lead": 1_000, "researcher": 2_000}
    done = provider.results.count(FINDINGS)
    assert (done, provider.results.count(STOPPED), len(run.refusals)) == (6, 6, 6)
    assert run.handoff().status == "degraded"


@each_framework
def test_dollars_are_settled_at_the_real_prices_of_the_cache(framework):
    provider = Provider()
    run, answer = orchestrate(framework, guard_for(framework, '"$0.12"', count=count), provider)
    assert answer == "The answer."
    assert run.spent == Decimal(round(provider.microdollars)) / 10**6
    assert Decimal("0.08") < run.spent <= Decimal("0.12")
    assert STOPPED in provider.results


@each_framework
def test_researchers_queue_for_slots(framework):
    provider = Provider()
    run, _ = orchestrate(framework, guard_for(framework, lead="slots = 3"), provider)
    assert provider.results == [FINDINGS] * 12
    assert 1 < provider.most_flying <= 3
    assert (run.handoff().status, run.refusals, run.overrun) == ("ok", [], 0)


@each_framework
@both_ways
def test_a_child_that_raises_leaks_nothing_and_hangs_nobody(framework, streaming):
    async def fail():
        raise ConnectionError("the line is down")

    provider = Provider({"topic 0": fail})
    run, answer = orchestrate(
        framework, guard_for(framework, lead="slots = 3"), provider, streaming
    )
    # The SDK tells the lead of a tool's error; the other two end the run with it.
    assert answer == "The answer." if framework is OpenAIAgents else "line is down" in str(answer)
    assert any("ConnectionError: the line is down" in note for note in run.handoff().unresolved)
    assert run.tokens >= provider.tokens + 8_000


@each_framework
@both_ways
def test_a_cancelled_run_leaks_nothing_and_hangs_nobody(framework, streaming):
    async def cancel():
        provider.task.cancel()
        await asyncio.Event().wait()

    provider = Provider({f"topic {n}": cancel for n in (0, 1, 2)})
    run, answer = orchestrate(
        framework, guard_for(framework, lead="slots = 3"), provider, streaming
    )
    assert isinstance(answer, asyncio.CancelledError)
    assert run.handoff().unresolved[-1] == "lead: cancelled"
    assert run.tokens >= provider.tokens + 8_000


@each_framework
def test_a_call_outside_any_block_is_never_sent(framework):
    guard, provider = guard_for(framework), Provider()
    with pytest.raises(InputError, match=r"inside the block of guard\.agent\('lead'\)"):
        asyncio.run(framework.run(guard, provider, streaming=False))
    assert provider.caps == {}


COMPACTION = '[agents.lead.compaction]\nat = "85%"\nsummary = [1, 400]'


def test_pydantic_ai_pays_for_a_summary_made_with_the_conversations_model():
    guard, provider = guard_for(PydanticAI, lead=COMPACTION, calls=4), Provider()
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import AbstractCapability, CompactionThreshold
    from pydantic_ai.messages import ModelRequest

    class Summarising(AbstractCapability):
        async def compact_history(self, ctx, request):
            asked = request.conversation_request
            await asked.model.request(
                [ModelRequest.user_text_prompt("Sum up.")], None, asked.parameters
            )

    model = guard.model(PydanticAI.model(provider, "summary"))
    agent = Agent(model, capabilities=[CompactionThreshold(tokens=1), Summarising()])
    with guard.agent("lead") as run:
        history = asyncio.run(agent.run("First.")).all_messages()
        asyncio.run(agent.run("Second.", message_history=history))
    assert run.tokens == provider.tokens > 2 * 35


@pytest.mark.parametrize(("early", "billed"), [(False, 35), (True, 3_000)])
def test_pydantic_ai_bills_a_stream_that_is_left_early_at_its_maximum(early, billed):
    guard = guard_for(PydanticAI)
    from pydantic_ai import Agent

    async def main():
        agent = Agent(guard.model(PydanticAI.model(Provider(), "summary")))
        async with guard.agent("lead") as run, agent.run_stream("Go.") as stream:
            await (stream.cancel() if early else stream.get_output())
        return run

    assert asyncio.run(main()).tokens == billed


@pytest.mark.parametrize("sync", [True, False])
def test_langchain_pays_for_its_summaries(sync):
    guard, provider = guard_for(LangChain, lead=COMPACTION), Provider()
    from langchain.agents.middleware import SummarizationMiddleware

    summaries = SummarizationMiddleware(
        guard.summariser(LangChain.model(provider, "summary")),
        trigger=("messages", 3),
        keep=("messages", 1),
    )
    agent = LangChain.agent(guard, provider, "researcher", middleware=[summaries])
    question = {"messages": [("user", "a"), ("ai", "b"), ("user", "c")]}
    with guard.agent("lead") as run:
        agent.invoke(question) if sync else asyncio.run(agent.ainvoke(question))
    assert provider.caps == {"summary": 400, "researcher": 1_000}
    assert run.tokens == provider.tokens == 6_735


@pytest.mark.parametrize(("own", "sent"), [(None, 1_000), (-1, 1_000), (9_000, 1_000), (50, 50)])
def test_langchain_lowers_the_models_own_limit_on_a_copy(own, sent):
    guard = guard_for(LangChain)
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel

    class Local(GenericFakeChatModel):
        num_predict: int | None

        def _generate(self, messages, stop=None):
            self.messages = iter([str(self.num_predict)])
            return super()._generate(messages)

    model = Local(messages=iter(()), num_predict=own)
    with guard.agent("lead") as run:
        state = create_agent(model, middleware=[guard.middleware()]).invoke({"messages": "Go."})
    assert (state["messages"][-1].text, model.num_predict) == (str(sent), own)
    assert run.tokens == 2_000 + sent  # It reported no usage.


def test_langchain_without_asyncio():
    guard, provider = guard_for(LangChain, 55_000), Provider()
    from langchain.tools import tool

    researcher = LangChain.agent(guard, provider, "researcher")

    @tool
    @guard.subagent("researcher")
    def research(topic: str) -> str:
        """Research a topic."""
        return researcher.invoke({"messages": [("user", topic)]})["messages"][-1].text

    with guard.agent("lead") as run:
        state = LangChain.agent(guard, provider, "lead", research).invoke({"messages": "Report."})
    assert state["messages"][-1].text == "The answer."
    assert run.tokens <= 55_000
    assert {FINDINGS, STOPPED} == set(provider.results)


def test_openai_agents_refuses_a_tool_whose_model_is_not_guarded():
    guard = guard_for(OpenAIAgents)
    from agents import Agent

    bare = Agent(name="bare", model=OpenAIAgents.model(Provider(), "researcher"))
    with pytest.raises(InputError, match=r"its model must come from guard\.model"):
        guard.as_tool("researcher", bare, "Research.")


@each_framework
@both_ways
def test_a_wrapper_sees_that_a_reply_was_cut_off(framework, streaming):
    guard, provider = guard_for(framework), Provider(cuts_off=True)
    with guard.agent("lead") as run:
        asyncio.run(framework.run(guard, provider, streaming=streaming))
    assert provider.results == [FINDINGS + CUT_OFF] * 12
    assert run.handoff().status == "degraded"
    assert sum("cut off" in loss for loss in run.handoff().unresolved) == 12
