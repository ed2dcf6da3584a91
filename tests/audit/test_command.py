import json
import subprocess
import sys
import tomllib

import pytest

from budgetproof.designs import load_design
from budgetproof.editing.keys import with_value
from budgetproof.solver import Solvers
from budgetproof.vocabulary import InputError, Range
from tests.audit.logs import (
    SECRET,
    agent,
    answer,
    audit,
    call,
    chat,
    counts,
    fan_out,
    line,
    meta,
    prompt,
    run,
    span,
    subagent,
    task,
    write,
)
from tests.benchmarks.drafts import proved_bill


def chain(main):
    for level in range(1, 101):
        below = [task(f"t{level + 1}")] * (level < 100)
        back = [answer(f"t{level + 1}", f"a{level + 1}")] * (level < 100)
        subagent(main, f"a{level}", call(f"c{level}", 100 + level, 10, *below), *back)
    return write(main, call("m", 100, 10, task("t1")), answer("t1", "a1"))


def uneven(main):
    subagent(main, "a", call("a1", 500, 5, task("tc", "main")), answer("tc", "c"), call("a2", 700))
    subagent(main, "b", call("b1", 300_000, 1, stop=None))
    subagent(main, "c", call("c1", 90))
    calls = call("m", 100, 10, task("ta"), task("tb"), task("td", "lost"))
    return write(main, calls, answer("ta", "a"), answer("tb", "b"), answer("td", "d"))


def handoff(main):
    spans = [span("A", None, 0, 2, agent("triage")), span("c", "A", 1, 2, chat(100, 10))]
    return write(main, [*spans, span("B", None, 3, 4, agent("billing", 300, 30))])


def compacting(main):
    boundary = line("system", subtype="compact_boundary", compactMetadata={"preTokens": 950})
    summary = prompt("x" * 200, isCompactSummary=True)
    subagent(main, "acompact-1", call("s", 960, 5))
    return write(main, call("a", 100), call("b", 900), boundary, summary, call("c", 180))


def compacting_in_vain(main):
    """One summary is never used, and the context after a compaction is larger than before."""
    subagent(main, "acompact-1", call("s", 150, 5, at=2))
    boundary = line("system", 4, subtype="compact_boundary")
    return write(main, call("a", 100, at=1), call("b", 140, at=3), boundary, call("c", 900, at=5))


def refused(main):
    subagent(main, "a", call("a1", 150_000))
    return write(main, call("m", 100, 10, task("t")), answer("t", "a", "Prompt is too long"))


def advised(main):
    record = call("m", 100)
    steps = [("message", 100), ("advisor_message", 9_000), ("message", 150)]
    iterations = [{"type": type, "input_tokens": n, "output_tokens": 5} for type, n in steps]
    record["message"]["usage"]["iterations"] = iterations
    return write(main, record)


@pytest.mark.parametrize(
    "log", [fan_out, chain, uneven, handoff, compacting, compacting_in_vain, refused, advised]
)
def test_a_run_lies_within_its_draft_and_no_text_gets_out(main, log):
    draft, page = main.with_name("draft.toml"), main.with_name("page.html")
    drafted = run(log(main), "--draft", draft, "--html", page, "--json")
    judged = run(main, "--design", draft, "--json")
    found = json.loads(judged.stdout)
    assert (drafted.exit_code, found["departures"]) == (log is refused, [])
    assert len(load_design(draft).tree().agents) >= len(found["agents"])
    assert json.loads(drafted.stdout)["draft"] == {"file": str(draft)}
    assert SECRET not in drafted.output + judged.output + draft.read_text() + page.read_text()


def test_a_chain_of_100_is_judged_at_its_end(main):
    found = json.loads(run(chain(main), "--window", 199, "--json").stdout)
    assert (found["total_tokens"], found["breach"]["agent"]) == (16_160, "a100")
    assert found["agents"][-1]["parent"] == "a99"


