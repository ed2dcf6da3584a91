"""The frameworks, with their real models, against the stand-in provider."""

import asyncio
import json
from decimal import Decimal
from importlib import import_module

import pytest

from budgetproof import BudgetError
from tests.guards.clients import MODELS, chat_model, client, guard_of
from tests.guards.standin import ENGLISH


def guard_in(framework, *args, **kwargs):
    pytest.importorskip({"openai_agents": "agents"}.get(framework, framework))
    return guard_of(*args, kind=import_module(f"budgetproof.guards.{framework}").Guard, **kwargs)


@pytest.mark.parametrize("api", MODELS)
def test_a_langchain_model_is_booked_once_however_it_is_wrapped(provider, api):
    guard, model = guard_in("langchain"), chat_model(api, provider.url)
    from langchain.agents import create_agent

    with guard.agent("lead") as run:
        model.invoke("Hello.")
        list(guard.model(model).stream("Hello."))
        guard.summariser(model).invoke("Hello.")
        agent = create_agent(guard.model(model), middleware=[guard.middleware()])
        asyncio.run(agent.ainvoke({"messages": "Hello."}))
    assert [call.cap for call in provider.calls] == [2_000] * 4
    assert run.spent == provider.dollars


def test_a_graph_node_that_calls_its_model_directly_is_stopped(provider):
    guard, model = guard_in("langchain", spend='"$0.05"'), chat_model("messages", provider.url)
    from langgraph.graph import START, MessagesState, StateGraph

    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": [model.invoke(ENGLISH * 300)]})
    graph.add_edge(START, "think").add_edge("think", "think")
    with guard.agent("lead") as run, pytest.raises(BudgetError, match=r"spend of \$0\.05"):
        graph.compile().invoke({"messages": []})
    assert Decimal("0.03") < run.spent == provider.dollars <= Decimal("0.05")


def test_a_fallback_is_billed_at_its_own_price(provider):
    guard = guard_in("langchain")
    haiku = chat_model("messages", provider.url, max_retries=0)
    model = haiku.with_fallbacks([chat_model("messages", provider.url, model="claude-opus-4-5")])
    with guard.agent("lead") as run, pytest.raises(Exception, match="Try again"):
        while True:
            provider.trouble.append(529)
            model.invoke(ENGLISH * 2_000)
    assert {call.model for call in provider.calls} == {"claude-opus-4-5"}
    assert Decimal("0.7") < run.spent == provider.dollars <= 1


@pytest.mark.parametrize("api", MODELS)
def test_an_overflow_is_langchains_and_ours(provider, api):
    guard = guard_in("langchain", lead="window = 5_000")
    from langchain_core.exceptions import ContextOverflowError

    with guard.agent("lead"), pytest.raises(ContextOverflowError) as caught:
        chat_model(api, provider.url).invoke(ENGLISH * 500)
    assert isinstance(caught.value, BudgetError)


def test_deepagents_summarises_after_an_overflow_and_goes_on(provider):
    guard = guard_in("langchain", lead="window = 30_000")
    deepagents = pytest.importorskip("deepagents")
    agent = deepagents.create_deep_agent(chat_model("messages", provider.url))
    history = [(role, ENGLISH * 30) for _ in range(30) for role in ("user", "ai")]
    with guard.agent("lead") as run:
        state = agent.invoke({"messages": [*history, ("user", "Go on.")]})
    assert state["messages"][-1].text == "Done."
    assert run.refusals
    assert (run.spent, run.handoff().status) == (provider.dollars, "ok")


def test_a_pause_is_no_failure_and_takes_no_copy(provider):
    guard = guard_in("langchain", child="count = 1")
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Command, interrupt

    @guard.subagent("child")
    def approve(state):
        return {"messages": [interrupt("May I?")]}

    graph = StateGraph(MessagesState).add_node(approve).add_edge(START, "approve")
    graph, config = graph.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    with guard.agent("lead") as run:
        assert graph.invoke({"messages": []}, config)["__interrupt__"]
        assert graph.invoke(Command(resume="Yes."), config)["messages"][-1].text == "Yes."
    assert (run.handoff().status, run.handoff().unresolved) == ("ok", ())


def pydantic_model(api, url):
    sdk = client(api, url, sync=False)
    module = {"messages": "anthropic"}.get(api, "openai")
    models = import_module(f"pydantic_ai.models.{module}")
    providers = import_module(f"pydantic_ai.providers.{module}")
    if api == "messages":
        source = providers.AnthropicProvider(anthropic_client=sdk)
        return models.AnthropicModel(MODELS[api], provider=source)
    kind = models.OpenAIChatModel if api == "chat" else models.OpenAIResponsesModel
    return kind(MODELS[api], provider=providers.OpenAIProvider(openai_client=sdk))


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_pydantic_ai(provider, api, wrapped):
    guard = guard_in("pydantic_ai", lead="window = 5_000")
    from pydantic_ai import Agent
    from pydantic_ai.exceptions import ModelContextWindowExceededError

    async def main():
        model = pydantic_model(api, provider.url)
        agent = Agent(guard.model(model) if wrapped else model)
        async with guard.agent("lead") as run:
            await agent.run("Hello.")
            async with agent.run_stream("Hello.") as stream:
                await stream.get_output()
            with pytest.raises(ModelContextWindowExceededError, match="window of 5,000") as caught:
                await agent.run(ENGLISH * 500)
        assert isinstance(caught.value, BudgetError)
        return run

    assert asyncio.run(main()).spent == provider.dollars
    assert [call.cap for call in provider.calls] == [2_000] * 2


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_openai_agents(provider, api, wrapped):
    guard = guard_in("openai_agents", child="")
    import agents

    def script(call):
        if call.body.get("tools") and "Done." not in json.dumps(call.body):
            call.text, call.tools = "", [("child", {"input": "A topic."})]

    async def main():
        kind = agents.OpenAIChatCompletionsModel if api == "chat" else agents.OpenAIResponsesModel
        model = kind(MODELS[api], client(api, provider.url, sync=False))
        model = guard.model(model) if wrapped else model
        cap = {"max_tokens" if api == "chat" else "max_output_tokens": 500}
        settings = agents.ModelSettings(extra_args=cap)
        child = agents.Agent(name="child", model=model, model_settings=settings)
        lead = agents.Agent(name="lead", model=model, tools=[guard.as_tool("child", child, "Ask.")])
        async with guard.agent("lead") as run:
            async for _ in agents.Runner.run_streamed(lead, "Report.").stream_events():
                pass
        return run

    provider.script = script
    assert asyncio.run(main()).spent == provider.dollars
    assert [call.cap for call in provider.calls] == [2_000, 500, 2_000]
