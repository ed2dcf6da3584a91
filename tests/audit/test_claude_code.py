import pytest

from tests.audit.logs import (
    answer,
    audit,
    call,
    column,
    fan_out,
    line,
    prompt,
    subagent,
    task,
    write,
)


def test_each_agent_has_its_own_account(main):
    found = audit(fan_out(main))
    assert (found["total_tokens"], found["highest_context"], found["marks"]) == (12_960, 3_000, {})
    assert found["agents"]["b"] == {
        "id": "b",
        "parent": "main",
        "kind": "scout",
        "calls": 2,
        "overhead": 600,
        "peak_context": 3_000,
        "result": 200,
        "tokens": 3_820,
        "marks": {"result": "estimate"},
        "compactions": 0,
        "model": None,
        "dollars": None,
        "overflowed": False,
    }
    assert found["agents"]["main"]["result"] is None


def test_a_call_on_several_lines_counts_once_with_its_largest_output(main):
    first = call("m1", 100, 1, stop=None, requestId="r1")
    found = audit(write(main, first, call("m1", 100, 40, requestId="r2"), first))
    assert (found["total_tokens"], found["marks"], column(found, "calls")) == (140, {}, {"main": 1})


def test_an_unfinished_output_count_makes_a_lower_bound(main):
    found = audit(write(main, call("m1", 100, 1, stop=None)))
    assert (found["marks"], found["partial"]) == ({"total_tokens": "lower-bound"}, False)


@pytest.mark.parametrize("copy", ["sidechain", "progress"])
def test_a_call_in_both_files_is_the_childs(main, copy):
    inner = call("a1", 500, 20)
    copies = {
        "sidechain": inner | {"isSidechain": True, "agentId": "a"},
        "progress": line("progress", parentToolUseID="t", data={"agentId": "a", "message": inner}),
    }
    subagent(main, "a", call("a1", 500, 1, stop=None), call("a2", 700, 20))
    write(main, call("m1", 100, 10, task("t")), copies[copy], answer("t", "a"))
    assert column(audit(main), "tokens") == {"main": 110, "a": 1_240}


def test_a_fork_does_not_own_the_calls_that_it_inherits(main):
    inherited = call("z1", 300, 10, task("tf"))
    subagent(main, "z", inherited, answer("tf", "fork"))
    subagent(main, "fork", inherited, answer("tf"), call("f1", 400))
    found = audit(write(main, call("m1", 100, 10, task("tz")), answer("tz", "z")))
    assert column(found, "tokens") == {"main": 110, "z": 310, "fork": 410}
    assert column(found, "parent") == {"main": None, "z": "main", "fork": "z"}


def test_total_tokens_of_a_result_is_not_the_childs_spend(main):
    subagent(main, "a", call("a1", 500), call("a2", 700))
    write(main, call("m1", 100, 10, task("t")), answer("t", "a", totalTokens=710))
    assert audit(main)["agents"]["a"]["tokens"] == 1_220


def test_files_beside_the_main_one_count_only_for_their_session(main):
    write(main.with_name("agent-a.jsonl"), call("a1", 500))
    write(main.with_name("agent-warmup.jsonl"), call("w1", 50))
    write(main.with_name("agent-b.jsonl"), call("b1", 9_000, sessionId="another"))
    write(main, call("m1", 100, 10, task("ta"), task("tb")), answer("ta", "a"), answer("tb", "b"))
    found = audit(main)
    assert column(found, "tokens") == {"main": 110, "a": 510, "b": None, "warmup": 60}


@pytest.mark.parametrize("link", ["meta", "trailer", "prompt"])
def test_a_grandchild_is_linked_without_an_agent_id(main, link):
    text = "done\nagentId: leaf (to resume)" if link == "trailer" else "done"
    subagent(main, "mid", call("a1", 200, 10, task("t2", prompt="dig")), answer("t2", text=text))
    meta = {"toolUseId": "t2", "agentType": "digger"} if link == "meta" else {}
    subagent(main, "leaf", prompt("dig" if link == "prompt" else "?"), call("b1", 300), **meta)
    found = audit(write(main, call("m1", 100, 10, task("t1")), answer("t1", "mid")))
    assert column(found, "parent") == {"main": None, "mid": "main", "leaf": "mid"}
    assert found["agents"]["leaf"]["kind"] == meta.get("agentType", "scout")
    assert not found["partial"]


def test_a_subagent_may_be_written_into_the_main_file(main):
    write(
        main,
        call("m1", 100, 10, task("t1", prompt="dig"), task("t2")),
        prompt("dig", isSidechain=True, uuid="u1"),
        call("b1", 700, parent_tool_use_id="t2"),
        call("a1", 500, isSidechain=True, uuid="u2", parentUuid="u1"),
        answer("t1"),
        answer("t2"),
    )
    found = audit(main)
    assert (column(found, "tokens"), found["partial"]) == (
        {"main": 110, "u1": 510, "t2": 710},
        False,
    )


