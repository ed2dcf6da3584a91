import json
from dataclasses import replace
from pathlib import Path

import pytest

from budgetproof.claims import folder
from budgetproof.claims.explain import lemma_results
from budgetproof.kernel import any_tree, library
from budgetproof.kernel.frame import Frames
from budgetproof.kernel.lemmas import sentence, summable, transitive
from budgetproof.kernel.library import Unproved, digest_of, establish, fingerprint, root_failures
from budgetproof.kernel.loops import AnyLoop, changes_of_memory
from budgetproof.kernel.progress import needed_steps_are_accepted
from budgetproof.kernel.theorems import Theorem
from budgetproof.kernel.turns import of_loops
from budgetproof.semantics import machine
from budgetproof.semantics.properties import always, each_step
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.sums import live
from budgetproof.vocabulary import ContradictionError
from tests.command import ROOT


@always
def work_is_never_negative(state, agent):
    return state[agent].work >= 0


@always
def nobody_works(state, agent):
    """No agent has done any work."""
    return state[agent].work <= 0


@each_step("work")
def work_is_never_refused(step):
    return step.accepted


def work(agent):
    return agent.work


@summable(work)
def no_set_works(_, work):
    return work == 0


def test_a_false_lemma_is_dropped_with_only_those_that_rest_on_it(solvers):
    found = establish(solvers, [no_set_works, work_is_never_negative, nobody_works])
    assert found.proved == [work_is_never_negative]
    assert found.digest == ""
    (root,) = lemma_results(found.roots, found.lost)
    assert root.reason == "nobody-works is not shown to hold through `work`"
    assert root.notes[0] == "It says: No agent has done any work."
    assert root.notes[2].startswith("  event: work, tokens = ")
    assert ["actor:", "work", "0"] in [line.split()[:3] for line in root.notes]
    assert root.notes[-1] == "Lost with it: no-set-works."


def test_some_lemmas_can_be_checked_alone(solvers):
    lemmas = [no_set_works, work_is_never_negative, nobody_works]
    assert root_failures(solvers, lemmas, [no_set_works]) == []
    assert len(root_failures(solvers, lemmas, [nobody_works])) == 1


@pytest.mark.parametrize(
    ("lemma", "goal"),
    [
        (always(lambda state, agent: agent.figures.may_fail), "start"),
        (summable(live)(lambda _, live: live == 0), "one-agent"),
        (summable(live, over=())(lambda _, live: live <= 1), "two-sets"),
        (summable(lambda _: 1)(lambda _, size: size >= 1), "empty-set"),
        (transitive(lambda state, upper, lower: state[upper].live), "one-link"),
        (transitive(lambda state, upper, lower: upper.has("children", lower)), "two-links"),
    ],
)
def test_each_step_of_each_induction_is_asked_for(solvers, lemma, goal):
    assert [each.failure.goal.name for each in establish(solvers, [lemma]).roots] == [goal]


def test_each_lemma_has_a_sentence():
    assert [lemma.name for lemma in folder.lemmas() if not sentence(lemma.holds)] == []


def test_the_recorded_digest_is_that_of_the_lemmas():
    assert digest_of(folder.lemmas()) == json.loads(folder.RECORD.read_text())["lemmas"]


def test_a_digest_does_not_stand_for_a_changed_model(solvers, monkeypatch):
    digest = digest_of([work_is_never_negative])
    work = machine.TRANSITIONS["work"]

    def gives_back(state, move):
        return replace(work(state, move), attempt=state.add(move.agent, work=-1))

    monkeypatch.setitem(machine.TRANSITIONS, "work", gives_back)
    assert establish(solvers, [work_is_never_negative], recorded=digest).proved == []


@pytest.fixture
def few_events(monkeypatch):
    """A digest of all the events takes long."""
    monkeypatch.setattr(Frames, "kinds", ("work",))
    monkeypatch.setattr(AnyLoop, "of_waves_and_memory", lambda _: [])


def test_a_digest_does_not_stand_for_a_changed_lemma(few_events):
    lemmas = [
        nobody_works,
        work_is_never_negative,
        no_set_works,
        summable(live)(no_set_works.holds),
        transitive(lambda state, upper, lower: state[upper].live),
        transitive(lambda state, upper, lower: state[lower].live),
        of_loops(lambda loop: loop.me.live),
        of_loops(lambda loop: loop.me.done),
        Theorem("", nobody_works, lambda *_: True),
        Theorem("", nobody_works, lambda *_: False),
        Theorem("", work_is_never_refused, lambda *_: True),
    ]
    assert len({digest_of([lemma]) for lemma in lemmas}) == len(lemmas)


