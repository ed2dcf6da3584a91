"""Cut-offs, late and early compaction, totals and forks, with figures from public bug reports."""

import pytest

from budgetproof.vocabulary import ALL, NONE, Event, Range
from tests.reference.support import child, events, lead
from tests.reference.test_loop import behaving, broken, shows


def turn(room, output, tools=0, agent="lead"):
    script = f"call {agent} {room}; answer {agent} {output};"
    return f"{script} tools {agent} {tools};" if tools else script


def looping(window, overhead, calls, output, max_output, tools, **figures):
    sizes = {"output": Range(*output), "tool_results": Range(*tools), "calls": Range(*calls)}
    limits = {"window": window, "overhead": overhead, "max_output": max_output}
    return {"loops": True, **limits, **sizes, **figures}


def obstacle(run, script):
    return run.obstacle(*events(script))


IMPORTER = looping(200_000, 10_000, (1, 8), (200, 12_000), 8_000, (0, 10_000))
CUT_OFF = "call lead 8000; answer lead 8000 1;"


def test_a_cut_off_answer_passes_for_a_whole_one():
    rules = ALL.but(detect_truncation=False)
    run, outcome = behaving([lead(**IMPORTER)], f"{CUT_OFF} return lead 0", rules)
    shows(run, billed=18_000, losses=1, notes=0, unsound=True, ok=True)
    assert broken(outcome) == ["no-false-pass", "nothing-silent"]


def test_a_cut_off_answer_that_is_detected_is_a_note():
    run, outcome = behaving([lead(**IMPORTER)], f"{CUT_OFF} return lead 0", ALL)
    shows(run, losses=1, notes=1, degraded=True, ok=False)
    assert broken(outcome) == []


@pytest.mark.parametrize(
    ("figures", "event", "reason"),
    [
        ({}, "answer lead 8000", None),
        ({}, "answer lead 7999 1", "lead is cut off at 8,000, not 7,999"),
        ({}, "answer lead 8000 2", "an answer that is cut off has 1 unresolved, not 2"),
        ({"least_room": 9_000}, "answer lead 8001", "cut off at 8,000, before it generates 8,001"),
        ({"output": Range(0, 8_000)}, "answer lead 8000 1", "needs at most 8,000, which its cap"),
        ({"total_output": 8_000}, "answer lead 8000 1", "needs at most 8,000, which its cap"),
        ({"output": Range(9_000, 9_000)}, "answer lead 8000", "an output of 9,000 to 9,000"),
        ({"may_cancel": True}, "abort lead 18000", None),
        ({"may_cancel": True}, "abort lead 18001", "costs at most 18,000"),
        ({"may_cancel": True, "total_output": 300}, "abort lead 10301", "costs at most 10,300"),
    ],
)
def test_a_call_generates_what_it_needs_up_to_its_cap(figures, event, reason):
    run, _ = behaving([lead(**IMPORTER | figures)], "call lead 8000")
    found = obstacle(run, event)
    assert reason in found if reason else found is None


def test_a_summary_is_cut_off_at_its_own_cap_and_is_no_part_of_the_total():
    compacts = {"compact_at": 15_000, "summary": Range(0, 4_000), "max_summary": 3_000}
    agent = lead(**IMPORTER, **compacts, total_output=9_000)
    run, _ = behaving([agent], f"{turn(8_000, 6_000)} compact lead 0", ALL)
    shows(run, occupancy=16_000 + 3_000, maximum=16_000 + 3_000)
    run.apply(Event("answer", "lead", 3_000, unresolved=1))
    shows(run, occupancy=13_000, generated=6_000, losses=1, notes=1)


LATE = looping(131_072, 15_000, (1, 100), (100, 2_000), 16_384, (0, 8_000), may_fail=True)
LATE |= {"compact_at": 76_384, "counts_last_call": True, "keep": 10_000}
LATE |= {"summary": Range(500, 4_000)}
FULL_TURN = turn(16_384, 2_000, 8_000)
JUST_BELOW = FULL_TURN * 6 + turn(16_384, 1_383, 8_000)
"""Its count is then 76,383."""


