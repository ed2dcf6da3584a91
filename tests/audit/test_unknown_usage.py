"""Usage that is not understood, or not there, never lets a run pass a limit."""

import gzip

import pytest

from budgetproof.audit.readers import read_logs
from tests.audit.logs import (
    agent,
    answer,
    audit,
    call,
    chat,
    column,
    counts,
    event,
    fan_out,
    gemini,
    line,
    meta,
    observation,
    prompt,
    span,
    subagent,
    write,
)

AMPLE = {"window": 10**6, "spend": 10**9}
NEW = {"oracle_tokens": 7}
CLEAN = {
    "claude-code": [call("m", 100)],
    "codex": [meta("p"), counts((100, 10), (100, 10))],
    "gemini-cli": [gemini("a", 100, 10, 0)],
    "opentelemetry": [span("A", None, 0, 9, agent("lead")), span("c", "A", 1, 2, chat(100, 10))],
    "langfuse": [observation("g", "", "GENERATION", 1, 2, input=100, output=10)],
}


def with_usage(record, **fields):
    record["message"]["usage"] |= fields
    return record


def assert_no_pass(found, warning):
    assert (found["outcome"], found["marks"]["total_tokens"]) == ("unknown", "lower-bound")
    assert not any(room["kept"] for room in found["room"])
    assert warning in " ".join(found["warnings"])


@pytest.mark.parametrize("format", CLEAN)
def test_a_log_that_is_understood_passes(main, format):
    found = audit(write(main, *CLEAN[format]), **AMPLE)
    assert (found["format"], found["outcome"], found["warnings"]) == (format, "within", ())


def test_a_type_with_spaces_around_it_loses_no_call(main):
    write(main, call("m", 100), call("n", 200) | {"type": " assistant "})
    assert audit(main)["total_tokens"] == 320


@pytest.mark.parametrize(
    ("format", "record"),
    [
        ("claude-code", with_usage(call("n", 5), **NEW)),
        ("claude-code", with_usage(call("n", 5), server_tool_use=NEW)),
        ("claude-code", call("n", 5, side=NEW)),
        ("claude-code", line("cost-state", modelUsage={"m": {"inputTokens": 110, **NEW}})),
        ("claude-code", prompt("<task-notification><usage><oracle_tokens>7</oracle_tokens>")),
        ("codex", counts((200, 20), (100, 10), **NEW)),
        ("codex", event("task_complete", **NEW)),
        ("gemini-cli", gemini("b", 5, 5, 0, tokens={"input": 5, "output": 5, **NEW})),
        ("gemini-cli", gemini("b", 5, 5, 0, **NEW)),
        ("opentelemetry", span("d", "A", 3, 4, chat(5, 5) | {"gen_ai.usage.oracle_tokens": 7})),
        ("opentelemetry", span("d", "A", 3, 4, {"vendor.oracle_tokens": 7})),
        ("langfuse", observation("h", "", "GENERATION", 3, 4, input=5, output=5, **NEW)),
        ("langfuse", observation("h", "", "GENERATION", 3, 4, input=5, output=5) | NEW),
    ],
)
def test_an_unknown_field_of_usage(main, format, record):
    assert_no_pass(audit(write(main, *CLEAN[format], record), **AMPLE), "oracle_tokens looks like")


@pytest.mark.parametrize("format", CLEAN)
@pytest.mark.parametrize("place", [0, 9])
def test_an_unknown_record_of_usage(main, format, place):
    records = list(CLEAN[format])
    records.insert(place, {"type": "side-query", "usage": {"sent": 7}})
    assert_no_pass(audit(write(main, *records), **AMPLE), "usage.sent looks like usage")