def changed_work(change, work=machine.TRANSITIONS["work"]):
    return machine, "TRANSITIONS", machine.TRANSITIONS | {"work": lambda *x: change(work(*x))}


def changed_memory(**fields):
    return library, "changes_of_memory", lambda: [x._replace(**fields) for x in changes_of_memory()]


@pytest.mark.parametrize(
    "change",
    [
        changed_work(lambda step: step.needs(step.move.tokens > 5)),
        changed_work(lambda x: replace(x, attempt=x.attempt.add(x.move.agent, late=1))),
        changed_memory(guard=True),
        changed_memory(updates={}),
        (AnyLoop, "of_waves_and_memory", lambda _: [False]),
        (any_tree, "_blank", lambda figures: AgentState(figures, work=1)),
    ],
    ids=["needs", "effect", "memory's guard", "memory's effect", "waves", "the first state"],
)
def test_nor_for_a_change_to_any_part_of_the_machine(few_events, monkeypatch, change):
    before = digest_of([])
    monkeypatch.setattr(*change)
    assert digest_of([]) != before


@pytest.mark.parametrize("name", ["vocabulary", "terms", "semantics", "kernel", "tests/kernel"])
def test_a_fingerprint_reads_the_model_the_kernel_and_the_lemmas(monkeypatch, name):
    def with_edits_in(place):
        monkeypatch.setattr(Path, "read_bytes", lambda file: bytes(file.parent == place))
        return fingerprint([nobody_works], "digest")

    place = ROOT / name if "/" in name else ROOT / "model" / "budgetproof" / name
    assert with_edits_in(place) != with_edits_in(None)


@pytest.mark.parametrize(
    ("recorded", "sources", "proved_again"),
    [
        (None, None, True),
        (None, "current", True),
        ("old", None, True),
        ("old", "stale", True),
        ("old", "current", False),
        ("new", "stale", False),
    ],
)
def test_lemmas_are_proved_again_unless_their_digest_or_its_sources_are_as_recorded(
    monkeypatch, recorded, sources, proved_again
):
    asked = []
    monkeypatch.setattr(library, "digest_of", lambda _: "new")
    monkeypatch.setattr(library, "fingerprint", lambda *_: "current")
    monkeypatch.setattr(library, "root_failures", lambda *given: asked.extend(given[-1]) or [])
    assert establish(None, [nobody_works], recorded=recorded, sources=sources).digest
    assert asked == [nobody_works] * proved_again


def nothing_is_refused(most, _):
    return most.world.premises["never-refused"]


@pytest.mark.parametrize(
    ("goal", "hypothesis", "proved"),
    [
        pytest.param(nobody_works, lambda *_: True, False, id="false"),
        pytest.param(work_is_never_refused, nothing_is_refused, True, id="from a premise"),
        pytest.param(
            needed_steps_are_accepted, nothing_is_refused, False, id="not from a clean step"
        ),
    ],
)
def test_a_theorem_is_proved_from_its_hypothesis(few_events, solvers, goal, hypothesis, proved):
    theorem = Theorem("theorem", goal, hypothesis)
    failed = root_failures(solvers, [theorem], [theorem])
    assert [(x.statement, x.failure.part.about) for x in failed] == [(theorem, goal)] * (not proved)


def test_a_theorem_whose_hypothesis_cannot_hold_is_a_contradiction(few_events, solvers):
    with pytest.raises(ContradictionError, match="cannot hold"):
        establish(solvers, [Theorem("empty", nobody_works, lambda *_: False)])


OF_LOOPS = [of_loops(lambda loop: loop.me.live), of_loops(lambda loop: loop.me.done)]
THEOREM = Theorem("theorem", nobody_works, lambda *_: True)


@pytest.mark.parametrize(
    ("failed", "again"),
    [
        ([no_set_works, THEOREM], [nobody_works, *OF_LOOPS]),
        ([OF_LOOPS[0], THEOREM], OF_LOOPS[1:]),
        ([THEOREM], []),
    ],
    ids=["a lemma", "a loop's lemma", "a theorem"],
)
def test_what_may_rest_on_a_failure_is_proved_again(monkeypatch, failed, again):
    asked = []

    def failing(_solvers, _statements, among):
        asked.append(among)
        return [Unproved(each) for each in failed if each in among]

    monkeypatch.setattr(library, "digest_of", lambda _: "")
    monkeypatch.setattr(library, "root_failures", failing)
    establish(None, [no_set_works, nobody_works, *OF_LOOPS, THEOREM])
    assert asked[1:] == [again]
