import pytest
from genai_prices import extract_usage

from budgetproof.billing.replies import read_usage
from budgetproof.prices import Mode, Usage, find_model


def modalities(**counts):
    return [{"modality": name, "tokenCount": count} for name, count in counts.items()]


REPLIES = {
    "chat": {
        "service_tier": "flex",
        "usage": {
            "prompt_tokens": 1000,
            "completion_tokens": 50,
            "total_tokens": 1050,
            "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
            "completion_tokens_details": {"reasoning_tokens": 20, "rejected_prediction_tokens": 3},
        },
    },
    "responses": {
        "output": [
            {"type": "web_search_call", "action": {"type": "search"}},
            {"type": "web_search_call", "action": {"type": "open_page"}},
            {"type": "file_search_call"},
            {"type": "message"},
        ],
        "usage": {
            "input_tokens": 1000,
            "output_tokens": 50,
            "input_tokens_details": {
                "cached_tokens": 600,
                "cache_write_tokens": 100,
                "cache_write_tokens_details": {"ttl_30m_tokens": 70, "ttl_12h_tokens": 30},
            },
        },
    },
    "messages": {
        "usage": {
            "input_tokens": 300,
            "output_tokens": 50,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 100,
            "cache_creation": {"ephemeral_5m_input_tokens": 70, "ephemeral_1h_input_tokens": 30},
            "server_tool_use": {"web_search_requests": 2, "web_fetch_requests": 1},
            "service_tier": "priority",
            "speed": "fast",
            "inference_geo": "us",
        }
    },
    "gemini": {
        "candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}],
        "usageMetadata": {
            "promptTokenCount": 900,
            "toolUsePromptTokenCount": 100,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 30,
            "thoughtsTokenCount": 20,
            "totalTokenCount": 1050,
            "promptTokensDetails": modalities(TEXT=650, AUDIO=250),
            "cacheTokensDetails": modalities(TEXT=400, AUDIO=200),
            "trafficType": "ON_DEMAND_PRIORITY",
        },
    },
    "converse": {
        "serviceTier": {"type": "flex"},
        "usage": {
            "inputTokens": 300,
            "outputTokens": 50,
            "totalTokens": 1050,
            "cacheReadInputTokens": 600,
            "cacheWriteInputTokens": 100,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 30}, {"ttl": "5m", "inputTokens": 70}],
        },
    },
}
COMMON = {"cache_read": 600, "output": 50}
BOTH_CACHES = {"input": 300, "cache_write": 70, "hour_cache_write": 30, **COMMON}
USAGES = {
    "chat": Usage(
        input=300, cache_write=100, **COMMON, parts={"output_reasoning": 20}, mode=Mode("flex")
    ),
    "responses": Usage(**BOTH_CACHES, uses={"web_searches": 1, "storage_searches": 1}),
    "messages": Usage(**BOTH_CACHES, uses={"web_searches": 2}, mode=Mode("", "fast", "us")),
    "gemini": Usage(
        input=400,
        **COMMON,
        parts={"input_audio": 50, "cache_audio_read": 200, "output_reasoning": 20},
        uses={"web_searches": 2},
        mode=Mode("priority"),
    ),
    "converse": Usage(**BOTH_CACHES, mode=Mode("flex")),
}


def usage_in(api):
    return REPLIES[api].get("usage") or REPLIES[api]["usageMetadata"]


@pytest.mark.parametrize("api", REPLIES)
def test_a_reply_is_read_whole(api):
    assert read_usage(api, usage_in(api), REPLIES[api]) == (USAGES[api], [], [])


