import json
from datetime import UTC, datetime

import pytest

from budgetproof.vocabulary import InputError
from tests.audit.logs import agent, audit, chat, column, span, tool, usage, write

RUN = [
    span("c2", "B", 4, 5, chat(200, 20)),
    span("B", "T", 3, 6, agent("scout")),
    span("T", "A", 3, 6, tool("delegate", "x" * 400)),
    span("c1", "A", 1, 2, chat(100, 10)),
    span("A", "not-exported", 0, 9, agent("lead")),
]


def otlp(flat):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return {
        "traceId": flat["trace_id"],
        "spanId": flat["span_id"],
        "parentSpanId": flat["parent_span_id"],
        "startTimeUnixNano": str(flat["start_time"]),
        "endTimeUnixNano": str(flat["end_time"]),
        "attributes": [{"key": k, "value": typed(v)} for k, v in flat["attributes"].items()],
    }


def batch(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [otlp(each) for each in spans]}]}]}


def console(flat):
    return {
        "context": {"trace_id": flat["trace_id"], "span_id": flat["span_id"]},
        "parent_id": flat["parent_span_id"],
        "start_time": datetime.fromtimestamp(flat["start_time"] / 1e9, UTC).isoformat(),
        "end_time": datetime.fromtimestamp(flat["end_time"] / 1e9, UTC).isoformat(),
        "attributes": flat["attributes"],
    }


ENVELOPES = {
    "flat": json.dumps(RUN),
    "span lines": "\n".join(map(json.dumps, RUN)),
    "otlp": json.dumps(batch(RUN)),
    "indented": json.dumps(batch(RUN), indent=2),
    "array": json.dumps([batch(RUN[:2]), batch(RUN[2:])]),
    "lines, sent twice": "\n".join(json.dumps(batch(part)) for part in (RUN[:3], RUN[3:], RUN)),
    "tempo": json.dumps(
        {"batches": [{"instrumentationLibrarySpans": [{"spans": list(map(otlp, RUN))}]}]}
    ),
    "console": "\n".join(json.dumps(console(each), indent=4) for each in RUN),
}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_envelope_gives_the_same_run(main, envelope):
    main.write_text(ENVELOPES[envelope])
    found = audit(main)
    assert column(found, "parent") == {"A": None, "B": "A"}
    assert column(found, "tokens") == {"A": 110, "B": 220}
    assert column(found, "result") == {"A": None, "B": 100}
    assert (found["total_tokens"], found["marks"]) == (330, {})


def test_openinference_with_text_counts_and_cached_input(main):
    flat = {
        "openinference.span.kind": "LLM",
        "llm.token_count.prompt": "100",
        "llm.token_count.prompt_details.cache_read": 80,
        "llm.token_count.completion": 10.0,
    }
    nested = {"openinference": {"span": {"kind": "LLM"}}, "llm": {"token_count": {"prompt": 7}}}
    lead = span("A", None, 0, 9, {"openinference.span.kind": "AGENT"}, name="lead")
    found = audit(write(main, [lead, span("c", "A", 1, 2, flat), span("d", "A", 3, 4, nested)]))
    assert (column(found, "kind"), column(found, "tokens")) == ({"A": "lead"}, {"A": 117})
    assert found["marks"]["total_tokens"] == "lower-bound"
    assert found["warnings"] == (f"{main}: A: the usage of some of its calls is not logged",)


@pytest.mark.parametrize("repeated", [(300, 30), (200, 20)], ids=["sum", "last call"])
def test_usage_that_an_agent_or_a_chain_repeats_is_not_added(main, repeated):
    spans = [
        span("W", None, 0, 9, agent("workflow", *repeated)),
        span("A", "W", 0, 9, agent("lead", *repeated)),
        span("chain", "A", 0, 9, usage(*repeated)),
        span("c1", "chain", 1, 2, chat(100, 10)),
        span("c2", "chain", 3, 4, chat(200, 20)),
    ]
    assert column(audit(write(main, spans)), "tokens") == {"A": 330}


def test_usage_only_on_the_agent_gives_no_calls_and_no_context(main):
    found = audit(write(main, [span("A", None, 0, 9, agent("lead", 300, 30))]))
    assert [found["agents"]["A"][key] for key in ("tokens", "calls", "peak_context")] == [
        330,
        None,
        None,
    ]
    assert (found["dollars"], found["marks"]) == (None, {"total_tokens": "lower-bound"})


def test_usage_only_on_a_chain_is_no_context(main):
    chain = span("chain", "A", 3, 4, usage(9_000, 30) | {"openinference.span.kind": "CHAIN"})
    found = audit(write(main, [*RUN, chain]))
    assert (found["total_tokens"], found["highest_context"]) == (9_360, 200)
    assert found["marks"]["highest_context"] == "lower-bound"


