"""Evidence about `never-stuck`: a theorem, chosen copies, an invariant, or a dead end."""

from dataclasses import replace

import pytest

from budgetproof.kernel import deadlock, designs
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import ChosenCopies, DeadEnd, Floor, Invariant, NeverAccepted, Run
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.kinds import Kinds
from budgetproof.kernel.library import Library
from budgetproof.kernel.progress import has_its_needed_steps, needed_steps_are_accepted
from budgetproof.kernel.runs import copies_of
from budgetproof.kernel.theorems import Theorem
from budgetproof.search import houdini
from budgetproof.semantics import finishing
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.guarantees import no_overflow, root_never_returns
from budgetproof.terms import BoolTerm, IntTerm, not_
from budgetproof.vocabulary import ContradictionError, Phase
from budgetproof.vocabulary.blocks import Block, Blocks
from tests.kernel.offers import Trial, events_of, run_of

AMPLE = "ample-limits-let-a-run-finish"
FAULT = frozenset({"settle-twice"})


def slots(limit, parents):
    """Each parent needs one more slot for its child, so as many parents as slots are stuck."""
    return f"""
    agents.host = {{ slots = {limit} }}
    agents.parent = {{ parent = "host", count = {parents} }}
    agents.child = {{ parent = "parent" }}
    """


def pool(limit, parents, parent="overhead = 2", child="overhead = 1"):
    return f"""
    agents.host = {{ pool = {limit} }}
    agents.parent = {{ parent = "host", count = {parents}, {parent} }}
    agents.child = {{ parent = "parent", {child} }}
    rules.conservation = "operation"
    """


def results(limit):
    """Five results of 2 stay in the pool, and the last worker needs 3 beside four of them."""
    return f"""
    agents.host = {{ pool = {limit} }}
    agents.worker = {{ parent = "host", count = 5, overhead = 3, returns = [0, 2] }}
    rules.conservation = "operation"
    """


def spend(limit, slice=2):
    return f"""
    agents.host = {{ spend = {limit} }}
    [agents.worker]
    parent = "host"
    count = 5
    calls = [1, 2]
    call_cost = 1
    returns = [0, 2]
    slice = {slice}
    [rules]
    call-check = "reserve"
    inherit-limit = true
    refund-unspent-only = true
    over-return = "truncate"
    """


def fuel(limit):
    return f"""
    agents.host = {{ fuel = {limit} }}
    agents.helper = {{ parent = "host", count = 5, optional = true }}
    agents.needed = {{ parent = "host" }}
    rules.breaker = "fuel"
    """


def twins(repeats):
    return f"""
    agents.host = {{}}
    agents.worker = {{ parent = "host", count = 5, task = "t", repeats = {repeats} }}
    rules.breaker = "signature"
    """


def stages(first):
    return f"""
    agents.host = {{ slots = 1 }}
    agents.first = {{ parent = "host", count = 4, {first} }}
    agents.second = {{ parent = "host", count = 4, after = ["first"] }}
    rules = {{ wait-for-inputs = true, conservation = "operation" }}
    """


def waves(limit):
    return f"""
    agents.lead = {{ slots = {limit}, calls = [1, 9], output = 1 }}
    agents.builder = {{ parent = "lead", count = 6, per_turn = 1 }}
    agents.tester = {{ parent = "builder" }}
    """


def nested(limit):
    return f"""
    agents.host = {{ pool = {limit} }}
    agents.team = {{ parent = "host", count = 3 }}
    agents.worker = {{ parent = "team", count = 3, overhead = 3, returns = [0, 2] }}
    rules.conservation = "operation"
    """


BOUNDARIES = {
    # A design that is never stuck, and one a step from it that is.
    "slots": (slots(6, 5), slots(5, 5)),
    "floors fill a pool": (pool(11, 5), pool(10, 5)),
    "results fill a pool": (results(11), results(10)),
    "results further down": (nested(15), nested(14)),
    "spend": (spend(10), spend(8)),
    "spend with over-returns": (spend(10, slice=1), spend(8, slice=1)),
    "fuel": (fuel(6), fuel(5)),
    "twins": (twins(5), twins(4)),
    "inputs": (stages("window = 1, work = 1"), stages("window = 1, work = 2")),
    "waves": (waves(2), waves(1)),
}


@pytest.mark.parametrize("name", BOUNDARIES)
@pytest.mark.parametrize("stuck", [False, True], ids=["free", "stuck"])
def test_a_few_copies_stand_for_all(on, name, stuck):
    trial = on(BOUNDARIES[name][stuck])
    widths = {"builder": 2}
    assert trial.clean.prepared().offer(never_stuck, ChosenCopies(widths)) != stuck
    assert trial.verdict("never-stuck") == ("unknown" if stuck else "proved")


