"""A log's own totals, and usage that it repeats from another run."""

import pytest

from budgetproof.audit.readers import read_logs
from budgetproof.designs.forms import Dollars
from budgetproof.prices import parse_dollars
from tests.audit.logs import (
    agent,
    answer,
    audit,
    call,
    chat,
    column,
    counts,
    gemini,
    line,
    meta,
    observation,
    prompt,
    span,
    task,
    write,
)

FIRST, SECOND = counts((100, 10), (100, 10), 1), counts((400, 30), (300, 20), 2)


def dollars(text):
    return Dollars(parse_dollars(text))


def paid(id, at=0):
    """It costs a cent."""
    record = call(id, 1, model="claude-haiku-4-5", at=at)
    record["message"]["usage"] = {"input_tokens": 9_000, "output_tokens": 200}
    return record


def closing(tokens, cost):
    return line("cost-state", totalCostUSD=cost, modelUsage={"m": {"inputTokens": tokens}})


@pytest.mark.parametrize(("spend", "outcome"), [("$0.03", "within"), ("$0.029", "violated")])
def test_a_closing_record_bills_the_summary_that_has_no_line(main, spend, outcome):
    write(main, paid("m"), line("system", subtype="compact_boundary"), closing(20_000, 0.03))
    found = audit(main, spend=dollars(spend))
    assert (found["total_tokens"], found["dollars"], found["outcome"]) == (20_000, 0.03, outcome)


@pytest.mark.parametrize(
    ("records", "cost"),
    [
        ([closing(9_200, 0.005)], 0.01),
        ([closing(9_200, 0.05)], 0.05),
        ([closing(9_200, 0.05), paid("n", 5)], 0.06),
        ([closing(9_200, 0.05), paid("n", 5), closing(18_400, 0.07)], 0.07),
    ],
    ids=["below the calls", "above them", "resumed", "closed again"],
)
def test_the_bill_is_the_larger_of_ours_and_the_logs(main, records, cost):
    assert audit(write(main, paid("m"), *records))["dollars"] == cost


def workflow(main):
    use = {"type": "tool_use", "id": "w", "name": "Workflow"}
    launched = answer("w") | {"toolUseResult": {"status": "async_launched", "runId": "wf"}}
    usage = "<usage><agent_count>2</agent_count><subagent_tokens>901</subagent_tokens></usage>"
    done = prompt(f"<task-notification><tool-use-id>w</tool-use-id>{usage}", at=9)
    return write(main, call("m", 100, 10, use), launched, done)


@pytest.mark.parametrize(
    ("files", "outcome"), [(0, "unknown"), (1, "unknown"), (2, "within")], ids=str
)
def test_a_workflows_agents_count_with_or_without_their_files(main, files, outcome):
    for n in range(files):
        write(
            main.with_suffix("") / f"subagents/workflows/wf/agent-{n}.jsonl", call(f"c{n}", 440 + n)
        )
    found = audit(workflow(main), spend=1_011)
    assert (found["total_tokens"], found["outcome"]) == (1_011, outcome)
    assert list(column(found, "kind").values()) == ["main", "workflow", "workflow"]
    assert audit(main, spend=1_010)["outcome"] == "violated"


def test_spend_is_judged_with_what_an_absent_subagent_reported(main):
    found = audit(
        write(main, call("m", 100, 10, task("t")), answer("t", "a", totalTokens=900)), spend=1_009
    )
    assert (found["total_tokens"], found["outcome"]) == (110, "violated")
    assert "own total is 1,010 tokens" in found["warnings"][-1]


def test_a_codex_review_is_a_subagent(main):
    header = meta("r", source={"subagent": "review"}, parent_thread_id="p")
    write(main.with_name("review.jsonl"), header, counts((500, 5), (500, 5)))
    found = audit(write(main, meta("p"), FIRST))
    assert (column(found, "kind"), found["total_tokens"]) == ({"main": "main", "r": "review"}, 615)


def test_a_fork_is_not_billed_the_calls_that_it_replays(main):
    fork = write(
        main.with_name("fork.jsonl"), meta("f", forked_from_id="p"), meta("p"), FIRST, SECOND
    )
    assert audit(fork, spend=320)["outcome"] == "unknown"
    write(main, meta("p"), FIRST)
    found = audit(fork, spend=320)
    assert (found["total_tokens"], found["outcome"]) == (320, "within")
    assert len(read_logs([main.parent]).runs) == 2


def test_a_fork_is_not_billed_the_total_that_it_starts_from(main):
    found = audit(write(main, meta("f", forked_from_id="p"), SECOND), spend=320)
    assert (found["total_tokens"], found["marks"], found["outcome"]) == (320, {}, "within")


def test_geminis_compression_is_one_compaction_and_no_turn(main):
    rewritten = {"$set": {"messages": [{"id": id, "type": "gemini"} for id in "xy"]}}
    found = audit(write(main, gemini("a", 900, 10, 0), rewritten, gemini("b", 200, 10, 0)))
    assert (column(found, "calls"), column(found, "compactions")) == ({"main": 2}, {"main": 1})
    assert (found["total_tokens"], found["marks"]["total_tokens"]) == (1_120, "lower-bound")


@pytest.mark.parametrize(
    "record",
    [
        span("c", None, 1, 2, chat(100, 10) | {"operation.cost": 0.5}),
        observation("g", "", "GENERATION", 1, 2, input=100, output=10) | {"totalCost": 0.5},
        [
            span("A", None, 0, 9, agent("a") | {"llm.cost.total": 0.5}),
            span("c", "A", 1, 2, chat(1, 1)),
        ],
    ],
)
def test_a_trace_is_judged_by_the_cost_that_it_states(main, record):
    found = audit(write(main, record), spend=dollars("$0.49"))
    assert (found["dollars"], found["outcome"]) == (0.5, "violated")