@pytest.mark.parametrize(
    ("format", "records", "warning"),
    [
        (
            "claude-code",
            [call("n", 5, 5, {"type": "tool_use", "id": "t", "name": "Swarm"}), answer("t", "x")],
            "agent-x.jsonl is missing",
        ),
        (
            "claude-code",
            [prompt("<task-notification><task-id>x</task-id><usage>total_tokens: 7</usage>")],
            "no transcript of the subagent",
        ),
        ("codex", [event("swarm_begin", new_thread_id="x")], "only 0 of the 1 subagents"),
        ("codex", [event("entered_review_mode")], "only 0 of the 1 subagents"),
        (
            "gemini-cli",
            [gemini("b", 5, 5, 0, toolCalls=[{"name": "swarm", "agentId": "x"}])],
            "lacks the calls of its subagents",
        ),
        (
            "opentelemetry",
            [span("B", "A", 3, 4, {"gen_ai.operation.name": "swarm_agent"}, name="x")],
            "B: the usage of some of its calls is not logged",
        ),
        ("langfuse", [observation("x", "", "SWARM_AGENT", 3, 4)], "x: the usage of some"),
    ],
)
def test_an_unknown_kind_of_subagent_without_its_calls(main, format, records, warning):
    assert_no_pass(audit(write(main, *CLEAN[format], *records), **AMPLE), warning)


def test_an_unknown_kind_of_subagent_is_billed_if_it_has_a_file(tmp_path):
    main = write(tmp_path / "claude/s.jsonl", call("m", 100))
    write(tmp_path / "claude/s/subagents/swarms/1/agent-x.jsonl", call("x", 500))
    assert column(audit(main), "tokens") == {"main": 110, "x": 510}
    main = write(tmp_path / "codex/p.jsonl", *CLEAN["codex"])
    header = meta("x", source={"subagent": {"other": "swarm"}}, session_id="p")
    write(main.with_name("x.jsonl"), header, counts((500, 10), (500, 10)))
    assert column(audit(main), "tokens") == {"main": 110, "x": 510}


@pytest.mark.parametrize("format", CLEAN)
def test_a_file_that_has_no_place_in_the_run(main, format):
    write(main.with_suffix("") / "swarm/1.jsonl", {"usage": {"sent": 7}})
    assert_no_pass(audit(write(main, *CLEAN[format]), **AMPLE), "1.jsonl: may hold usage")


def test_a_subagents_file_that_is_compressed(main):
    child = subagent(fan_out(main), "c", call("c", 500))
    child.with_suffix(".jsonl.gz").write_bytes(gzip.compress(child.read_bytes()))
    child.unlink()
    assert_no_pass(audit(main, **AMPLE), "agent-c.jsonl.gz: may hold usage")


def test_a_stray_file_in_one_runs_folder_casts_no_doubt_on_another(main):
    write(fan_out(main).with_suffix("") / "swarm/1.jsonl", {"usage": {"sent": 7}})
    write(main.with_name("other.jsonl"), call("x", 5))
    assert [log.partial for log in read_logs([main.parent]).runs] == [False, True]


def test_settings_and_what_a_tool_was_given_are_no_usage(main):
    use = {"type": "tool_use", "id": "t", "name": "Query", "input": {"tokens": 7}}
    records = call("m", 100, 10, use), line("settings", max_tokens=7, cost=0)
    assert audit(write(main, *records), **AMPLE)["outcome"] == "within"


@pytest.mark.parametrize(
    ("spend", "outcome"), [(310, "violated"), (311, "unknown"), (400, "within")]
)
def test_a_placeholder_passes_only_with_room_for_the_whole_reply(main, spend, outcome):
    write(main, call("m", 100, 1, stop=None), call("n", 200))
    assert audit(main, spend=spend)["outcome"] == outcome


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [
        ({"spend": 129_109}, "unknown"),
        ({"spend": 129_110}, "within"),
        ({"window": 999}, "unknown"),
        ({"window": 1_000}, "within"),
    ],
)
def test_a_summary_that_is_not_logged_needs_room_for_its_history_and_a_reply(main, limits, outcome):
    boundary = line("system", subtype="compact_boundary", compactMetadata={"preTokens": 1_000})
    assert audit(write(main, call("m", 100), boundary), **limits)["outcome"] == outcome


@pytest.mark.parametrize(("window", "outcome"), [(999, "unknown"), (1_000, "within")])
def test_a_history_of_unknown_size_may_have_filled_the_window(main, window, outcome):
    write(main, *CLEAN["codex"], line("compacted", payload={}))
    assert audit(main, window=window)["outcome"] == outcome


def test_a_page_of_observations_is_not_the_run(main):
    write(main, {"data": CLEAN["langfuse"], "meta": {"cursor": "next"}})
    assert_no_pass(audit(main, **AMPLE), "last page")