@pytest.mark.parametrize(
    ("lag", "peak", "breaks"), [(3, 130_767, []), (4, 140_767, ["no-overflow"])]
)
def test_a_compaction_is_put_off_for_at_most_lag_calls(lag, peak, breaks):
    run, outcome = behaving(
        [lead(**LATE, lag=lag)], f"{JUST_BELOW} {FULL_TURN * lag} call lead 16384"
    )
    shows(run, late=lag, occupancy=peak)
    assert broken(outcome) == breaks
    run.apply(Event("answer", "lead", 100))
    assert obstacle(run, "call lead 16384") == "lead must compact first"


@pytest.mark.parametrize("script", ["compact lead 0", "fail lead; retry lead"])
def test_a_compaction_and_a_restart_end_the_delay(script):
    run, _ = behaving([lead(**LATE, lag=4)], f"{JUST_BELOW} {FULL_TURN * 2} {script}")
    shows(run, late=0)


@pytest.mark.parametrize(("early", "reason"), [(0, "lead need not compact"), (1, None)])
def test_an_agent_that_estimates_may_compact_early_but_need_not(early, reason):
    run, _ = behaving([lead(**LATE, early=early)], JUST_BELOW)
    assert (obstacle(run, "compact lead 0"), obstacle(run, "call lead 16384")) == (reason, None)


@pytest.mark.parametrize(("early", "breaks"), [(47_383, []), (47_384, ["compaction-helps"])])
def test_a_compaction_must_get_below_the_earliest_trigger(early, breaks):
    script = f"{JUST_BELOW} compact lead 10000; answer lead 4000"
    run, outcome = behaving([lead(**LATE, early=early)], script)
    shows(run, occupancy=29_000)
    assert broken(outcome) == breaks


def test_the_last_turn_stays_even_if_it_does_not_fit():
    figures = looping(8_192, 412, (1, 20), (50, 1_000), 1_164, (0, 7_417), keeps_last_turn=True)
    agent = lead(**figures, compact_at=7_029, keep=6_616, sends=0)
    run, _ = behaving([agent], turn(1_164, 1_000, 7_417))
    assert obstacle(run, "compact lead 8416") == "lead keeps its last turn of 8,417, not just 8,416"
    *_, outcome = map(run.apply, events("compact lead 8417; answer lead 0; call lead 1164"))
    assert outcome.breaches[0].reason == "lead holds 9,993 in a window of 8,192"


def test_a_short_last_turn_leaves_the_choice_up_to_keep():
    run, _ = behaving([lead(**LATE, keeps_last_turn=True)], JUST_BELOW + turn(16_384, 100))
    kept = [n for n in (99, 100, 10_000, 10_001) if not obstacle(run, f"compact lead {n}")]
    assert kept == [100, 10_000]


CODER = looping(200_000, 20_000, (1, 40), (100, 4_000), 32_000, (0, 25_000), on_overflow=True)
CODER |= {"compact_at": 180_000, "keep": 20_000, "summary": Range(1_000, 4_000), "lag": 9}
AT_THE_BRIM = turn(32_000, 4_000, 20_000) * 6 + turn(32_000, 4_000)
"""Its history is then 168,000, so its call needs just the window."""


@pytest.mark.parametrize(
    ("tools", "possible"), [("", "call lead 32000"), ("tools lead 1", "compact lead 0")]
)
def test_a_call_that_would_overflow_forces_a_compaction_whatever_the_count(tools, possible):
    run, _ = behaving([lead(**CODER)], AT_THE_BRIM + tools)
    assert [x for x in ("call lead 32000", "compact lead 0") if not obstacle(run, x)] == [possible]


@pytest.mark.parametrize(
    ("tools", "peak", "breaks"), [(20_000, 196_000, []), (25_000, 201_000, ["no-overflow"])]
)
def test_the_summariser_must_fit_after_an_overflow(tools, peak, breaks):
    script = f"{AT_THE_BRIM} {turn(32_000, 4_000, tools)} compact lead 20000"
    run, outcome = behaving([lead(**CODER)], script)
    shows(run, occupancy=peak)
    assert broken(outcome) == breaks


