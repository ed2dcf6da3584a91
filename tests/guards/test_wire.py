"""The meter on the wire, with the official clients. Bills are compared with the provider's."""

import asyncio
import base64
import pickle
import random
from contextlib import nullcontext, suppress
from decimal import Decimal

import pytest

from budgetproof import BreakerOpenError, BudgetError, InputError, SpendLimitError
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.runs import CUT_OFF, STOPPED
from tests.guards.clients import MODELS, ask, ask_async, client, guard_of, sync_client
from tests.guards.standin import ENGLISH, count

each_api = pytest.mark.parametrize("api", MODELS)
both_ways = pytest.mark.parametrize("stream", [False, True])
PDF = {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}}


@each_api
@both_ways
@pytest.mark.parametrize("sync", [True, False])
def test_each_call_is_capped_and_booked_once(provider, api, stream, sync):
    async def twice():
        sdk = client(api, provider.url, sync=False)
        return [await ask_async(api, sdk, ENGLISH * 9, stream) for _ in range(2)]

    with guard_of().agent("lead") as run:
        if sync:
            ask(api, provider.url, ENGLISH * 9, stream), ask(api, provider.url, ENGLISH, stream)
        else:
            asyncio.run(twice())
    assert [call.cap for call in provider.calls] == [2000, 2000]
    assert (run.spent, run.overrun, run.handoff().status) == (provider.dollars, 0, "ok")
    assert run.handoff().tokens_used == sum(call.input + call.output for call in provider.calls)


@each_api
def test_a_call_outside_a_block_is_untouched(provider, api):
    guard = guard_of()
    with guard.agent("lead") as run, guard.unmetered():
        ask(api, provider.url)
    ask(api, provider.url)
    assert [call.cap for call in provider.calls] == [4000 if api == "messages" else None] * 2
    assert run.spent == 0


def test_other_http_is_untouched(provider):
    httpx = pytest.importorskip("httpx")
    with guard_of(spend='"$0"').agent("lead"):
        assert httpx.get(f"{provider.url}/ledger").json()["calls"] == 0
        assert httpx.post(f"{provider.url}/images/generations", json={}).status_code == 200
        sync_client("chat", provider.url).models.list()


def test_a_compressed_reply_and_one_that_a_mock_has_read_are_booked(provider):
    httpx, provider.compresses = pytest.importorskip("httpx"), True
    usage = {"prompt_tokens": 4, "completion_tokens": 1}
    mock = httpx.MockTransport(lambda request: httpx.Response(200, json={"usage": usage}))
    with guard_of().agent("lead") as run:
        assert ask("chat", provider.url).choices[0].message.content == "Done."
        httpx.Client(transport=mock).post(
            f"{provider.url}/chat/completions", json={"model": "gpt-4o"}
        )
    assert run.spent == provider.dollars + Decimal("0.00002")


@pytest.mark.parametrize("api", ["chat", "messages"])
@pytest.mark.parametrize(("status", "free"), [(429, True), (529, True), (500, False)])
def test_each_of_a_clients_retries_is_checked(provider, api, status, free):
    provider.trouble += [status, status]
    design = '[agents.lead]\ncalls = 1\noutput = 500\nmodel = "gpt-4o"'
    with Guard(parse_design(design, "-")).agent("lead") as run:
        ask(api, provider.url)
    assert run.spent == provider.dollars if free else run.tokens > 1_000 + provider.calls[0].output


@each_api
def test_half_a_stream_is_billed_its_maximum(provider, api):
    provider.trouble.append("half")
    with guard_of().agent("lead") as run:
        with suppress(Exception):
            ask(api, provider.url, stream=True)
        assert run.keeper.balance("lead").reserved_subtree == 0
    assert run.tokens > 2_000
    assert run.spent > provider.dollars > 0


def test_a_request_that_finds_no_server_is_free():
    sdk = client("chat", "http://127.0.0.1:0").with_options(max_retries=0)
    with guard_of().agent("lead") as run, pytest.raises(Exception, match="Connection error"):
        sdk.chat.completions.create(model="gpt-4o", messages=[])
    assert run.spent == 0