def test_agents_of_one_kind_become_a_count_and_ranges(main):
    draft = main.with_name("draft.toml")
    run(fan_out(main), "--draft", draft, "--spend", "20k")
    lead, scout = load_design(draft).kinds
    assert (lead.agent.overhead, lead.agent.spend) == (2_000, 20_000)
    assert (lead.agent.output, lead.agent.tool_results) == (Range(30, 50), Range(150, 460))
    assert (scout.count, scout.agent.overhead, scout.agent.window) == (2, 600, 200_000)
    assert (scout.agent.tool_results, scout.agent.returns) == (Range(380, 2_380), Range(100, 200))
    assert scout.agent.per_turn == 2
    comments = {text.split()[0]: text for text in draft.read_text().splitlines() if " = " in text}
    assert "# assumed" in comments["window"]
    assert "# observed" in comments["overhead"]
    assert "# estimated" in comments["returns"]


def drafted(main, *arguments):
    draft = main.with_name("draft.toml")
    result = run(*arguments, "--draft", draft)
    return tomllib.loads(draft.read_text())["agents"], result.stdout


def test_a_draft_has_the_totals_that_its_ranges_do_not_imply(main):
    agents, _ = drafted(main, fan_out(main))
    totals = {id: (x.get("total_output"), x.get("total_tool_results")) for id, x in agents.items()}
    assert totals == {"main": (130, 610), "scout": (220, None)}


def test_a_total_leaves_room_for_a_call_that_was_refused(main):
    subagent(main, "a", call("a1", 1_000, 10), call("a2", 2_000, 11))
    write(main, call("m", 100, 10, task("t")), answer("t", "a", "Prompt is too long"))
    drafted(main, main)
    assert load_design(main.with_name("draft.toml")).kinds[1].agent.calls == Range(3, 3)


def forked(main, *opening, **meta):
    subagent(main, "f", *opening, call("f1", 50_300), **meta)
    return write(main, call("m1", 50_000, 10, task("t")), answer("t", "f"), call("m2", 50_100))


def forked_in_codex(main):
    first = counts((50_000, 10), (50_000, 10), at=1)
    opening = meta("f", "p", forked_from_id="p") | {"timestamp": line("", 2)["timestamp"]}
    write(main.with_name("f.jsonl"), opening, first, counts((100_300, 20), (50_300, 10), at=3))
    return write(main, meta("p"), first, counts((100_100, 20), (50_100, 10), at=4))


@pytest.mark.parametrize(
    ("log", "inherits", "overhead"),
    [
        (forked, None, 50_300),
        (lambda main: forked(main, isFork=True), True, 290),
        (lambda main: forked(main, line("fork-context-ref")), True, 290),
        (lambda main: forked(main, call("m1", 50_000, 10, task("t"))), True, 290),
        (forked_in_codex, True, 290),
    ],
    ids=["no fork", "marked", "by reference", "by copy", "codex"],
)
def test_a_fork_inherits_and_has_only_its_own_overhead(main, log, inherits, overhead):
    agents, _ = drafted(main, log(main))
    _, child = agents.values()
    assert (child.get("inherits"), child["overhead"]) == (inherits, overhead)
    design = load_design(main.with_name("draft.toml"))
    assert audit(main, design=design)["departures"] == []
    key = f"agents.{design.kinds[1].agent.name}.overhead"
    (left,) = audit(main, design=with_value(design, key, overhead - 1))["departures"]
    assert left["key"] == key


def test_a_draft_holds_what_is_in_no_call(main):
    calls = (call(id, 1_000, model="claude-haiku-4-5") for id in "ab")
    total = line("cost-state", totalCostUSD=0.01, modelUsage={"m": {"inputTokens": 9_000}})
    agents, _ = drafted(main, write(main, *calls, total), "--spend", "$1")
    rest = agents["unlogged usage"]
    assert (rest["calls"], rest["call_cost"], rest["model"]) == (1, 6_980, "claude-haiku-4-5")
    assert agents["main"]["spend"] == "$1"


@pytest.mark.parametrize("log", [fan_out, uneven, handoff, compacting, advised, forked_in_codex])
def test_the_proved_bill_of_a_draft_is_near_its_runs(main, log):
    drafted(main, log(main))
    with Solvers(1) as solvers:
        bill = proved_bill(load_design(main.with_name("draft.toml")), solvers)
    assert 1 <= bill.at_most / audit(main)["total_tokens"] <= 5


def test_a_draft_has_the_compaction_that_was_seen(main):
    agents, _ = drafted(main, compacting(main))
    assert agents["main"]["compaction"] == {"at": 950, "keep": 30, "summary": 50}
    assert (agents["main"]["calls"], agents["main"]["tool_results"]) == (3, [50, 790])


