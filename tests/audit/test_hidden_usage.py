"""What a Claude Code log says only in a result, a total or an error."""

import pytest

from tests.audit.logs import answer, audit, call, column, line, prompt, subagent, task, write

HAIKU = "claude-haiku-4-5"
READ = {"type": "tool_use", "id": "r", "name": "Read"}
TOO_LONG = "Prompt is too long"


def used(context, output, **more):
    return {"input_tokens": context, "output_tokens": output, **more}


def stream(main, *, last=True, total=None):
    """A lead and a child whose last call is only in its result. They use 1,700 tokens."""
    result = answer("t", "a", usage=used(900, 80))
    details = result.pop("toolUseResult")
    models = {HAIKU: {"inputTokens": total, "contextWindow": 1_000}}
    return write(
        main,
        call("m", 200, 10, task("t"), model=HAIKU),
        call("a1", 500, 10, READ, parent_tool_use_id="t", model=HAIKU),
        result | {"tool_use_result": details if last else None},
        *[line("result", modelUsage=models, total_cost_usd=0.5)] * bool(total),
    )


def test_a_childs_last_call_may_be_only_in_its_result(main):
    found = audit(stream(main), window=899)
    assert (column(found, "tokens"), found["outcome"]) == ({"main": 210, "t": 1_490}, "violated")
    assert (found["agents"]["t"]["model"], found["warnings"]) == (HAIKU, ())


def test_a_stream_that_lacks_a_childs_last_call_is_undecided(main):
    found = audit(stream(main, last=False), window=899)
    assert found["outcome"] == "unknown"
    assert "the last call of the subagent" in found["warnings"][0]


def test_a_last_call_that_is_in_both_places_counts_once_with_its_real_output(main):
    subagent(main, "a", call("a1", 500, 1, stop=None))
    found = audit(write(main, call("m", 100, 10, task("t")), answer("t", "a", usage=used(500, 80))))
    assert (found["total_tokens"], found["marks"]) == (690, {})


def test_a_stream_gives_its_window(main):
    found = audit(stream(main, total=1_700))
    assert (found["outcome"], found["room"][0]["left"], found["warnings"]) == ("within", 100, ())


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [
        ({"window": 950}, "within"),
        ({"window": 949}, "unknown"),
        ({"spend": 1_750}, "within"),
        ({"spend": 1_749}, "violated"),
    ],
)
def test_tokens_that_only_the_logs_own_total_has_are_not_forgotten(main, limits, outcome):
    found = audit(stream(main, total=1_750), **limits)
    assert (found["total_tokens"], found["outcome"]) == (1_700, outcome)
    assert found["warnings"][0].endswith("total is 1,750 tokens, but its calls add up to 1,700")


@pytest.mark.parametrize("order", [1, -1])
def test_each_iteration_is_a_call_and_an_advisors_is_no_context(main, order):
    summed, itemised = call("m", 900, 30), call("m", 900, 30)
    itemised["message"]["usage"]["iterations"] = [
        used(400, 10, type="message"),
        used(700, 50, type="advisor_message"),
        used(500, 20, type="message"),
    ]
    found = audit(write(main, *[summed, itemised, itemised][::order]), window=500)
    assert (found["total_tokens"], found["highest_context"]) == (1_680, 500)
    assert found["outcome"] == "within"


def test_the_providers_own_compaction_is_billed(main):
    record = call("m", 100, 10)
    steps = [used(900, 50, type="compaction"), used(100, 10, type="message")]
    record["message"]["usage"]["iterations"] = steps
    found = audit(write(main, record))
    assert (found["total_tokens"], found["marks"]) == (1_060, {})
    assert column(found, "compactions") == {"main": 1}


@pytest.mark.parametrize("owner", ["main", "a"])
def test_a_compaction_call_belongs_to_the_agent_that_was_compacted(main, owner):
    boundary = {owner: [line("system", 6, subtype="compact_boundary")]}
    subagent(main, "acompact-1", call("s", 950, 40, at=5))
    subagent(main, "a", call("a1", 500, at=2), *boundary.get("a", []))
    write(main, call("m", 900, 10, task("t")), *boundary.get("main", []), answer("t", "a", at=7))
    found = audit(main)
    assert column(found, "peak_context") == {"main": 900, "a": 500, owner: 950}
    assert (found["total_tokens"], found["marks"]) == (2_410, {})


def fetched(status, result):
    record = answer("fetch")
    return record | {
        "toolUseResult": {"task": {"task_id": "a", "status": status, "result": result}}
    }


def background(main, *ending):
    subagent(main, "a", call("a1", 500, 1))
    launch = call("m", 100, 10, task("t")), answer("t", "a", status="async_launched")
    return write(main, *launch, *ending)


def test_a_result_that_is_fetched_lands_once(main):
    early, done = fetched("running", "x" * 9_000), fetched("completed", "x" * 400)
    assert audit(background(main, early))["agents"]["a"]["result"] is None
    note = prompt("<task-notification><task-id>a</task-id>")
    assert audit(background(main, early, done, done, note))["agents"]["a"]["result"] == 100


def error(text):
    record = call("e", 1, 0, model="<synthetic>")
    record["message"]["content"] = [{"type": "text", "text": text}]
    return record


NOTE = "<task-notification><task-id>a</task-id><status>{}</status><{}>{}</x>"


@pytest.mark.parametrize(
    ("ending", "who"),
    [
        (answer("t", "a", f"{TOO_LONG}\nagentId: a", usage=used(0, 0)), "a"),
        (answer("t", text="400: prompt is too long: 210000 tokens", error=True), "a"),
        (fetched("completed", TOO_LONG), "a"),
        (prompt(NOTE.format("completed", "result", TOO_LONG)), "a"),
        (prompt(NOTE.format("failed", "summary", f"Agent failed: {TOO_LONG}")), "a"),
        (error(TOO_LONG), "main"),
        (error("API Error: input length and `max_tokens` exceed context limit"), "main"),
        (line("result", is_error=True, result=TOO_LONG), "main"),
        (error("API Error: overloaded"), None),
        (answer("t", "a", f"{TOO_LONG} is an error that we should handle."), None),
        (prompt(TOO_LONG), None),
    ],
)
def test_a_refused_call_is_a_violation_with_no_limit_given(main, ending, who):
    found = audit(background(main, ending))
    assert [id for id, each in found["agents"].items() if each["overflowed"]] == [who] * bool(who)
    assert found["outcome"] == (who and "violated")
    assert [each["step"]["call"] for each in found["breaches"]] == [2] * bool(who)