@pytest.mark.parametrize(
    ("api", "provider", "flavor", "name"),
    [
        ("chat", "openai", "chat", "gpt-6.2-sol"),
        ("responses", "openai", "responses", "gpt-5"),
        ("messages", "anthropic", "default", "claude-opus-4-8"),
        ("gemini", "google", "default", "gemini-2.0-flash"),
        ("converse", "aws", "default", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
    ],
)
def test_the_catalogues_own_reader_comes_to_the_same_bill(api, provider, flavor, name):
    reply = REPLIES[api] | {"model": name, "modelVersion": name}
    theirs = extract_usage(reply, provider_id=provider, api_flavor=flavor)
    listed = theirs.provider.find_model(name)
    ours = find_model(name).rates_for().cost(read_usage(api, usage_in(api)).usage)
    assert ours == theirs.calc_price(model=listed).total_price * 10**12


@pytest.mark.parametrize("api", REPLIES)
def test_an_unknown_count_is_named_unless_it_is_zero(api):
    more = {"new": {"tokens": 5, "none": 0, "null": None, "word": "x"}, "list": [{"n": 1}, 0.5]}
    assert read_usage(api, usage_in(api) | more).unread == ["new.tokens", "list.0.n", "list.1"]


@pytest.mark.parametrize("bad", [None, -1, "12", True, 1.5, 2**63, float("nan"), float("inf")])
def test_a_count_that_is_missing_or_no_count_is_named(bad):
    reading = read_usage("messages", {"input_tokens": 7.0, "output_tokens": bad})
    assert reading == (Usage(input=7), [], ["output_tokens"])


@pytest.mark.parametrize(
    ("api", "usage", "expected"),
    [
        ("chat", {"prompt_tokens": 8, "total_tokens": 8}, Usage(input=8)),
        ("chat", {"prompt_tokens": 8, "completion_tokens": 1, "total_tokens": 20},
         Usage(input=8, output=12)),
        ("chat", {"prompt_tokens": 8, "completion_tokens": 1, "prompt_cache_hit_tokens": 90},
         Usage(input=8, cache_read=90, output=1)),
        ("gemini", {"promptTokenCount": 8, "totalTokenCount": 20}, Usage(input=8, output=12)),
        ("messages", {"input_tokens": 8, "output_tokens": 1, "cache_creation_input_tokens": 5},
         Usage(input=8, cache_write=5, output=1)),
        ("converse", {"inputTokens": 8, "outputTokens": 1, "cacheWriteInputTokens": 5},
         Usage(input=8, cache_write=5, output=1)),
    ],
)  # fmt: skip
def test_counts_that_disagree_are_read_as_the_larger(api, usage, expected):
    assert read_usage(api, usage) == (expected, [], [])


def test_compactions_and_advice_are_billed_on_top():
    counts = {"input_tokens": 9, "output_tokens": 1}
    steps = [
        {"type": "message", **counts},
        {"type": "compaction", **counts},
        {"type": "advisor_message", "model": "claude-opus-5", **counts, "odd_tokens": 4},
        {"type": "dream", **counts},
    ]
    reading = read_usage("messages", {**counts, "speed": "fast", "iterations": steps})
    fast = Usage(input=9, output=1, mode=Mode(speed="fast"))
    assert reading.side_calls == [("", fast), ("claude-opus-5", Usage(input=9, output=1))]
    assert reading.unread == ["iterations.odd_tokens", "iterations.dream"]


def test_a_hosted_tool_with_no_listed_fee_is_named():
    reply = {"output": [{"type": "code_interpreter_call"}]}
    reading = read_usage("responses", usage_in("responses"), reply)
    assert reading.unread == ["output.code_interpreter_call"]


def test_gemini_2_bills_a_grounded_prompt_once():
    reply = REPLIES["gemini"] | {"modelVersion": "gemini-2.5-pro"}
    assert read_usage("gemini", usage_in("gemini"), reply).usage.uses == {"web_searches": 1}


def sent(**details):
    return {"input_tokens": 10, "output_tokens": 0, "input_tokens_details": details}


@pytest.mark.parametrize(
    ("api", "usage", "expected"),
    [
        ("responses", sent(cached_tokens=6, cache_write_tokens=4),
         Usage(cache_read=6, cache_write=4)),
        ("responses", sent(cached_tokens=6, cache_write_tokens=5),
         Usage(input=10, cache_read=6, cache_write=5)),
        ("responses", sent(cache_write_tokens_details={"ttl_30m_tokens": 3, "ttl_12h_tokens": 2}),
         Usage(input=5, cache_write=3, hour_cache_write=2)),
        ("responses", sent(text_tokens=10), Usage(input=10)),
        ("gemini", {"promptTokenCount": 1, "candidatesTokenCount": 5, "thoughtsTokenCount": 2,
                    "candidatesTokensDetails": modalities(IMAGE=4)},
         Usage(input=1, output=7, parts={"output_reasoning": 2, "output_image": 4})),
        ("gemini", {"promptTokenCount": 1, "toolUsePromptTokenCount": 5,
                    "toolUsePromptTokensDetails": modalities(AUDIO=4)},
         Usage(input=6, parts={"input_audio": 4})),
        ("gemini", {"promptTokenCount": 1, "serviceTier": "FLEX"},
         Usage(input=1, mode=Mode("flex"))),
        ("converse", {"inputTokens": 1, "outputTokens": 0, "cacheReadInputTokens": 2,
                      "cacheReadInputTokenCount": 2},
         Usage(input=1, cache_read=2)),
    ],
    ids=["all is cached", "the cache is left out", "two caches and no sum", "text", "an image",
         "a tool's audio", "a tier", "a second name"],
)  # fmt: skip
def test_each_token_is_counted_once(api, usage, expected):
    assert read_usage(api, usage) == (expected, [], [])


@pytest.mark.parametrize(
    ("api", "usage", "unread"),
    [
        ("chat", {}, ["completion_tokens", "prompt_tokens"]),
        ("messages", {}, ["input_tokens", "output_tokens"]),
        ("gemini", {}, ["promptTokenCount"]),
        ("converse", {}, ["inputTokens", "outputTokens"]),
        ("converse", {"inputTokens": 1, "outputTokens": 1, "totalTokens": 3}, ["totalTokens"]),
        ("responses", sent(cached_tokens=1) | {"input_tokens_details.cached_tokens": 2},
         ["input_tokens_details.cached_tokens"]),
    ],
)  # fmt: skip
def test_a_count_that_is_left_out_or_given_twice_is_named(api, usage, unread):
    assert read_usage(api, usage).unread == unread