def test_a_draft_holds_a_call_that_was_refused(main):
    agents, _ = drafted(main, refused(main))
    assert (agents["scout"]["calls"], 150_010 + agents["scout"]["tool_results"]) == (2, 200_001)


def test_several_runs_give_one_draft_that_holds_them_all(main):
    subagent(other := main.with_name("other.jsonl"), "a", call("a1", 900, 5))
    write(other, call("m", 3_000, 70, task("t")), answer("t", "a"), call("n", 3_100, 1))
    agents, _ = drafted(main, fan_out(main).parent)
    assert [agents["main"][key] for key in ("overhead", "calls", "output")] == [
        3_000,
        [2, 3],
        [1, 70],
    ]
    assert [agents["scout"][key] for key in ("count", "optional", "calls")] == [2, True, [1, 2]]
    judged = json.loads(run(main, other, "--design", main.with_name("draft.toml"), "--json").stdout)
    assert [each["departures"] for each in judged["runs"]] == [[], []]


def test_runs_with_one_top_agent_and_with_several_share_a_draft(main):
    logs = fan_out(main), handoff(main.with_name("trace.json"))
    agents, _ = drafted(main, *logs)
    assert [agents[name].get("parent") for name in ("run", "main", "triage")] == [
        None,
        "run",
        "run",
    ]
    design = load_design(main.with_name("draft.toml"))
    assert [audit(log, design=design)["departures"] for log in logs] == [[], []]


def test_a_draft_names_the_dearest_model_and_keeps_a_spend_in_dollars(main):
    models = "claude-opus-4-5-20251101", "claude-haiku-4-5"
    write(main, *(call(model, 100_000, model=model) for model in models))
    agents, _ = drafted(main, main, "--spend", "$0.10")
    assert (agents["main"]["model"], agents["main"]["spend"]) == ("claude-opus-4-5", "$0.1")
    assert "price" not in agents["main"]
    judged = run(main, "--design", main.with_name("draft.toml"))
    assert (judged.exit_code, "the whole run used $0.41 of $0.10" in judged.stdout) == (1, True)


def test_a_draft_states_a_price_that_the_models_would_not_cover(main):
    record = call("m", 1, model="claude-haiku-4-5")
    record["message"]["usage"]["inference_geo"] = "us"
    agents, _ = drafted(main, write(main, record))
    assert (agents["main"]["price"]["input"], agents["main"]["price"]["output"]) == (1.1, 5.5)


@pytest.mark.parametrize(
    ("usage", "cache", "price"),
    [
        ({}, "none", 1),
        ({"cache_read_input_tokens": 5}, "5m", 1.25),
        ({"cache_creation_input_tokens": 5}, "5m", 1.25),
        ({"cache_creation": {"ephemeral_1h_input_tokens": 5}}, "1h", 2),
    ],
)
def test_a_draft_has_the_cache_that_was_seen(main, usage, cache, price):
    record = call("m", 1, model="claude-haiku-4-5")
    record["message"]["usage"] = {"input_tokens": 1, "output_tokens": 1, **usage}
    agents, _ = drafted(main, write(main, record))
    assert (agents["main"]["cache"], "price" in agents["main"]) == (cache, False)
    (kind,) = load_design(main.with_name("draft.toml")).in_dollars().kinds
    assert kind.agent.input_price == price * 10**6


@pytest.mark.parametrize(
    ("log", "key", "value"),
    [
        (fan_out, "agents.main.output", 49),
        (fan_out, "agents.scout.tool_results", 2_379),
        (fan_out, "agents.scout.per_turn", 1),
        (fan_out, "agents.main.total_output", 129),
        (fan_out, "agents.main.total_tool_results", 609),
        (compacting, "agents.main.compaction.at", 900),
    ],
)
def test_a_run_can_leave_a_loops_ranges(main, log, key, value):
    drafted(main, log(main))
    design = with_value(load_design(main.with_name("draft.toml")), key, value)
    assert [each["key"] for each in audit(main, design=design)["departures"]] == [key]