TOTALS = looping(200_000, 20_000, (1, 60), (0, 2_000), 2_000, (0, 60_000), may_fail=True)
TOTALS |= {"total_output": 30_000, "total_tool_results": 100_000}
SPENDS_BOTH = turn(2_000, 2_000, 60_000) + turn(2_000, 2_000, 40_000) + turn(2_000, 2_000) * 13


def test_totals_bound_the_peak_and_the_bill():
    run, _ = behaving([lead(**TOTALS)], f"{SPENDS_BOTH} {turn(2_000, 0) * 44}")
    assert obstacle(run, "tools lead 1") == "lead has tool results of 0 to 0, not 1"
    run.apply(Event("call", "lead", 2_000))
    shows(run, occupancy=152_000, generated=30_000, fetched=100_000)
    assert obstacle(run, "answer lead 1") == "lead has an output of 0 to 0, not 1"
    run.apply(Event("answer", "lead", 0))
    shows(run, billed=8_650_000)


def test_once_a_total_is_used_up_a_turn_adds_less_than_its_least():
    least = {"output": Range(500, 2_000), "tool_results": Range(1, 60_000)}
    run, _ = behaving([lead(**TOTALS | least)], SPENDS_BOTH + turn(2_000, 0))
    shows(run, calls=16, occupancy=150_000)


def test_totals_count_only_if_stated_and_since_the_last_start():
    run, _ = behaving([lead(**TOTALS)], f"{SPENDS_BOTH} fail lead; retry lead")
    shows(run, generated=0, fetched=0)
    run, _ = behaving([lead(**IMPORTER)], turn(8_000, 500, 700))
    shows(run, generated=0, fetched=0)


MAIN = looping(1_000_000, 30_000, (2, 100), (100, 1_000), 1_000, (0, 5_800))
FORK = looping(750_000, 0, (1, 20), (100, 1_000), 1_000, (0, 3_000), inherits=True)
FORK |= {"optional": True, "slice": 1_000, "returns": Range(200, 1_000)}
FIRST_TURN = turn(1_000, 1_000, 5_800)


def test_the_last_fork_starts_with_the_history_and_its_siblings_results():
    script = FIRST_TURN * 99
    for name in "abc":
        script += f"spawn {name}; {turn(1_000, 100, agent=name)} return {name} 1000;"
    script += f"spawn d; {turn(1_000, 1_000, 3_000, 'd') * 19} call d 1000"
    run, outcome = behaving([lead(**MAIN), *(child(name, **FORK) for name in "abcd")], script)
    shows(run, "d", inherited=706_200, debits=783_200)
    assert outcome.breaches[0].reason == "d holds 783,200 in a window of 750,000"


def test_a_fork_is_refused_for_the_room_that_its_inheritance_needs():
    agents = [lead(**MAIN), child("a", **FORK | {"window": 36_899, "overhead": 100})]
    run, outcome = behaving(agents, f"{FIRST_TURN} spawn a", ALL)
    assert (outcome.refusal.tokens, broken(outcome)) == (36_800 + 100, [])
    shows(run, "a", inherited=0)


@pytest.mark.parametrize(
    ("script", "inherited"), [("fail a; retry a", 36_800), ("compact a 0; answer a 0", 0)]
)
def test_an_inheritance_outlasts_a_restart_but_not_a_compaction(script, inherited):
    agents = [lead(**MAIN), child("a", **FORK, may_fail=True, compact_at=37_000)]
    run, _ = behaving(agents, f"{FIRST_TURN} spawn a; {turn(1_000, 500, agent='a')} {script}", ALL)
    shows(run, "a", inherited=inherited, occupancy=inherited, debits=inherited)


def test_nothing_is_inherited_from_a_parent_that_does_not_loop():
    run, _ = behaving([lead(overhead=30_000), child("a", **FORK)], "spawn a", NONE)
    shows(run, "a", inherited=0, occupancy=0)
