"""Codex, Gemini CLI, Langfuse, the dialects of traces, and formats that are refused."""

import gzip
import json

import pytest

from budgetproof.audit.readers import read_logs
from budgetproof.vocabulary import InputError
from tests.audit.logs import (
    SECRET,
    agent,
    audit,
    chat,
    column,
    counts,
    event,
    gemini,
    line,
    meta,
    observation,
    span,
    tool,
    usage,
    write,
)

FIRST, SECOND = counts((100, 10), (100, 10), 1), counts((400, 30), (300, 20), 9)
SPAWN = [
    event("function_call", name="spawn_agent", call_id="c"),
    event("function_call_output", call_id="c", output='{"agent_id": "kid"}'),
]


def test_codex_counts_a_call_when_the_total_changes(main):
    model = line("turn_context", payload={"model": "gpt-5"})
    nothing, compacted = counts((400, 30), (0, 0)), line("compacted", 9, payload={"message": "x"})
    lines = [event("token_count", info=None), model, FIRST, FIRST, SECOND, compacted, nothing]
    found = audit(write(main, meta("p"), *lines))
    assert (found["format"], found["total_tokens"], found["warnings"]) == ("codex", 430, ())
    assert (found["outcome"], found["room"][0]["left"]) == ("within", 700)
    assert [found["agents"]["main"][key] for key in ("calls", "compactions")] == [2, 1]
    assert found["dollars"] == 0.0008


@pytest.mark.parametrize(
    "own",
    [
        [counts((500, 5), (500, 5), 3)],
        [meta("p"), FIRST, *SPAWN, counts((600, 15), (500, 5), 3)],
        [meta("p"), FIRST, counts((500, 5), (500, 5), 3)],
        [counts((600, 15), (500, 5), 3)],
    ],
    ids=["fresh", "replayed", "replayed, then from zero", "inherited total"],
)
def test_a_codex_subagent_is_billed_only_its_own_calls(tmp_path, own):
    main = write(tmp_path / "2026/12/31/z.jsonl", meta("p"), FIRST, *SPAWN, SECOND)
    said = event("agent_message", 4, message="x" * 400)
    write(tmp_path / "2027/01/01/a.jsonl", meta("kid", "p"), *own, said)
    write(tmp_path / "2027/01/01/b.jsonl", meta("leaf", "kid"), counts((50, 1), (50, 1), 3))
    write(tmp_path / "2027/01/01/c.jsonl", meta("another"), FIRST)
    found = audit(main)
    assert column(found, "tokens") == {"main": 430, "kid": 505, "leaf": 51}
    assert (found["agents"]["kid"]["result"], found["warnings"]) == (100, ())
    assert [len(log.agents) for log in read_logs([tmp_path]).runs] == [3, 1]


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ([event("agent_message")], "no count of its tokens"),
        ([FIRST, *SPAWN], "only 0 of the 1 subagents"),
        ([SECOND], "own total is 430 tokens"),
    ],
)
def test_what_a_rollout_lacks_is_named(main, lines, warning):
    found = audit(write(main, meta("p"), *lines), window=350)
    assert (found["outcome"], warning in found["warnings"][0]) == ("unknown", True)


@pytest.mark.parametrize(
    "refusal",
    [
        counts((0, 0), (0, 0), 2, total_tokens=1_000),
        event("error", 2, message=SECRET, codex_error_info="context_window_exceeded"),
    ],
)
def test_codex_overflows(main, refusal):
    found = audit(write(main, meta("p"), FIRST, refusal))
    assert (found["outcome"], found["breach"]["key"]) == ("violated", "refused")


@pytest.mark.parametrize("layout", ["object", "lines"])
def test_gemini_counts_thoughts_and_no_empty_call(main, layout):
    messages = [gemini("a", 100, 10, 5), gemini("b", 0, 0, 0), gemini("c", 200, 20, 0, type="new")]
    header = {"sessionId": "s", "projectHash": "h"}
    if layout == "object":
        main.write_text(json.dumps(header | {"messages": messages}, indent=2))
    else:
        write(main, header, {"id": "a", "type": "gemini"}, *messages, messages[0], {"$set": {}})
    found = audit(main)
    assert (found["total_tokens"], found["marks"], column(found, "calls")) == (335, {}, {"main": 2})


def test_gemini_says_that_it_lacks_its_subagents(main):
    message = gemini("a", 100, 10, 5, toolCalls=[{"name": "delegate_to_agent"}])
    assert audit(write(main, {"messages": [message]}), window=500)["outcome"] == "unknown"


@pytest.mark.parametrize(
    "details",
    [
        {"input": 100, "output": 30, "total": 130},
        {"input": 100, "output": 30, "total": 130, "prompt_details.cache_read": 80},
        {"input": 20, "input_cached_tokens": 80, "output": 10, "output_reasoning_tokens": 20},
        {"input": 20, "cache_read_input_tokens": 80, "output": 30, "total": 130},
        {"input": 20, "input_cache_read": 80, "output": 30, "output_reasoning": 20, "total": 130},
        {"input": 100, "input_cache_read": 80, "output": 10, "output_reasoning": 20, "total": 130},
    ],
)
def test_langfuse_input_includes_the_cache_however_it_is_listed(main, details):
    inside = observation("g", "lead", "GENERATION", 1, 2, **details)
    observations = [inside, observation("lead", None, "AGENT", 0, 9)]
    found = audit(write(main, {"trace": {"id": "t"}, "observations": observations}))
    assert (found["format"], column(found, "tokens")) == ("langfuse", {"lead": 130})
    assert (found["highest_context"], found["warnings"]) == (100, ())