@pytest.mark.parametrize("width", [-1, 0, 2, 9])
def test_no_choice_of_copies_hides_a_deadlock(on, width):
    copies = ChosenCopies({"parent": width})
    assert [on(slots(n, 3)).clean.offer(never_stuck, copies) for n in (3, 4)] == [False, True]


def test_too_many_copies_are_not_named(on, monkeypatch):
    monkeypatch.setattr(deadlock, "MOST_NAMED", 3)
    assert [on(slots(9, n)).clean.offer(never_stuck, ChosenCopies({})) for n in (1, 2)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "evidence", [AMPLE, ChosenCopies({}), Invariant()], ids=lambda x: type(x).__name__
)
def test_a_proof_is_about_clean_runs_with_no_fault(on, evidence):
    text = "[agents.a]\n[agents.b]\nparent = 'a'"
    trial = on(text)
    assert not trial.offer(never_stuck, evidence)
    assert not on(text, faults=FAULT).clean.offer(never_stuck, evidence)
    assert not on(slots(1, 1)).clean.offer(never_stuck, evidence)
    assert not trial.clean.offer(never_stuck, NeverAccepted("a", "spawn"))
    assert trial.clean.offer(never_stuck, evidence)
    assert trial.verdict("never-stuck") == "proved"


def test_only_a_theorem_covers_delegation_without_end(on):
    trial = on("[agents.a]\ndelegates.fanout = 30").clean
    assert [trial.offer(never_stuck, x) for x in (ChosenCopies({}), AMPLE)] == [False, True]


@pytest.mark.parametrize(
    ("lacking", "evidence"),
    [
        (finishing.finishing_steps_lower_the_rank, ChosenCopies({})),
        (finishing.a_needed_step_is_possible, AMPLE),
    ],
    ids=["rank", "needed step"],
)
def test_it_rests_on_the_theorems_that_steps_lead_to_an_end(on, prover, lacking, evidence):
    trial = on("[agents.a]")
    rest = [each for each in prover.library.proved if getattr(each, "goal", None) is not lacking]
    judge = DesignJudge(Prover(Library(rest, "")), trial.judge.design)
    assert not Trial(trial.solver, judge).clean.offer(never_stuck, evidence)


LOOP = "agents.a = { calls = [1, 3], output = 1 }\n"
RESERVED = """
agents.a = { pool = 99, spend = 99 }
agents.b = { parent = "a", count = 2, floor = 3, returns = 1, calls = 1, call_cost = 2 }
agents.c = { parent = "b", floor = 1, calls = 1, call_cost = 1 }
agents.d = { parent = "a", optional = true, floor = 50, returns = 5, calls = 1, call_cost = 9 }
rules = { all = true, reserve-children = true, reserve-calls = true }
"""
INPUT = "agents.a = {}\nagents.c = { parent = 'a', after = ['b'] }\n"
WAITS = "rules.wait-for-inputs = true\n"


@pytest.mark.parametrize(
    ("text", "change", "has"),
    [
        (RESERVED, {}, True),
        (RESERVED, {"child_room": -1}, False),
        (RESERVED, {"child_results": -1}, False),
        (RESERVED, {"child_spend": -1}, False),
        (LOOP + "agents.b = { parent = 'a' }", {}, True),
        (LOOP + "agents.b = { parent = 'a', count = 2, per_turn = 1 }", {}, False),
        (LOOP + "agents.b = { parent = 'a', per_turn = 1, optional = true }", {}, True),
        (LOOP + "agents.b = { parent = 'a' }", {"calls": (1, 2)}, True),
        (LOOP + "agents.b = { parent = 'a' }", {"calls": (1, 1)}, False),
        (LOOP + "agents.b = { parent = 'a' }", {"max_output": -1}, False),
        ("agents.a = {}", {"optional": True}, False),
        (INPUT + "agents.b = { parent = 'a' }\n" + WAITS, {}, True),
        (INPUT + "agents.b = { parent = 'a', optional = true }\n" + WAITS, {}, False),
        (INPUT + "agents.b = { parent = 'a', optional = true }\n", {}, True),
    ],
)
def test_the_theorem_is_only_for_trees_in_which_a_needed_step_is_possible(on, text, change, has):
    def changed(agent):
        """The root's figures, of which -1 means one less."""
        for name, new in change.items() if agent.parent is None else ():
            old = getattr(agent, name)
            value = old - 1 if new == -1 else type(old)(*new) if isinstance(new, tuple) else new
            agent = replace(agent, **{name: value})
        return agent

    assert has_its_needed_steps(Kinds(on(text).judge.design.with_agents(changed))) == has