def test_a_stream_gives_the_caller_what_it_would_without_a_guard(provider):
    def events(**options):
        chunks = ask("chat", provider.url, stream=True, **options)
        return [
            chunk.to_dict() | {"id": "", "usage": "usage" in chunk.to_dict()} for chunk in chunks
        ]

    asking = {"stream_options": {"include_usage": True}}
    bare = events(), events(**asking)
    provider.reset()
    with guard_of().agent("lead") as run:
        assert (events(), events(**asking)) == bare
    assert run.spent == provider.dollars


def fan_out(provider, guard, api, contents, **options):
    """The run, and what had been billed when the first child was refused for good."""
    at_refusal = []

    async def main():
        sdk = client(api, provider.url, sync=False)

        @guard.subagent("child")
        async def child(content):
            await ask_async(api, sdk, content, **options)
            return "Read it."

        async def watched(content):
            if await child(content) == STOPPED:
                at_refusal.append(provider.dollars)

        async with guard.agent("lead") as run:
            await ask_async(api, sdk, **options)
            await asyncio.gather(*map(watched, contents))
            await ask_async(api, sdk, "Read it. " * len(contents), **options)
        return run

    return asyncio.run(main()), at_refusal[0]


def csv():
    rng = random.Random(1)
    return "\n".join(",".join(str(rng.randrange(10**6)) for _ in range(10)) for _ in range(1_070))


@pytest.mark.parametrize(
    ("api", "content"),
    [
        ("messages", csv),
        ("chat", csv),
        ("messages", lambda: [PDF]),
        ("chat", lambda: [{"type": "file", "file": {"file_id": "file-1"}}]),
        ("responses", lambda: [{"type": "input_file", "file_id": "file-1"}]),
        (
            "messages",
            lambda: base64.b64encode(
                b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(90_000)
            ).decode(),
        ),
    ],
    ids=["csv", "csv-chat", "pdf", "pdf-chat", "pdf-responses", "base64"],
)
def test_no_content_passes_a_limit(provider, api, content):
    guard = guard_of(child="", spend='"$5"', model=MODELS[api])
    run, _ = fan_out(provider, guard, api, [content()] * 100)
    assert 4 < run.spent == provider.dollars <= 5
    assert run.overrun == 0


@each_api
def test_children_that_send_english_use_most_of_the_limit(provider, api):
    limit = Decimal("0.1" if api == "gemini" else "0.35")
    guard = guard_of(child="returns = [1, 50]", spend=f'"${limit}"', model=MODELS[api])
    if api == "chat":
        limit, guard = 1, guard_of(child="returns = [1, 50]", model=MODELS[api])
    run, at_refusal = fan_out(provider, guard, api, [ENGLISH * 300] * 100)
    assert Decimal("0.8") * limit <= at_refusal <= run.spent == provider.dollars <= limit


@pytest.mark.parametrize(
    ("api", "options"),
    [
        ("chat", {"n": 8}),
        ("gemini", {"config": {"candidate_count": 8}}),
        ("responses", {"previous_response_id": "resp_of_yesterday"}),
        ("messages", {"model": "claude-opus-4-5"}),
        ("responses", {"service_tier": "priority"}),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
    ],
)
def test_what_makes_a_call_dearer_is_reserved(provider, api, options):
    provider.output = 2_000
    with guard_of(spend='"$0.03"').agent("lead") as run:
        with pytest.raises(SpendLimitError, match=r"spend of \$0\.03"):
            ask(api, provider.url, **options)
        assert not provider.calls
        ask(api, provider.url)
    assert run.handoff().unresolved == ("lead: went without a model call",)
    provider.calls.clear()
    with guard_of(spend='"$9"').agent("lead") as run:
        ask(api, provider.url, **options)
    assert (run.spent, run.overrun) == (provider.dollars, 0)


def test_a_history_on_the_server_is_bounded_by_the_last_count(provider):
    with guard_of(spend='"$0.1"', lead='window = "50k"').agent("lead") as run:
        first = ask("responses", provider.url, ENGLISH * 100)
        ask("responses", provider.url, previous_response_id=first.id)
    assert provider.paths == ["/v1/responses"] * 2
    assert (run.spent, run.overrun) == (provider.dollars, 0)