def test_a_draft_marks_what_the_log_lacks(main):
    draft = main.with_name("draft.toml")
    run(uneven(main), "--draft", draft)
    agents = tomllib.loads(draft.read_text())["agents"]
    assert (agents["scout"]["window"], agents["main (2)"]["optional"]) == (1_000_000, True)
    lost = draft.read_text().partition("[agents.lost]")[2].partition("\n\n")[0]
    assert lost.count("assumed: the log does not give it") == 3
    assert "The log is partial" in draft.read_text()


@pytest.mark.parametrize(
    ("limits", "code", "words"),
    [
        ([], 0, "3 agents, 12,960 tokens, highest context 3,000"),
        (["--window", "3.5k"], 0, "window: scout b used 3,000 of 3,500, 500 left"),
        (["--window", "2,999"], 1, "first at call 2 of scout b"),
    ],
)
def test_exit_codes(main, limits, code, words):
    result = run(fan_out(main), *limits)
    assert result.exit_code == code
    assert words in result.stdout


def test_leaving_a_design_is_said_once_for_each_key_and_is_no_failure(main):
    design = main.with_name("design.toml")
    run(fan_out(main), "--draft", design)
    design.write_text(design.read_text().replace("returns = [100, 200]", "returns = [0, 50]"))
    result = run(main, "--design", design)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-2:] == [
        "The run left the design's ranges, so a proof of the design does not cover it.",
        "  agents.scout.returns allows 0 to 50: ~200 at scout b, and outside it at 1 more",
    ]


def test_a_partial_log_warns_and_leaves_limits_undecided(main):
    result = run(uneven(main), "--spend", "1M")
    assert result.exit_code == 3
    assert "agent-d.jsonl is missing" in result.stderr
    assert "(partial)" in result.stdout


@pytest.mark.parametrize("name", ["<script>x</script>", '[red]"a"|b\\', "x]\n[rules]\x1b[2J\ud800"])
def test_a_name_stays_text(main, name):
    draft, page = main.with_name("draft.toml"), main.with_name("page.html")
    result = run(fan_out(main, name), "--draft", draft, "--html", page, "--window", 2_999)
    shown = name.replace("\n", " ").replace("\x1b", "\ufffd").replace("\ud800", "\ufffd")
    assert shown in result.stdout
    assert [kind.agent.name for kind in load_design(draft).kinds] == ["main", shown]
    assert "<script>" not in page.read_text()
    assert page.read_text().count('class="context"') == 3


@pytest.mark.parametrize("option", ["--draft", "--html"])
def test_an_output_never_replaces_the_log(main, option):
    before = fan_out(main).read_text()
    with pytest.raises(InputError, match="could overwrite"):
        run(main.parent, option, main)
    assert main.read_text() == before


@pytest.mark.parametrize("option", ["--draft", "--html"])
@pytest.mark.parametrize("linked", [False, True])
def test_force_never_replaces_a_subagents_log(main, option, linked):
    child = target = fan_out(main).with_suffix("") / "subagents" / "agent-a.jsonl"
    if linked:
        target = child.rename(main.with_name("kept.txt"))
        child.symlink_to(target)
    before = target.read_text()
    with pytest.raises(InputError, match="could overwrite an input"):
        run(main, option, target, "--force")
    assert target.read_text() == before