@pytest.mark.parametrize(
    ("outer", "total", "warned"),
    [((100, 10), 110, False), ((400, 10), 410, False), ((500, 50), 660, True)],
    ids=["the same call", "the same call with its cache", "another call"],
)
def test_a_generation_inside_a_generation(main, outer, total, warned):
    outside = observation("o", None, "GENERATION", 1, 4, input=outer[0], output=outer[1])
    inside = observation("i", "o", "GENERATION", 2, 3, input=100, output=10)
    found = audit(write(main, {"data": [outside, inside]}))
    assert (found["total_tokens"], bool(found["warnings"])) == (total, warned)


def delegation(lead, sub, first=(), second=(), result=SECRET):
    return [
        span("A", None, 0, 9, lead, name="lead"),
        span("c1", "A", 1, 2, chat(100, 10) | dict(first)),
        span("T", "A", 3, 6, tool("ask", result) | dict(first)),
        span("B", "T", 3, 6, sub, name="sub"),
        span("c2", "B", 4, 5, chat(200, 20) | dict(second)),
    ]


def langchain(name, kind="CHAIN"):
    return {"metadata": json.dumps({"lc_agent_name": name}), "openinference.span.kind": kind}


PLAIN = delegation(agent("lead"), agent("sub"))
DIALECTS = {
    "phoenix": [
        each | {"span_kind": "AGENT" if each["span_id"] in "AB" else "UNKNOWN"}
        for each in delegation({}, {})
    ],
    "agentcore": [{"raw_otel_json": each} for each in PLAIN],
    "agentcore, as text": [{"raw_otel_json": json.dumps(each)} for each in PLAIN],
    "langchain": [
        *delegation(langchain("lead"), langchain("sub"), {"metadata": {"lc_agent_name": "lead"}}),
        span("node", "A", 7, 8, langchain("lead", "AGENT"), name="agent_middleware"),
    ],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_keeps_a_subagent_apart(main, dialect):
    found = audit(write(main, DIALECTS[dialect]))
    assert (column(found, "kind"), found["warnings"]) == ({"A": "lead", "B": "sub"}, ())
    assert column(found, "tokens") == {"A": 110, "B": 220}


@pytest.mark.parametrize("typed", [False, True])
def test_a_structured_result_has_its_whole_size(main, typed):
    spans = delegation(agent("lead"), agent("sub"), result={"rows": ["x" * 3_996]})
    if typed:
        rows = {"arrayValue": {"values": [{"stringValue": "x" * 3_996}]}}
        value = {"kvlistValue": {"values": [{"key": "rows", "value": rows}]}}
        spans[2]["attributes"] = [
            {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
            {"key": "gen_ai.tool.call.result", "value": value},
        ]
    assert audit(write(main, spans))["agents"]["B"]["result"] == 1_000


CACHED = "gen_ai.usage.cache_read.input_tokens"


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        (span("x", "lost", 7, 8, chat(50, 5)), "a parent span of call x is missing"),
        (span("x", "A", 7, 8, chat(5, 5) | {CACHED: 90}), "more cached tokens than input"),
        (span("x", "T", 7, 8, chat(50, 5)), "inside a tool"),
        (span("x", "A", 1, 2, chat(50, 5)), "overlap in time"),
        (span("A", None, 0, 9, agent("lead", 9_000, 0)), "own total is 9,000"),
    ],
)
def test_a_doubt_is_a_warning_and_no_pass(main, extra, warning):
    found = audit(write(main, [*PLAIN[:3], extra]), window=1_000)
    assert (found["outcome"], found["marks"]["highest_context"]) == ("unknown", "lower-bound")
    assert warning in found["warnings"][0]


@pytest.mark.parametrize("more", [{CACHED: 900}, {CACHED: 90, "gen_ai.usage.total_tokens": 200}])
def test_cached_tokens_that_the_input_leaves_out_fill_the_window(main, more):
    found = audit(write(main, span("c", None, 1, 2, chat() | usage(100, 10) | more)), window=189)
    assert found["outcome"] == "violated"


@pytest.mark.parametrize(
    "error",
    [
        {"status": {"message": "This model's maximum context length is 128000 tokens."}},
        {"events": [{"attributes": {"exception.type": "litellm.ContextWindowExceededError"}}]},
    ],
)
def test_an_overflow_in_a_trace_is_the_innermost_agents(main, error):
    spans = [each | error if each["span_id"] in "ATB" else each for each in PLAIN]
    found = audit(write(main, [*spans, span("c3", "B", 5, 6, chat()) | error]))
    assert column(found, "overflowed") == {"A": False, "B": True}
    assert (found["outcome"], found["total_tokens"]) == ("violated", 330)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (gzip.compress(b"{}", mtime=0), "gzip"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"data": [{"traceID": "t", "spans": [{"spanID": "s"}]}]}', "Jaeger"),
        (b'[{"traceId": "t", "id": "s", "localEndpoint": {}}]', "Zipkin"),
        (b'{"type": "thread.started"}', "codex exec"),
        (b'{"type": "result", "num_turns": 3}', "stream-json"),
    ],
)
def test_a_format_that_is_not_read_is_named(main, content, named):
    main.write_bytes(content)
    with pytest.raises(InputError, match=named):
        audit(main)