def test_a_dear_tier_that_the_server_chooses_passes_no_limit(provider):
    provider.default_tier, provider.output = "priority", 2_000
    with guard_of(spend='"$0.07"').agent("lead") as run, suppress(BudgetError):
        while True:
            ask("responses", provider.url)
    assert [call.body["billed_tier"] for call in provider.calls] == ["priority", "default"]
    assert run.spent == provider.dollars


@pytest.mark.parametrize(
    ("api", "options"),
    [
        ("responses", {"tools": [{"type": "code_interpreter", "container": {"type": "auto"}}]}),
        ("messages", {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
        ("gemini", {"config": {"tools": [{"google_search": {}}]}}),
        ("chat", {"web_search_options": {}}),
    ],
)
def test_what_has_no_bound_is_refused_only_under_a_limit(provider, api, options):
    with guard_of().agent("lead"), pytest.raises(BudgetError, match="nothing limits the cost of"):
        ask(api, provider.url, **options)
    assert not provider.paths
    with guard_of(spend=None).agent("lead"):
        ask(api, provider.url, **options)


def test_a_hosted_search_is_capped(provider):
    with guard_of(spend='"$20"').agent("lead") as run:
        ask("responses", provider.url, tools=[{"type": "web_search"}])
        ask("responses", provider.url, tools=[{"type": "web_search"}], max_tool_calls=2)
    assert [call.searches for call in provider.calls] == [5, 2]
    assert run.spent == provider.dollars


@pytest.mark.parametrize(
    ("api", "tool"),
    [
        ("responses", {"type": "web_search"}),
        ("messages", {"type": "web_search_20250305", "name": "web_search"}),
    ],
)
def test_a_hosted_search_gets_one_use_when_money_is_short(provider, api, tool):
    with guard_of(spend='"$0.5"').agent("lead") as run:
        ask(api, provider.url, tools=[tool])
    assert (provider.calls[0].searches, run.spent) == (1, provider.dollars)
    with guard_of(spend='"$0.1"').agent("lead"), pytest.raises(BudgetError, match="hosted tool"):
        ask(api, provider.url, tools=[tool])


def test_embeddings_are_booked_and_images_refused(provider):
    sdk = sync_client("chat", provider.url)
    with guard_of(lead="price = { input = 3, output = 15 }").agent("lead") as run:
        sdk.embeddings.create(model="text-embedding-3-small", input=ENGLISH)
        with pytest.raises(BudgetError, match=r"images/generations.*guard\.unmetered"):
            sdk.images.generate(prompt="A cat.")
    assert run.spent == provider.dollars > 0


@pytest.mark.parametrize("ttl", ["5m", "1h"])
@both_ways
def test_each_kind_of_cache_write_has_its_price(provider, ttl, stream):
    text = {
        "type": "text",
        "text": "1" * 50_000,
        "cache_control": {"type": "ephemeral", "ttl": ttl},
    }
    with guard_of().agent("lead") as run:
        ask("messages", provider.url, [text], stream)
    assert (run.spent, run.overrun, provider.calls[0].cache) == (provider.dollars, 0, ttl)


@pytest.mark.parametrize(
    ("design", "model", "rates"),
    [
        ('model = "gpt-4o"\nprice = { input = 1, output = 2 }', "gpt-4o", (1, 2)),
        ('model = "gpt-5"\nprice = { input = 1, output = 2 }', "gpt-4o", (2.5, 10)),
        ("price = { input = 1, output = 2 }", "gpt-4o", (2.5, 10)),
        ("price = { input = 1, output = 2 }", "gpt-4o-mini", (1, 2)),
        ("price = { input = 1, output = 2 }", "house-model", (1, 2)),
        ('model = "gpt-4o"', "gpt-4o-mini", (0.15, 0.6)),
        ('model = "gpt-4o"', "house-model", None),
    ],
)
def test_which_price_holds(provider, design, model, rates):
    guard = Guard(parse_design(f"[agents.lead]\ncalls = 1\noutput = 500\n{design}", "-"))
    with guard.agent("lead") as run:
        if rates is None:
            with pytest.raises(BudgetError, match="no price is known for 'house-model'"):
                ask("chat", provider.url, model=model)
            return
        ask("chat", provider.url, model=model)
    (call,) = provider.calls
    assert float(run.spent) * 1e6 == pytest.approx(call.input * rates[0] + call.output * rates[1])


def test_a_background_response_is_billed_once_and_polls_are_free(provider):
    with guard_of().agent("lead") as run:
        queued = ask("responses", provider.url, background=True)
        assert run.spent == 0 < run.keeper.balance("lead").reserved_subtree
        for _ in range(3):
            sync_client("responses", provider.url).responses.retrieve(queued.id)
        assert run.spent == provider.dollars


def test_the_calls_that_a_design_states_bind(provider):
    design = """
        [agents.coder]
        window = "200k"
        overhead = "20k"
        calls = [1, 40]
        output = [100, "4k"]
        max_output = "32k"
        tool_results = [0, "20k"]
        price = { input = 3, output = 15 }
        compaction = { at = 168_001, keep = "20k", summary = ["1k", "4k"] }
    """
    with Guard(parse_design(design, "-")).agent("coder") as run, pytest.raises(BreakerOpenError):
        for _ in range(1_000):
            ask("chat", provider.url, model="house-model")
    assert (len(provider.calls), run.spent) == (40, provider.dollars)
    assert "picodollar" not in str(run.refusals[0])


def test_a_summary_that_no_wrapper_marks_takes_no_turn(provider):
    design = "[agents.lead]\ncalls = 3\noutput = 200\ncompaction = { at = 5_000 }"
    with Guard(parse_design(design, "-")).agent("lead"):
        for sentences in (10, 400, 401, 20):
            ask("chat", provider.url, ENGLISH * sentences)
        with pytest.raises(BreakerOpenError, match="has made its 3 calls"):
            ask("chat", provider.url, ENGLISH * 10)


@pytest.mark.parametrize(
    ("output", "own", "budget", "sent"),
    [
        (4_000, 32_000, 31_999, (4_000, {"type": "enabled", "budget_tokens": 3_999})),
        (4_000, 16_000, 8_000, (4_000, {"type": "enabled", "budget_tokens": 2_000})),
        (4_000, 3_000, 2_000, (3_000, {"type": "enabled", "budget_tokens": 2_000})),
        (1_000, 3_000, 2_000, (1_000, {"type": "disabled"})),
    ],
)
def test_the_budget_for_thinking_falls_with_the_cap(provider, output, own, budget, sent):
    thinking = {"type": "enabled", "budget_tokens": budget}
    with Guard(parse_design(f"[agents.lead]\ncalls = 1\noutput = {output}", "-")).agent("lead"):
        ask("messages", provider.url, stream=True, max_tokens=own, thinking=thinking)
    assert (provider.calls[0].cap, provider.calls[0].body["thinking"]) == sent


@pytest.mark.parametrize(
    ("api", "options", "cap"),
    [
        ("chat", {"max_tokens": 50}, 50),
        ("chat", {"model": "gpt-5"}, 2_000),
        ("chat", {"extra_body": {"max_completion_tokens": 9_000}}, 2_000),
        ("responses", {"max_output_tokens": 50}, 50),
        ("gemini", {"config": {"max_output_tokens": 50}}, 50),
    ],
)
def test_a_cap_is_lowered_and_never_raised(provider, api, options, cap):
    with guard_of().agent("lead"):
        ask(api, provider.url, **options)
    assert provider.calls[0].cap == cap


@each_api
@both_ways
@pytest.mark.parametrize("last", [False, True])
def test_an_agent_that_was_cut_off_is_never_ok(provider, api, stream, last):
    guard = guard_of(child="")

    @guard.subagent("child")
    def child():
        for provider.output in (10, 5_000) if last else (5_000, 10):
            ask(api, provider.url, stream=stream)
        return "It is"

    with guard.agent("lead") as run:
        assert child() == "It is" + CUT_OFF * last
    assert run.handoff().status == "degraded"
    assert run.handoff().unresolved == ("child[1]: an answer was cut off at the limit on output",)


@pytest.mark.parametrize(("output", "status"), [(2_000, "ok"), (2_001, "degraded")])
def test_a_summary_that_was_cut_off_is_a_loss(provider, output, status):
    guard, provider.output = guard_of(), output
    with guard.agent("lead") as run, guard.call("A long history.", summary=True):
        ask("messages", provider.url)
    assert run.handoff().status == status


@each_api
def test_an_overflow_is_the_clients_own_error_and_ours(provider, api):
    with guard_of(lead="window = 12_000").agent("lead") as run:
        with pytest.raises(BudgetError, match=r"too long|exceeds the") as caught:
            ask(api, provider.url, ENGLISH * 900)
        ask(api, provider.url, ENGLISH * 400)  # Its bound would not fit.
    assert getattr(caught.value, "status_code", None) == 400 or caught.value.code == 400
    assert pickle.loads(pickle.dumps(caught.value)).limit == 12_000
    assert (len(provider.calls), run.handoff().status) == (1, "ok")


@pytest.mark.parametrize(("total", "lines"), [(1_779, 1), (1_780, 0)])
def test_a_total_that_was_passed_is_in_the_handoff(provider, total, lines):
    with guard_of(lead=f"overhead = 204\ntotal_tool_results = {total}").agent("lead") as run:
        for size in (200, 1_190, 2_180):
            ask("chat", provider.url, "1" * size)
    line = (
        "lead: its total_tool_results came to 1,780 tokens, above the 1,779 that the design states"
    )
    assert run.handoff().unresolved == (line,) * lines


def test_a_range_that_was_left_is_in_the_handoff(provider):
    with guard_of(lead="overhead = 50\ntool_results = [0, 100]").agent("lead") as run:
        ask("chat", provider.url, "1" * 10)
        ask("chat", provider.url, "1" * 1_000)
    assert run.handoff().unresolved == (
        "lead: its tool_results came to 890 tokens, above the 100 that the design states",
    )


def test_a_window_that_was_passed_on_a_low_estimate_is_in_the_handoff(provider):
    with guard_of(lead="window = 5_000").agent("lead") as run:
        ask("chat", provider.url, "1" * 6_000, model="claude-haiku-4-5")
    (told,) = run.handoff().unresolved
    assert told.startswith("lead: its window came to 6,104 tokens, above the 5,000")


PROVED = "[rules]\nguard = true"


@each_api
@pytest.mark.parametrize("limit", ["window", "pool"])
def test_room_that_is_in_doubt_is_counted(provider, api, limit):
    with guard_of(lead=f"{limit} = 8_000").agent("lead"):
        ask(api, provider.url, "1" * 5_900)
        with pytest.raises(BudgetError, match=f"{limit} of 8,000"):
            ask(api, provider.url, "1" * 6_001)
        ask(api, provider.url, ENGLISH * 350)
    assert all(call.input + call.cap <= 8_000 for call in provider.calls)


def test_of_a_chat_that_has_grown_only_what_is_new_is_sent_to_be_counted(provider):
    sdk, messages = sync_client("chat", provider.url), []
    with guard_of(lead="window = 8_000").agent("lead"), pytest.raises(BudgetError) as caught:
        while True:
            messages.append({"role": "user", "content": ENGLISH * 50})
            sdk.chat.completions.create(model="gpt-4o", messages=messages)
    first, *_, last = provider.calls
    assert 0 <= caught.value.tokens - (last.input + first.input + 2_000) < 10


@pytest.mark.parametrize(
    ("lead", "tokenizer", "fits"),
    [("window = 8_000", None, False), ("window = 8_000", count, True), ("", None, True)],
)
def test_under_a_proof_what_nothing_counts_is_held_to_its_bytes(provider, lead, tokenizer, fits):
    """Where the window is the model's own, the provider keeps it."""
    guard = guard_of(lead=lead, more=PROVED, options={"count": tokenizer})
    with guard.agent("lead"):
        with nullcontext() if fits else pytest.raises(BudgetError, match=r"Guard\(count="):
            ask("chat", provider.url, ENGLISH * (300 if lead else 2_500), model="claude-haiku-4-5")
        with pytest.raises(BudgetError, match="window") if lead else nullcontext():
            ask("chat", provider.url, "1" * 6_001, model="claude-haiku-4-5")


def test_under_a_proof_a_hosted_tool_cannot_pass_a_stated_window(provider):
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    narrow = guard_of(lead="window = 8_000", spend='"$9"', more=PROVED)
    with narrow.agent("lead"), pytest.raises(BudgetError, match="window of 8,000"):
        ask("messages", provider.url, tools=tools)
    with guard_of(spend='"$9"', more=PROVED).agent("lead"):
        ask("messages", provider.url, tools=tools)
    assert len(provider.calls) == 1


def test_under_a_proof_nor_can_one_that_has_no_cap(provider):
    tools = [{"type": "code_execution_20250825", "name": "code_execution"}]
    guard = guard_of(lead="window = 50_000", spend=None, more=PROVED)
    with guard.agent("lead"), pytest.raises(BudgetError, match="hosted tool can fill"):
        ask("messages", provider.url, tools=tools)


def compact(provider, sentences):
    sdk = sync_client("responses", provider.url)
    sdk.responses.compact(model="gpt-5", input=ENGLISH * sentences)


@pytest.mark.parametrize(
    ("limit", "fits"),
    [
        ("", True),
        ("window = 400_000", True),
        ("window = 135_000", True),
        ("window = 130_000", False),
        ("pool = 130_000", False),
    ],
)
def test_under_a_proof_a_compaction_with_no_cap_needs_room_for_any_output(provider, limit, fits):
    """Its 5,400 tokens fit only if they are counted. The model's own window limits input alone."""
    provider.output = 128_000
    guard = guard_of(lead=limit, spend='"$9"', model="gpt-5", more=PROVED)
    outcome = nullcontext() if fits else pytest.raises(BudgetError, match="takes no cap")
    with guard.agent("lead") as run, outcome:
        compact(provider, 300)
    assert (len(provider.calls), run.spent, run.overrun) == (fits, provider.dollars, 0)


def test_a_window_that_a_compaction_passed_is_in_the_handoff(provider):
    provider.output = 9_000
    with guard_of(lead="window = 8_000", spend='"$9"').agent("lead") as run:
        compact(provider, 1)
    assert run.handoff().unresolved[0].startswith("lead: its window came to 9,0")


def test_a_chat_that_names_no_model_is_metered(provider):
    """On Azure the path names a deployment."""
    httpx = pytest.importorskip("httpx")
    with guard_of(spend='"$0"').agent("lead"), pytest.raises(SpendLimitError):
        httpx.post(f"{provider.url}/deployments/mine/chat/completions", json={"messages": []})


def test_one_agents_calls_run_in_parallel(provider):
    async def main():
        sdk = client("messages", provider.url, sync=False)
        async with guard_of(spend='"$9"').agent("lead") as run:
            await asyncio.gather(*(ask_async("messages", sdk) for _ in range(200)))
        return run

    provider.together = 200
    assert asyncio.run(main()).spent == provider.dollars
    assert provider.most_flying == 200


def test_a_block_of_your_own_around_a_client_is_booked_once(provider):
    guard = guard_of()
    with guard.agent("lead") as run, guard.call("Hello.") as call:
        usage = ask("messages", provider.url, max_tokens=call.max_output).usage
        call.used(usage.input_tokens, usage.output_tokens)
    assert run.spent == provider.dollars


@pytest.mark.parametrize("body", [b'{"model": "gpt-4o", "n": "8"}', b'["model"]', b'{"model": '])
def test_a_body_that_cannot_be_read_is_not_sent(provider, body):
    httpx = pytest.importorskip("httpx")
    with guard_of().agent("lead"), pytest.raises(InputError, match="not a request of this API"):
        httpx.post(f"{provider.url}/v1/chat/completions", content=body)
    assert not provider.paths