def test_a_background_result_lands_once_however_often_it_is_written(main):
    note = "<task-notification><task-id>a</task-id><result>".ljust(400, "x")
    launch = [
        call("m1", 100, 10, task("t")),
        answer("t", "a", "x" * 9_000, status="async_launched"),
    ]
    subagent(main, "a", call("a1", 500))
    assert audit(write(main, *launch))["agents"]["a"]["result"] is None
    write(
        main,
        *launch,
        line("queue-operation", operation="enqueue", content=note),
        line("attachment", attachment={"type": "queued_command", "prompt": note}),
        prompt(note),
        prompt("<task-notification><task-id>a-shell-command</task-id>"),
    )
    assert column(audit(main), "result") == {"main": None, "a": 100}


def test_a_resumed_agent_is_one_agent_with_both_results(main):
    subagent(main, "a", call("a1", 500), call("a2", 600))
    first = [call("m1", 100, 10, task("t1")), answer("t1", "a", "x" * 400)]
    write(main, *first, call("m2", 300, 10, task("t2")), answer("t2", "a", "x" * 800))
    assert column(audit(main), "result") == {"main": None, "a": 300}


def test_a_refused_delegation_is_no_agent(main):
    found = audit(write(main, call("m1", 100, 10, task("t")), answer("t", error=True)))
    assert (list(found["agents"]), found["partial"]) == (["main"], False)


def test_compaction_keeps_the_peak_and_hides_a_call(main):
    boundary = line("system", subtype="compact_boundary", compactMetadata={"preTokens": 910})
    found = audit(write(main, call("m1", 900), boundary, call("m2", 200)))
    assert (found["total_tokens"], found["highest_context"]) == (1_120, 900)
    assert found["marks"] == {"total_tokens": "lower-bound"}
    assert column(found, "compactions") == {"main": 1}


def test_unknown_records_and_made_up_messages_are_skipped(main):
    error = call("e", 1, 0)
    error["message"]["model"] = "<synthetic>"
    found = audit(write(main, line("novelty"), [1], call("m1", 100), "text", error, {"type": []}))
    assert (column(found, "calls"), found["partial"]) == ({"main": 1}, False)


@pytest.mark.parametrize("usage", [None, {"input_tokens": -5}, {"input_tokens": "many"}])
def test_a_call_without_usage_is_unknown(main, usage):
    found = audit(write(main, line("assistant", message={"id": "m1", "usage": usage})))
    assert (found["total_tokens"], found["highest_context"]) == (None, None)
    assert column(found, "calls") == {"main": 1}


def test_a_missing_subagent_file_is_named(main):
    fan_out(main)
    (main.parent / "session/subagents/agent-b.jsonl").unlink()
    found = audit(main)
    assert found["warnings"] == (f"{main}: the subagent file agent-b.jsonl is missing",)
    assert (found["partial"], found["total_tokens"]) == (True, 9_140)
    assert found["marks"] == {"total_tokens": "lower-bound", "highest_context": "lower-bound"}
    assert [found["agents"]["b"][key] for key in ("calls", "peak_context", "tokens")] == [None] * 3


def test_a_cut_off_last_line_is_named(main):
    fan_out(main)
    child = main.parent / "session/subagents/agent-b.jsonl"
    child.write_text(child.read_text()[:-30])
    found = audit(main)
    assert (found["warnings"], found["total_tokens"]) == ((f"{child}: line 2: cut off",), 9_760)
    assert found["agents"]["b"]["marks"]["tokens"] == "lower-bound"
    assert found["agents"]["a"]["marks"] == {"result": "estimate"}


def test_agents_that_name_each_other_as_children_still_form_a_tree(main):
    subagent(main, "a", call("a1", 200, 10, task("tb")), answer("tb", "b"))
    subagent(main, "b", call("b1", 300, 10, task("ta")), answer("ta", "a"))
    found = audit(write(main, call("m1", 100)), window=1_000)
    assert column(found, "parent") == {"main": None, "a": "main", "b": "a"}
    assert found["total_tokens"] == 630


def test_a_clock_that_runs_backwards_changes_no_figure(main):
    subagent(main, "a", call("a1", 500, at=3))
    subagent(main, "unlinked", call("u1", 200, at=9), call("u2", 300, at=1))
    write(main, call("m1", 100, 10, task("t"), at=8), answer("t", "a", at=2))
    assert column(audit(main, window=500), "tokens") == {"main": 110, "a": 510, "unlinked": 520}
