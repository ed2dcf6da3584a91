"""What the proof that there is no deadlock assumes of the copies that it names, and of the rest."""

from random import Random

import pytest

from budgetproof.kernel.ceilings import delivered
from budgetproof.kernel.deadlock import Deadlock, _finishing_steps, _within_its_bounds
from budgetproof.kernel.evidence import ChosenCopies, Invariant
from budgetproof.kernel.view import View
from budgetproof.semantics import state as states
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.last_call import kept_back
from budgetproof.semantics.properties import always
from budgetproof.semantics.spend import committed
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import live, promised_or_slot
from budgetproof.semantics.trees import one_tree
from budgetproof.terms import all_of, evaluate, implies, not_, variables
from budgetproof.terms.smtlib import to_formula
from budgetproof.vocabulary import ContradictionError, Phase
from tests.kernel.concrete import add_ceilings
from tests.kernel.test_judge import with_library

DESIGNS = {
    "limits at two levels": """
    agents.host = { slots = 9 }
    agents.team = { parent = "host", count = 3, pool = 99, returns = 1 }
    agents.worker = { parent = "team", count = 5, returns = 2 }
    """,
    "a pool beside a kind without one": """
    agents.host = { pool = 99 }
    agents.team = { parent = "host", count = 2 }
    agents.worker = { parent = "team", count = 4, returns = 2 }
    agents.clerk = { parent = "host", count = 4, after = ["team"], returns = 3 }
    """,
    "waves": """
    agents.lead = { calls = [1, 9], output = 1 }
    agents.builder = { parent = "lead", count = 4, per_turn = 2 }
    agents.tester = { parent = "builder", count = 2 }
    """,
}
PHASES = [Phase.RUNNING, Phase.WAITING, Phase.DONE]
"""The furthest from its end comes first."""


def random_state(random, scene):
    phases = random.sample(PHASES, random.randint(1, 3))

    def value(name, like):
        if name.endswith(".phase"):
            return random.choice(phases)
        return like if isinstance(like, bool) or ".other_" in name else random.randint(0, 2)

    return State.initial(scene).map(value)


def chosen(deadlock, state, roles):
    """The real agent for each that is named, as the proof says that it chooses them."""
    weight = {
        "pool": lambda x: state.subtree(x, promised_or_slot) + delivered(state[x]),
        "slots": lambda x: state.subtree(x, live),
    }
    real = {0: state.scene.nodes[0]}
    for siblings in deadlock._siblings:
        role = deadlock.cast[siblings.furthest[0]].role
        left = [x for x in real[siblings.parent].groups["children"].members if roles[x] == role]
        left.sort(key=lambda x: PHASES.index(state[x].phase))
        for position in siblings.furthest:
            real[position] = left.pop(0)
        for limit, position in siblings.heaviest.items():
            real[position] = max(left, key=weight[limit])
            left = [x for x in left if x is not real[position]]
    return real


def value_of(name, state, real):
    """Of a field such as `s1.phase`, or of a sum such as `others0.children.live`."""
    owner, *rest = name.split(".")
    if not owner.startswith("others"):
        return getattr(state[real[int(owner[1:])]], rest[0])
    measure = next(each for each, label in states._LABELS.items() if label == rest[1])
    members = real[int(owner.removeprefix("others"))].groups[rest[0]].members
    return sum(state.value(x, measure) for x in members.keys() - real.values())


@pytest.mark.parametrize("name", DESIGNS)
def test_in_any_state_some_choice_of_copies_meets_what_is_assumed(on, name):
    judge = on(DESIGNS[name]).judge
    (world, kinds), tree = judge.world(), judge.design.tree()
    deadlock = Deadlock(kinds, {"builder": 2})
    seen = View(kinds, world, deadlock.cast, deadlock._stands_for)
    assumed = [*deadlock._order(seen), *deadlock._counts(seen), *deadlock._loads(seen)]
    add_ceilings(scene := one_tree(tree, world))
    roles = {node: agent.role for node, agent in zip(scene.nodes, tree.agents, strict=True)}
    for seed in range(20):
        state = random_state(Random(seed), scene)
        real = chosen(deadlock, state, roles)
        values = {x: value_of(x, state, real) for x in variables(assumed)}
        assert all(evaluate(each, values, {}) for each in assumed), seed


LIKE = """
agents.host = {}
agents.team = { parent = "host", count = 3, calls = 1, call_cost = 1 }
agents.worker = { parent = "team", count = 4, calls = 2, call_cost = 5, returns = 2, slice = 1 }
agents.clerk = { parent = "team" }
agents.files = { parent = "clerk" }
rules = { over-return = "claim", end-on-refusal = true }
"""


@pytest.mark.parametrize("proved", [False, True])
def test_a_bound_that_is_proved_of_the_stand_ins_holds_of_the_rest(on, solver, monkeypatch, proved):
    def texts(*terms):
        return [to_formula(each).text for each in terms]

    (world, kinds), asked = on(LIKE).judge.world(), []
    deadlock = Deadlock(kinds, {})
    seen = View(kinds, world, deadlock.cast, deadlock._stands_for)
    monkeypatch.setattr(solver, "prove", lambda _, goal, effort: asked.append(goal) or proved)
    found = list(deadlock._like_their_stand_ins(solver, "test", seen, 0))
    (host, team, worker, _, files), state = seen.nodes, seen.state
    spends = zip(seen.nodes, (0, 1, 10, 0, 0), strict=True)
    assert texts(*asked) == texts(
        all_of(*(state.value(node, committed) <= most for node, most in spends)),
        all_of(*(state.value(node, kept_back) <= 0 for node in (worker, files))),
    )
    bounds = [
        (host, "children", committed, 2 * 1),
        (host, "below", committed, 2 * 1 + 11 * 10),
        (team, "children", committed, 3 * 10),
        (team, "below", committed, 3 * 10),
        (team, "children", kept_back, 0),
        (team, "below", kept_back, 0),
    ]
    expected = (state.others(x.groups[y], measure) <= most for x, y, measure, most in bounds)
    assert texts(*found) == texts(*expected) * proved


def test_a_loops_bounds_are_assumed_once_proved_and_only_of_a_step_that_is_possible(on, solver):
    def assumed(trial):
        steps = _finishing_steps(trial.judge.whole().state)
        return [(x, fact) for x in steps if (fact := _within_its_bounds(x)) is not True]

    trial = on("agents.a = { calls = [1, 2], output = 1 }").clean
    assert assumed(trial) == []
    facts = assumed(trial.prepared())
    kinds = {step.move.kind for step, _ in facts}
    assert "call" in kinds and "answer" not in kinds
    assert all(solver.prove("test", implies(not_(x.possible), fact)) for x, fact in facts)


def test_hypotheses_that_cannot_hold_are_a_contradiction(on, monkeypatch):
    false = always(lambda state, agent: state[agent].work < state[agent].work)
    with pytest.raises(ContradictionError, match="cannot hold"):
        with_library(on, "[agents.a]", false).clean.offer(never_stuck, ChosenCopies({}))
    monkeypatch.setattr(Deadlock, "_order", lambda *_: [False])
    with pytest.raises(ContradictionError, match="cannot hold"):
        on("[agents.a]").clean.offer(never_stuck, ChosenCopies({}))


@pytest.mark.parametrize(("window", "goes_on"), [(2, True), (1, False)])
def test_a_root_alone_can_be_stuck(on, window, goes_on):
    trial = on(
        f"agents.a = {{ window = {window}, overhead = 2 }}\nrules.conservation = 'operation'"
    )
    assert trial.clean.offer(never_stuck, Invariant()) == goes_on
