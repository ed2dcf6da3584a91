"""Bedrock, WebSockets and other HTTP libraries: wrapped and booked, or else refused."""

import asyncio
import json
import urllib.request
from decimal import Decimal

import pytest

from budgetproof import BudgetError
from tests.guards.clients import client, guard_of
from tests.guards.test_wire_frameworks import guard_in

PRICE = "price = { input = 1, output = 5 }"
HAIKU = "anthropic.claude-haiku-4-5-20251001-v1:0"


@pytest.fixture
def bedrock(provider, monkeypatch):
    boto3, config = pytest.importorskip("boto3"), pytest.importorskip("botocore.config")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, "/dev/null")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    options = config.Config(retries={"max_attempts": 99})
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    runtime = session.client("bedrock-runtime", endpoint_url=provider.url, config=options)

    def model(kind="ChatBedrockConverse", **settings):
        make = getattr(pytest.importorskip("langchain_aws"), kind)
        return make(model=HAIKU, client=runtime, bedrock_client=runtime, **settings)

    return model


def test_bedrock_without_a_wrapper_is_refused_only_under_a_limit(provider, bedrock):
    model = bedrock(max_tokens=500)
    refused = pytest.raises(BudgetError, match=r"a call to Bedrock.*guard\.model")
    with guard_in("langchain").agent("lead"), refused:
        model.invoke("Hello.")
    assert not provider.paths
    with guard_in("langchain", spend=None).agent("lead"):
        model.invoke("Hello.")


@pytest.mark.parametrize(
    ("kind", "field"),
    [("ChatBedrockConverse", "additional_model_request_fields"), ("ChatBedrock", "model_kwargs")],
)
def test_a_wrapper_caps_bedrock_and_its_thinking(provider, bedrock, kind, field):
    guard, provider.output = guard_in("langchain", lead=PRICE), 9_000
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 6_000}}
    with guard.agent("lead") as run:
        guard.model(bedrock(kind, max_tokens=8_000, **{field: thinking})).invoke("Hello.")
    (call,) = provider.calls
    assert (call.body["max_tokens"], call.body["thinking"]["budget_tokens"]) == (2_000, 1_500)
    assert (run.tokens, run.overrun) == (call.input + call.output, 0)
    assert run.handoff().unresolved == ("lead: an answer was cut off at the limit on output",)


def test_what_bedrock_adds_for_tools_is_reserved(provider, bedrock):
    guard, provider.output = guard_in("langchain"), 2_000
    tool = {"name": "look", "description": "Look.", "parameters": {"type": "object"}}
    with guard.agent("lead") as run:
        asyncio.run(guard.model(bedrock()).bind_tools([tool]).ainvoke("Hello."))
    assert (provider.calls[0].input > 350, run.overrun) == (True, 0)


def test_each_retry_of_boto3_is_reserved(provider, bedrock):
    guard = guard_in("langchain", spend='"$0.05"')
    provider.trouble += [429, 503, None] + [500] * 9
    with guard.agent("lead") as run:
        guard.model(bedrock()).invoke("Hello.")
        assert run.tokens == provider.calls[0].input + provider.calls[0].output
        with pytest.raises(BudgetError, match="spend of"):
            guard.model(bedrock()).invoke("Hello.")
    assert len(provider.trouble) > 4
    assert Decimal("0.03") < run.spent <= Decimal("0.05")


def test_a_websocket_of_openais_client_is_refused_under_a_limit(provider):
    pytest.importorskip("websockets")
    with (
        guard_in("langchain").agent("lead"),
        client("responses", provider.url).responses.connect() as socket,
        pytest.raises(BudgetError, match="over a WebSocket"),
    ):
        socket.response.create(model="gpt-5", input="Hello.")
    assert not provider.calls


def test_the_agents_sdks_websocket_needs_its_wrapper(provider):
    guard = guard_in("openai_agents")
    import agents

    async def main():
        model = agents.OpenAIResponsesWSModel("gpt-5", client("chat", provider.url, sync=False))
        wrapped = agents.Agent(name="lead", model=guard.model(model))
        async with guard.agent("lead") as run:
            await agents.Runner.run(wrapped, "Hello.")
            async for _ in agents.Runner.run_streamed(wrapped, "Hello.").stream_events():
                pass
            with pytest.raises(BudgetError, match="over a WebSocket"):
                await agents.Runner.run(agents.Agent(name="lead", model=model), "Hello.")
        await model.close()
        return run

    assert asyncio.run(main()).spent == provider.dollars
    assert [call.cap for call in provider.calls] == [2_000] * 2


def with_urllib(url, body):
    urllib.request.urlopen(url, json.dumps(body).encode()).close()


def with_requests(url, body):
    pytest.importorskip("requests").post(url, json=body)


def with_aiohttp(url, body):
    async def post():
        async with pytest.importorskip("aiohttp").ClientSession() as session:
            await (await session.post(url, json=body)).read()

    asyncio.run(post())


CHAT = {"model": "gpt-4o", "messages": [], "max_tokens": 5}


@pytest.mark.parametrize("post", [with_urllib, with_requests, with_aiohttp])
def test_a_call_through_another_http_library_needs_a_block(provider, post):
    url, guard = f"{provider.url}/v1/chat/completions", guard_of()
    for limited in (guard, guard_of(spend=None, more="[rules]\nguard = true")):
        with limited.agent("lead"), pytest.raises(BudgetError, match=r"completions.*guard\.call"):
            post(url, CHAT)
    assert not provider.paths
    with guard.agent("lead"):
        post(f"{provider.url}/search", CHAT)
        with guard.call("Hello."):
            post(url, CHAT)
    with guard_of(spend=None).agent("lead"):
        post(url, CHAT)
    assert len(provider.calls) == 2


def test_httpx_is_metered_whichever_library_carries_its_requests(provider):
    httpx, requests = pytest.importorskip("httpx"), pytest.importorskip("requests")

    def carry(request):
        return httpx.Response(200, content=requests.post(str(request.url), request.content).content)

    with guard_of().agent("lead") as run:
        carried = httpx.Client(transport=httpx.MockTransport(carry))
        carried.post(f"{provider.url}/v1/chat/completions", json=CHAT)
    assert run.spent == provider.dollars > 0