def test_a_theorem_is_refused_for_another_tree(on):
    trial = on(
        INPUT + "agents.b = { parent = 'a', optional = true, pool = 0, floor = 1 }\n" + WAITS
    )
    anything = Theorem("false", needed_steps_are_accepted, lambda *_: True)
    library = Library([*trial.judge.prover.library.proved, anything], "")
    judge = DesignJudge(Prover(library), trial.judge.design)
    assert not Trial(trial.solver, judge).clean.offer(never_stuck, anything)


def test_a_theorem_of_its_own_may_assume_that_the_run_is_clean(on, prover):
    (ample,) = (x for x in prover.library.theorems if x.name == AMPLE)
    assert on("[agents.a]").clean.offer(never_stuck, replace(ample, name="own"))


# Dead ends

HOLDING = "spawn host; spawn parent[1]; spawn parent[2]; spawn parent[3]"


def found(trial, run):
    return houdini.dead_end(trial.solver, "test", trial.judge, run)


@pytest.fixture
def three_parents(on):
    """A trial of the clean runs of a stuck design, and a right dead end."""
    trial = on(slots(3, 3))
    return trial, found(trial.clean, run_of(HOLDING))


def test_a_dead_end_is_a_counterexample(three_parents):
    trial, end = three_parents
    assert not trial.offer(never_stuck, end)
    assert not trial.clean.offer(no_overflow, end)
    assert trial.verdict("never-stuck") == "unknown"
    assert trial.clean.offer(never_stuck, end)
    result = trial.result("never-stuck")
    assert (result.verdict, result.evidence, result.applies) == (
        "violated",
        ("run", "invariant"),
        True,
    )
    assert result.counterexample.events == events_of(HOLDING)
    assert trial.verdict("can-finish") == "unknown"


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda end: {"parts": [], "floors": []}, id="no invariant"),
        pytest.param(lambda end: {"parts": [False]}, id="false"),
        pytest.param(
            lambda end: {"floors": [*end.floors, Floor(1, "live", 2)]}, id="a floor too high"
        ),
        pytest.param(lambda end: {"run": run_of(HOLDING + "; spawn child[1]")}, id="a refusal"),
        pytest.param(lambda end: {"run": run_of(HOLDING + "; spawn host")}, id="impossible"),
        pytest.param(lambda end: {"run": run_of("spawn nobody")}, id="no such agent"),
        pytest.param(lambda end: {"run": run_of(""), "floors": []}, id="from the start"),
        pytest.param(
            lambda end: {"parts": [*end.parts, IntTerm("s0.work") + IntTerm("s1.work") >= 0]},
            id="a part about two agents, of which one is a stand-in",
        ),
    ],
)
def test_a_wrong_dead_end_is_refused(three_parents, change):
    trial, end = three_parents
    assert not trial.clean.offer(never_stuck, replace(end, **change(end)))
    assert trial.verdict("never-stuck") == "unknown"


def test_a_dead_end_of_one_design_is_none_of_the_next(on, three_parents):
    _, end = three_parents
    assert not on(slots(4, 3)).clean.offer(never_stuck, end)
    assert not on(slots(3, 3), faults=FAULT).clean.offer(never_stuck, end)


@pytest.mark.parametrize("limit", [2_000, 2_001])
def test_the_copies_of_a_block_count_in_full(on, limit):
    tight, trial = (on(pool(n, 1_000)).clean for n in (2_000, limit))
    steps = (*events_of("spawn host"), Block(1_000, events_of("spawn parent[1]"), "parent[1]"))
    end = found(tight, Run(Blocks(steps, copies_of(tight.judge.design))))
    assert not trial.offer(never_stuck, replace(end, floors=[]))
    assert trial.offer(never_stuck, end) == (limit == 2_000)


@pytest.mark.parametrize("limit", [8, 9])
def test_the_descendants_of_a_stand_in_count_once_for_each_copy(on, limit):
    """Two parents have two children each, and every child waits for room for its own child."""
    text = """
    agents.host = {{ pool = {} }}
    agents.parent = {{ parent = "host", count = 2 }}
    agents.child = {{ parent = "parent", count = 2, overhead = 2 }}
    agents.leaf = {{ parent = "child", overhead = 1 }}
    rules.conservation = "operation"
    """
    children = (f"spawn child[{x}.{y}]" for x in (1, 2) for y in (1, 2))
    run = run_of(";".join(["spawn host; spawn parent[1]; spawn parent[2]", *children]))
    end = found(on(text.format(8)).clean, run)
    assert on(text.format(limit)).clean.offer(never_stuck, end) == (limit == 8)


