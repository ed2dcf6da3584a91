"""Loops: their lemmas hold along real runs, and only true bounds are accepted."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from budgetproof.designs import parse_design
from budgetproof.kernel import designs, loops
from budgetproof.kernel.ceilings import delivered
from budgetproof.kernel.evidence import LoopInvariants
from budgetproof.kernel.library import establish
from budgetproof.kernel.loops import AnyLoop, changes_of_memory
from budgetproof.kernel.progress import CLEAN
from budgetproof.kernel.theorems import values_of
from budgetproof.kernel.turns import Loop, Wave, any_loop, is_per_wave, of_loops, remember
from budgetproof.search.profile import Profile
from budgetproof.semantics import guarantees as goals
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.guarantees import coming, crowd, loops_within_bounds
from budgetproof.semantics.machine import TRANSITIONS
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_ITEM
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.turns import in_wave, still_to_start
from budgetproof.semantics.world import World
from budgetproof.solver import Solvers
from budgetproof.terms import IntTerm, not_, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import MODES, NONE, Range, Stage
from budgetproof.vocabulary.figures import ALL_TRAITS
from tests.kernel.concrete import add_ceilings, random_tree, shapes, take
from tests.kernel.offers import Trial, judge_of
from tests.search.loops.generator import design_text

# Along real runs


def with_ceilings(scene):
    """The lemmas are about runs in which no fork inherits more than its bound."""
    for node in scene.nodes:
        node.figures = node.figures.within(LoopBounds(inherited=10**6 * node.figures.inherits))
    add_ceilings(scene)


def looping_scene(random):
    """Any figures and rules, but with turns enough, and often with waves of twins."""

    def longer(agent):
        calls = Range(agent.calls.least, random.randint(2, 6))
        output = Range(min(agent.output.least, agent.max_output), agent.max_output)
        per_turn = random.choice([None, 1, 2]) if agent.per_turn is None else agent.per_turn
        loops = agent.parent is None or (agent.loops and random.random() < 0.3)
        return replace(
            agent,
            loops=loops,
            calls=calls if loops else Range(),
            output=output,
            compact_at=random.choice([None, 1, 3, 6]),
            per_turn=per_turn if agent.parent == "n0" else None,
            per_restart=None,
            after=(),
            reads=agent.reads[:1],
            may_cancel=random.random() < 0.2,
        )

    tree = random_tree(
        random, random.choice(list(shapes(random.randint(1, 3)))), ALL_TRAITS, roomy=True
    )
    agents = [longer(agent) for agent in tree.agents]
    if len(agents) > 1:
        twin = replace(agents[1], role=agents[1].name)
        agents[1:2] = [twin, replace(twin, name="twin")]
    rules = NONE.but(**{x: random.choice(MODES[x]) for x in MODES if random.random() < 0.3})
    with_ceilings(
        scene := one_tree(replace(tree, agents=tuple(agents)), World.of(rules, ALL_TRAITS))
    )
    return scene


def long_run(random, scene):
    """Its steps. The root is slow to end, and the run ends once little else is possible."""
    state, misses = State.initial(scene), 0
    kinds = [*TRANSITIONS, *["spawn", "call", "compact", "answer", "tools", "return"] * 3]
    kinds.remove("turn")
    for _ in range(2_000):
        kind, agent = random.choice(kinds), random.choice([*scene.nodes, *scene.nodes[:1] * 2])
        ends = kind in ("cancel", "drop", "fail", "join", "grade", "evict")
        if (ends or (kind == "return" and agent is scene.nodes[0])) and random.random() < 0.85:
            continue
        tokens = tokens_for(random, kind, state[agent])
        others = {
            "item": random.choice(scene.items or [NO_ITEM]),
            "subject": agent,
            "unresolved": 0,
        }
        if kind in ("hydrate", "take-handle", "resolve", "evict") and not scene.items:
            continue
        step = take(state, kind, agent, tokens=tokens, **others)
        if step.possible:
            yield step
            state = step.after.commit()
        if (misses := 0 if step.possible and step.accepted else misses + 1) > 150:
            return


def tokens_for(random, kind, me):
    it, compacting = me.figures, me.stage == Stage.COMPACTED
    ranges = {"tools": "tool_results", "return": "returns", "work": "work"}
    if name := (ranges | {"answer": "summary" if compacting else "output"}).get(kind):
        return random.randint(getattr(it, f"{name}_least"), getattr(it, f"{name}_most"))
    return it.max_output if kind == "call" else random.randint(0, it.keep)


def scene_of_a_design(random):
    """Nothing limits it, so it takes many turns and waves."""
    design = parse_design(design_text(random.randrange(10**6), real=False), "design").resuming
    with_ceilings(scene := one_tree(design.tree(), World.of(design.rules, ALL_TRAITS)))
    return scene


def seen(state, node, role, memory):
    """What a lemma sees of a looping agent and one of its waves, if it has any."""
    counts = (in_wave(role, "live"), in_wave(role, "done"), still_to_start(role))
    sums = (state.sum("children", node, each) if role else 0 for each in counts)
    wave = Wave(node.figures.waves.get(role, 0), state[node].started[role], *sums)
    totals = (state.sum("children", node, each) for each in (delivered, coming, crowd))
    return Loop(state[node], *totals, wave, memory)


def assert_is_a_change_of_memory(step, before, after):
    """The proof for a design looks only at `changes_of_memory`, so those must be all there are."""
    old, new = (
        {name: value for name, value in each.memory.flat().items() if ".opening." not in name}
        for each in (before, after)
    )
    known = values_of(before.me.figures.ceilings) | before.flat()
    amounts = {"tokens": step.move.tokens, "cost": after.me.billed - before.me.billed}
    at = Substitution(known | amounts)
    for kind, guard, updates in changes_of_memory():
        if kind == step.move.kind:
            assert at(guard) is True
            old |= {name: at(term) for name, term in updates.items()}
    assert old == new


def follow(random, lemmas):
    """Asserts the lemmas along one run. Counts the events of its looping agents."""
    scene, happened = random.choice([looping_scene, scene_of_a_design])(random), Counter()
    blank = any_loop().memory
    blank = blank._make(x._make([0] * len(x)) if isinstance(x, tuple) else 0 for x in blank)
    looping = (node for node in scene.nodes if node.figures.loops)
    memories = {(node, role): blank for node in looping for role in node.figures.waves or [None]}
    for step in long_run(random, scene):
        kind = step.move.kind
        for (node, role), memory in memories.items():
            before = seen(step.before, node, role, memory)
            attempt, after = (seen(x, node, role, memory) for x in (step.attempt, step.after))
            if step.move.agent is node:
                attempt = attempt._replace(memory=remember(kind, before, attempt.me))
                happened[kind, step.accepted] += 1
                if step.accepted:
                    assert_is_a_change_of_memory(step, before, after := attempt)
            elif role and role == step.move.agent.figures.wave:
                happened[f"{kind} in a wave", step.accepted] += 1
            judged = step.move.agent is node and kind in loops_within_bounds.kinds
            for loop in [after, attempt] if judged and step.refused else [after]:
                for lemma in lemmas:
                    if role or not any(map(is_per_wave, lemma.reads)):
                        assert lemma.holds(loop) is True, (lemma.name, kind)
            memories[node, role] = after.memory
    return happened


@pytest.mark.parametrize("batch", range(3))
def test_every_lemma_about_loops_holds_along_real_runs(prover, batch):
    seeds = range(25 * batch, 25 * batch + 25)
    happened = sum((follow(Random(x), prover.library.loop_lemmas) for x in seeds), Counter())
    for kind in (
        "call",
        "compact",
        "answer",
        "tools",
        "retry",
        "spawn in a wave",
        "return in a wave",
    ):
        assert happened[kind, True], kind


def test_a_false_lemma_is_seen_to_fail_along_them():
    with pytest.raises(AssertionError, match="answer"):
        for seed in range(25):
            follow(Random(seed), [of_loops(lambda loop: loop.memory.turns < 3)])


# The proof of the lemmas


@pytest.mark.parametrize(
    ("holds", "where"),
    [
        (lambda loop: loop.memory.turns > 0, "start"),
        (lambda loop: loop.wave.still_to_start == 0, "start"),
        (lambda loop: loop.wave.per_turn == 0, "start"),
        (lambda loop: IntTerm("foreign") >= IntTerm("foreign") - 1, "start"),
        (lambda loop: loop.me.waiting, "spawn by own"),
        (lambda loop: not_(loop.me.deferred), "refused spawn by own"),
        (lambda loop: loop.me.figures.has_parent | loop.me.waiting, "spawn by own"),
        (lambda loop: not_(loop.me.figures.has_parent) | loop.me.waiting, "spawn by own"),
        (lambda loop: loop.memory.restarts == 0, "redispatch by own"),
        (lambda loop: loop.memory.turns == 0, "abort by own"),
        (lambda loop: loop.wave.started == 0, "spawn by waving"),
        (lambda loop: loop.wave.done == 0, "return by waving"),
        (lambda loop: loop.me.live_children <= loop.wave.live, "spawn by other"),
        (lambda loop: (loop.wave.done > 0) | (loop.landed == 0), "return by other"),
    ],
)
def test_a_false_lemma_about_loops_is_not_proved(solver, prover, monkeypatch, holds, where):
    """Only the event that breaks it is tried, since all of them take long."""
    kinds = [x for x in loops.TRANSITIONS if x in where.split()]
    monkeypatch.setattr(loops, "TRANSITIONS", kinds)
    false, library = of_loops(holds), prover.library
    failed = AnyLoop().failure(solver, [false], library.linear)
    assert failed == (false, where)


@pytest.mark.parametrize("kind", ["spawn", "call", "answer", "return", "retry"])
def test_the_true_ones_are(solver, prover, monkeypatch, kind):
    monkeypatch.setattr(loops, "TRANSITIONS", [kind])
    assert AnyLoop().failure(solver, prover.library.loop_lemmas, prover.library.linear) is None


def test_a_false_lemma_about_loops_is_dropped(solvers):
    false = of_loops(lambda loop: loop.memory.turns > 0)
    library = establish(solvers, [false])
    assert (library.proved, [each.statement for each in library.roots]) == ([], [false])


# The bounds of a design's loops

PLAIN = """
[agents.lead]
overhead = 10
calls = [1, 3]
output = [0, 2]
tool_results = [0, 3]
"""
COMPACTING = PLAIN.replace("[1, 3]", "[1, 9]") + "compaction = { at = 20, keep = 1, summary = 2 }\n"
CHILDREN = "[agents.child]\nparent = 'lead'\ncount = 6\nreturns = [0, 4]\noptional = true\n"
WAVES = PLAIN + CHILDREN + "per_turn = 2\n"
RETRIED = PLAIN + "may_fail = true\nretries = 1\n[rules]\nbreaker = 'signature'\n"


def guess(trial):
    return Profile(trial.judge.design, endless=trial.judge.endless).loop_invariants


def with_bounds(evidence, **changes):
    lead = evidence.bounds["lead"]._replace(**changes)
    return replace(evidence, bounds={**evidence.bounds, "lead": lead})


@pytest.fixture
def on(on, monkeypatch):
    monkeypatch.setattr(loops, "_PROVED", set())
    return on


@pytest.mark.parametrize(
    ("text", "bound", "most"),
    [
        (PLAIN, "need", 10 + 2 * (2 + 3) + 2),
        (PLAIN, "own", 22),
        (PLAIN, "call", 22),
        (PLAIN, "bill", 12 + 17 + 22),
        (RETRIED, "bill", 2 * 51),
        (PLAIN + CHILDREN, "need", 22 + 6 * 4),
        (WAVES, "need", 22 + 2 * 2 * 4),
        (COMPACTING, "need", 19 + 2 + 3 + 2),
    ],
    ids=["need", "own", "call", "bill", "retried", "children", "waves", "compacting"],
)
def test_a_bound_is_accepted_down_to_what_a_run_reaches(on, text, bound, most):
    evidence = guess(on(text))
    offers = (with_bounds(evidence, **{bound: each}) for each in (most, most - 1))
    assert [on(text).offer(loops_within_bounds, each) for each in offers] == [True, False]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (WAVES, "per_turn = 2", "per_turn = 3"),
        (WAVES, "returns = [0, 4]", "returns = [0, 5]"),
        (WAVES.replace("count = 6", "count = 3"), "count = 3", "count = 4"),
        (WAVES + "[agents.other]\nparent = 'lead'\nreturns = 1", "returns = 1", "returns = 2"),
        (PLAIN, "tool_results = [0, 3]", "tool_results = [0, 4]"),
        (PLAIN, "output = [0, 2]", "output = [0, 3]"),
        (RETRIED, "signature", "off"),
    ],
    ids=["per_turn", "returns", "count", "other child", "tools", "output", "rule"],
)
def test_a_proof_for_one_design_is_none_for_the_next(on, text, old, new):
    evidence = guess(on(text))
    trials = on(text), on(text.replace(old, new))
    assert [trial.offer(loops_within_bounds, evidence) for trial in trials] == [True, False]


@pytest.mark.parametrize(
    "part",
    [
        pytest.param(False, id="false"),
        pytest.param(IntTerm("memory.turns") <= 1, id="not kept"),
        pytest.param(
            IntTerm("me.transcript") == 0, id="about the state, which other events change"
        ),
        pytest.param(IntTerm("memory.opening.own") == 0, id="about the opening"),
        pytest.param(IntTerm("memory.mark.wave_done") == 0, id="about no wave in particular"),
        pytest.param(IntTerm("memory.mark.wave_done.0") == 0, id="about its wave"),
    ],
)
def test_a_wrong_invariant_gives_no_bounds(on, part):
    evidence = guess(on(WAVES))
    assert on(WAVES).offer(loops_within_bounds, evidence)
    wrong = replace(evidence, parts={"lead": [*evidence.parts["lead"], part]})
    assert not on(WAVES).offer(loops_within_bounds, wrong)


def test_the_bounds_are_of_every_loop_and_are_given_once(on):
    text = PLAIN + PLAIN.replace("lead]", "helper]\nparent = 'lead'")
    trial, evidence = on(text), guess(on(text))
    one = LoopInvariants(*({"lead": each["lead"]} for each in (evidence.bounds, evidence.parts)))
    low = {**evidence.bounds, "helper": evidence.bounds["helper"]._replace(need=21)}
    negative = {
        **evidence.bounds,
        "helper": evidence.bounds["helper"]._replace(has_bill=False, bill=-1),
    }
    for wrong in (
        replace(evidence, bounds=one.bounds),
        replace(evidence, parts=one.parts),
        replace(evidence, bounds={**evidence.bounds, "nobody": LoopBounds()}),
        replace(evidence, bounds=low),
        replace(evidence, bounds=negative),
    ):
        assert not trial.offer(loops_within_bounds, wrong)
    assert not trial.offer(goals.no_overflow, evidence)
    assert [trial.offer(loops_within_bounds, evidence) for _ in range(2)] == [True, False]


def test_a_theorem_about_loops_waits_for_their_bounds(on):
    trial, theorem = on(PLAIN + "window = 22"), "limits-hold-the-ceilings"
    assert not trial.offer(goals.no_overflow, theorem)
    assert not trial.offer(loops_within_bounds, with_bounds(guess(trial), need=0))
    assert not trial.offer(goals.no_overflow, theorem)
    assert trial.offer(loops_within_bounds, guess(trial))
    assert trial.offer(goals.no_overflow, theorem)
    assert trial.result("no-overflow").evidence == (f"theorem {theorem}", "loop invariant")
    assert not trial.offer(goals.peak, "peaks-are-within-the-ceilings", "lead", 21)


def test_the_last_layer_of_endless_loops_gets_results_too(on):
    text = PLAIN + "returns = 4\ndelegates = { fanout = 30 }"
    as_listed = Profile(on(text).judge.design).loop_invariants
    assert [on(text).offer(loops_within_bounds, x) for x in (as_listed, guess(on(text)))] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("per_turn", "most"), [("", 20 + 5 * 4), ("per_turn = 2", 20 + 3 * 4)])
def test_a_fork_inherits_at_most_what_its_parent_can_hold_when_it_starts(on, per_turn, most):
    text = PLAIN + CHILDREN + f"inherits = true\n{per_turn}"
    evidence = guess(on(text))

    def accepted(inherited):
        bounds = {
            **evidence.bounds,
            "child": evidence.bounds["child"]._replace(inherited=inherited),
        }
        return on(text).offer(loops_within_bounds, replace(evidence, bounds=bounds))

    assert [accepted(most), accepted(most - 1)] == [True, False]
    only_loops = replace(evidence, bounds={"lead": evidence.bounds["lead"]})
    assert not on(text).offer(loops_within_bounds, only_loops)


FORK = "[agents.fork]\nparent = 'lead'\noptional = true\ninherits = true\n"
ENDLESS = "delegates = { fanout = 30 }\n"


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        pytest.param(PLAIN + FORK + "calls = 2\noutput = 1\n" + ENDLESS, False, id="forks"),
        pytest.param(
            PLAIN + FORK + "[agents.other]\nparent = 'lead'\n" + ENDLESS, True, id="others"
        ),
    ],
)
def test_forks_that_delegate_without_end_have_no_bound(on, monkeypatch, text, accepted):
    trial = on(text)
    for check in ("keeps_its_bounds", "_inherits_within_its_bound"):
        monkeypatch.setattr(designs, check, lambda *_: True)
    named = [x.agent for x in trial.judge.design.kinds if x.agent.loops or x.agent.inherits]
    bounds, parts = {x.name: LoopBounds() for x in named}, {x.name: [] for x in named if x.loops}
    assert trial.offer(loops_within_bounds, LoopInvariants(bounds, parts)) == accepted


def test_a_clean_run_may_rest_on_the_bounds(on):
    assert on(PLAIN).clean.prepared().judge.premises == CLEAN | {loops_within_bounds.name}


def test_a_loop_that_compacts_says_so(on):
    evidence = with_bounds(guess(on(COMPACTING)), compacts=False)
    assert not on(COMPACTING).offer(loops_within_bounds, evidence)


def test_a_second_solver_gets_no_product_for_the_bill_of_a_loop(prover):
    with Solvers(1, record=True) as solvers:
        trial = Trial(
            solvers.run(lambda x: x), judge_of(prover, PLAIN.replace("[1, 3]", "[1, 40]"))
        )
        assert not trial.offer(loops_within_bounds, with_bounds(guess(trial), bill=4_379))
        assert trial.offer(loops_within_bounds, with_bounds(guess(trial), bill=4_380))
    assert all(x.linear for each in solvers.obligations for x in each.formulas)


def test_a_second_solver_gets_a_proof_that_was_made_before(on, prover):
    evidence = guess(on(PLAIN))
    assert on(PLAIN).offer(loops_within_bounds, evidence)
    with Solvers(1, record=True) as solvers:
        trial = Trial(solvers.run(lambda x: x), judge_of(prover, PLAIN))
        assert trial.offer(loops_within_bounds, evidence)
    assert "test.invariant" in [each.name for each in solvers.obligations]


def test_a_proof_is_remembered_with_each_figure_that_it_reads():
    moves = changes_of_memory()
    read = variables([x for move in moves for x in (move.guard, *move.updates.values())])
    read |= {"x.sum.result", "x.sum.subtree_peak"}
    of_the_design = {x for x in read if not x.startswith(("me.", "memory.", "wave."))}
    assert of_the_design - {*loops._figures_read(())} <= {"tokens", "cost", "landed"}
    of_a_trait = of_loops(lambda _: World.any().traits["items"])
    assert "trait.items" in loops._figures_read((of_a_trait,))


@pytest.mark.parametrize(
    "change", [{"has_between": False}, {"between": 0}, {"has_pooled": True, "pooled": 0}], ids=str
)
def test_what_a_loop_holds_with_its_children_is_proved_and_a_fork_rests_on_it(on, change):
    trial = on(PLAIN + FORK)
    assert not trial.offer(loops_within_bounds, with_bounds(guess(trial), **change))
    assert trial.offer(loops_within_bounds, guess(trial))