@pytest.mark.parametrize("bare", [None, 0, 1, 2])
def test_one_call_on_three_nested_spans(main, bare):
    layers = [usage(100, 10) | {"gen_ai.request.model": "m"}, chat(100, 10), chat(100, 10)]
    if bare is not None:
        layers[bare] = chat()
    nested = [span(f"s{n + 1}", f"s{n}", 1, 2, layer) for n, layer in enumerate(layers)]
    found = audit(write(main, [span("s0", None, 0, 9, agent("lead")), *nested]))
    assert (column(found, "calls"), found["total_tokens"], found["marks"]) == ({"s0": 1}, 110, {})


def test_one_response_on_two_siblings_counts_once_and_an_embedding_never(main):
    twice = [span(id, "A", 1, 2, chat(100, 10) | {"gen_ai.response.id": "r"}) for id in "xy"]
    embedding = span("e", "A", 3, 4, usage(5_000, 0) | {"gen_ai.operation.name": "embeddings"})
    found = audit(write(main, [span("A", None, 0, 9, agent("lead")), *twice, embedding]))
    assert found["total_tokens"] == 110


@pytest.mark.parametrize("through", ["c1", "T"])
def test_a_subagent_under_its_callers_model_span(main, through):
    spans = [
        span("A", None, 0, 9, agent("lead")),
        span("c1", "A", 1, 8, chat(100, 10)),
        span("T", "c1", 2, 7, tool("delegate")),
        span("B", through, 3, 6, agent("scout")),
        span("c2", "B", 4, 5, chat(100, 10)),
    ]
    assert column(audit(write(main, spans)), "tokens") == {"A": 110, "B": 110}


@pytest.mark.parametrize(
    ("name", "end", "parents"),
    [
        ("ask_scout", 6, {"A": None, "B": "A"}),
        ("delegate", 8, {"A": None, "B": "A"}),
        ("download", 6, {"run": None, "A": "run", "B": "run"}),
    ],
)
def test_a_sibling_is_a_child_only_if_a_tool_names_it_or_is_filled_by_it(main, name, end, parents):
    spans = [
        span("A", "flow", 0, 9, agent("lead")),
        span("c1", "A", 1, 2, chat(100, 10)),
        span("T", "A", 3, 8, tool(name)),
        span("B", "flow", 3, end, agent("scout")),
        span("c2", "B", 4, 5, chat(200, 20)),
    ]
    found = audit(write(main, spans))
    assert (column(found, "parent"), found["total_tokens"], found["marks"]) == (parents, 330, {})


@pytest.mark.parametrize("parent", ["W", "missing"])
def test_a_wrapper_is_no_agent(main, parent):
    spans = [
        span("W", None, 0, 9, agent("my-lead")),
        span("A", parent, 1, 8, agent("my_lead")),
        span("c1", "A", 2, 3, chat(100, 10)),
    ]
    assert column(audit(write(main, spans)), "parent") == {"A": None}


def test_calls_whose_parent_is_missing_still_count(main):
    named = span("c8", "lost", 5, 6, chat(300, 30) | {"gen_ai.agent.name": "scout"})
    found = audit(write(main, [*RUN, named, span("c9", "lost", 7, 8, chat(400, 40))]))
    assert column(found, "tokens") == {"run": 0, "A": 110, "B": 550, "c9": 440}
    assert "a parent span of call c8 is missing" in found["warnings"][0]
    assert found["agents"]["B"]["marks"]["tokens"] == "estimate"


def test_an_agent_without_usage_is_unknown(main):
    found = audit(write(main, [*RUN, span("R", "A", 7, 8, agent("remote"))]))
    assert (found["agents"]["R"]["tokens"], found["agents"]["R"]["calls"]) == (None, None)
    assert (found["total_tokens"], found["marks"]["total_tokens"]) == (330, "lower-bound")


def test_span_ids_may_repeat_between_traces(main):
    found = audit(write(main, RUN, [each | {"trace_id": "t2"} for each in RUN]))
    assert found["total_tokens"] == 660
    assert column(found, "parent") == {
        "run": None,
        "A": "run",
        "B": "A",
        "t2/A": "run",
        "t2/B": "t2/A",
    }


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([span("x", "y", 0, 1, chat(1, 1)), span("y", "x", 0, 1)], "span x form a cycle"),
        ([span("x", None, 0, 1, {"http.method": "GET"})], "no span of an agent or a model call"),
    ],
)
def test_a_trace_that_is_no_run_is_refused(main, spans, cause):
    with pytest.raises(InputError, match=cause):
        audit(write(main, spans))