def test_an_item_that_was_charged_stays_charged(on):
    text = """
    agents.a = { reads = ["x"] }
    agents.b = { parent = "a", window = 1, reads = ["x"], floor = 0 }
    items.x.tokens = 2
    rules = { conservation = "operation", charge-on-materialize = true }
    """
    view, start = on(text).clean.judge.view_after(events_of("spawn a; hydrate a x"))
    assert (start["charged.item1"], start["s0.holds.item1"], start["s1.holds.item1"]) == (
        True,
        True,
        False,
    )
    assert start.keys() == view.initial.keys()


def test_a_design_that_cannot_start_is_at_a_dead_end_at_once(on):
    trial = on("[agents.a]\nwindow = 1\noverhead = 2\n[rules]\nconservation = 'operation'")
    assert trial.clean.offer(
        never_stuck, DeadEnd(run_of(""), [IntTerm("s0.phase") == Phase.WAITING])
    )
    finished = DeadEnd(run_of("spawn a; return a"), [IntTerm("s0.phase") == Phase.DONE])
    assert not on("[agents.a]").clean.offer(never_stuck, finished)


@pytest.mark.parametrize("faults", [frozenset(), FAULT])
def test_a_fault_voids_every_dead_end(on, monkeypatch, faults):
    monkeypatch.setattr(designs, "nothing_finishes", lambda *_: True)
    trial = on("[agents.a]", faults=faults).clean
    assert trial.offer(never_stuck, DeadEnd(run_of(""), [])) == (not faults)


def test_a_dead_end_is_at_the_full_price(on):
    text = """
    [agents.a]
    window = 1
    overhead = 2
    calls = 1
    output = 1
    spend = "$1"
    price = { input = 2, output = 3, cache_read = 1 }
    [rules]
    conservation = "operation"
    """
    trial, end = on(text), DeadEnd(run_of(""), [IntTerm("s0.phase") == Phase.WAITING])
    assert [each.offer(never_stuck, end) for each in (trial.clean, trial.at_full_price)] == [
        False,
        True,
    ]


def test_no_agent_that_is_left_out_may_start_after_a_dead_end(on):
    text = """
    agents.a = {{ window = 1, work = 2, delegates = {{ fanout = 30, {} }} }}
    rules.conservation = "operation"
    """
    listed, endless = on(text.format("depth = 1")).clean, on(text.format("keep = 0")).clean
    end = found(listed, run_of("spawn a"))
    assert [each.offer(never_stuck, end) for each in (listed, endless)] == [True, False]


@pytest.mark.parametrize("stops", [False, True])
def test_an_agent_that_stops_at_its_limit_is_not_stuck(on, stops):
    rules = f"rules = {{ call-check = 'reserve', end-on-refusal = {str(stops).lower()} }}"
    trial = on("agents.a = { spend = 1, call_cost = 2 }\n" + rules).clean
    parts = [IntTerm(f"s0.{x}") == 0 for x in ("calls", "maximum")]
    parts += [IntTerm("s0.phase") == Phase.RUNNING, not_(BoolTerm("s0.flying"))]
    assert trial.offer(never_stuck, DeadEnd(run_of("spawn a"), parts)) != stops
    assert trial.offer(never_stuck, Invariant([IntTerm("s0.kept_back") == 0])) == stops


def test_what_cannot_finish_is_told_only_once(on):
    trial = on("[agents.a]\nwindow = 1\noverhead = 2\n[rules]\nconservation = 'operation'")
    assert trial.clean.offer(root_never_returns, NeverAccepted("a", "spawn"))
    assert [trial.result(name).applies for name in ("can-finish", "never-stuck")] == [True, False]


def test_a_proof_beside_a_dead_end_is_a_contradiction(on, prover, three_parents):
    trial, end = three_parents
    anything = Theorem("false", needed_steps_are_accepted, lambda *_: True)
    library = Library([*prover.library.proved, anything], "")
    trial = Trial(trial.solver, DesignJudge(Prover(library), trial.judge.design))
    assert trial.clean.offer(never_stuck, anything) and trial.clean.offer(never_stuck, end)
    with pytest.raises(ContradictionError, match="never-stuck is proved, and violated"):
        trial.verdict("never-stuck")