def test_the_command_loads_no_solver_and_refuses_a_missing_file(main):
    def launch(*arguments):
        start = [sys.executable, "-X", "importtime", "-m", "budgetproof", "audit"]
        return subprocess.run([*start, *arguments], capture_output=True, text=True)

    assert launch(main).returncode == 2
    result = launch(fan_out(main), "--window", "3k", "--html", main.with_name("page.html"))
    imported = {text.rpartition("|")[2].strip() for text in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "budgetproof.reference" in imported
    assert not imported & {"z3", "cvc5"}


def test_every_broken_limit_is_named_with_its_time(main):
    result = run(fan_out(main), "--window", 2_400, "--spend", "12k")
    assert result.stdout.splitlines()[-4:] == [
        "no-overflow, spend-bounded  VIOLATED",
        "  window: scout b used 3,000 of 2,400, 600 over; "
        "first at call 2 of scout b (2027-01-15T08:00:06.000+00:00)",
        "  window: main used 2,990 of 2,400, 590 over; "
        "first at call 2 of main (2027-01-15T08:00:08.000+00:00)",
        "  spend: the whole run used 12,960 of 12,000, 960 over; "
        "first at call 3 of main (2027-01-15T08:00:09.000+00:00)",
    ]


def test_the_page_has_a_true_axis_and_the_window_at_its_scale(main):
    page = main.with_name("page.html")
    calls = call("a", 100), call("b", 500, at=20), call("c", 200, at=400)
    run(write(main, *calls), "--window", 5_000, "--html", page)
    assert 'class="peak" d="M5.0 90.0h0"' in page.read_text()
    assert 'class="window" d="M0 0.0h100"' in page.read_text()
    assert "Peak at call 2, at 20 s." in page.read_text()


def test_a_files_name_stays_on_one_line(main):
    odd = main.with_name("a\nb\x1b[2J\u202e.jsonl")
    odd.write_text(f"{json.dumps(call('m', 5))}\ndamaged\n")
    result = run(odd)
    for output in (result.stdout, result.stderr):
        assert "a\\nb\\x1b[2J\\u202e.jsonl" in output


def test_several_runs_are_each_judged_and_the_worst_decides(main):
    write(fan_out(main).with_name("short.jsonl"), call("x", 5))
    write(main.with_name("index.json"), {"entries": []})
    result = run(main.parent, main, "--spend", 12_959, "--json")
    outcomes = [each["outcome"] for each in json.loads(result.stdout)["runs"]]
    assert (result.exit_code, outcomes) == (1, ["violated", "within"])
    assert "index.json: skipped" in result.stderr


@pytest.mark.parametrize("place", ["kind", "model", "id"])
def test_a_direction_override_is_escaped_in_every_output(main, place):
    names = {"kind": "scout", "model": "own", "id": "a"} | {place: "x\u202ey\u2066"}
    subagent(main, names["id"], call("a1", 500, model=names["model"]))
    write(main, call("m", 100, 10, task("t", names["kind"])), answer("t", names["id"]))
    draft, page = main.with_name("draft.toml"), main.with_name("page.html")
    said = run(main, "--draft", draft, "--html", page, "--window", 400).output
    assert "x\\u202ey\\u2066" in said
    assert not {"\u202e", "\u2066"} & set(said + draft.read_text() + page.read_text())


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("claude-haiku-4-5", "Costliest: main, with $0.053: 89% of the dollars"),
        ("own", "By model:"),
    ],
)
def test_the_costliest_agent_is_named_by_dollars_or_not_at_all(main, model, said):
    subagent(main, "a", call("a1", 10_000, model=model))
    write(main, call("m", 1_000, 2_000, task("t"), model="claude-opus-4-5"), answer("t", "a"))
    page = main.with_name("page.html")
    for output in (run(main, "--html", page).stdout, page.read_text()):
        assert (said in output, "Costliest" in output) == (True, model != "own")


def test_the_page_links_the_closest_agent_and_gives_a_short_one_its_own_axis(main):
    subagent(main, "a", call("a1", 500, at=1_000), call("a2", 900, at=1_002))
    write(main, call("m", 100, 10, task("t")), answer("t", "a", at=1_003), call("n", 200, at=9_000))
    run(main, "--window", 1_000, "--html", page := main.with_name("page.html"))
    link = '<a href="#agent-1">scout a</a>, with 900 of 1,000 tokens at call 2, at 0:16:42.'
    assert link in page.read_text()
    chart = page.read_text().partition('id="agent-1"')[2]
    assert "<span>0:16:40</span><span>0:16:42</span>" in chart
    assert 'class="peak" d="M100.0 ' in chart


@pytest.mark.parametrize(("after", "at"), [(20_000, 150_010), (60_000, None)])
def test_a_context_that_falls_far_is_drafted_as_a_compaction(main, after, at):
    write(main, call("a", 10_000), call("b", 150_000), call("c", after))
    agents, _ = drafted(main, main)
    assert agents["main"].get("compaction", {}).get("at") == at
    text = main.with_name("draft.toml").read_text()
    assert ("assumed: its context fell" in text) == bool(at)
    assert audit(main, design=load_design(main.with_name("draft.toml")))["departures"] == []


def test_a_result_is_no_larger_than_the_context_that_read_it(main):
    subagent(main, "a", call("a1", 500))
    write(main, call("m", 100, 10, task("t")), answer("t", "a", "x" * 4_000), call("n", 300))
    assert drafted(main, main)[0]["scout"]["returns"] == 300
