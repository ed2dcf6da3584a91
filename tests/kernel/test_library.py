import json
from dataclasses import replace

import pytest

from budgetproof.claims import folder
from budgetproof.claims.explain import lemma_results
from budgetproof.kernel.lemmas import sentence, summable, transitive
from budgetproof.kernel.library import digest_of, establish, root_failures
from budgetproof.semantics import machine
from budgetproof.semantics.properties import always
from budgetproof.semantics.sums import live


@always
def work_is_never_negative(state, agent):
    return state[agent].work >= 0


@always
def nobody_works(state, agent):
    """No agent has done any work."""
    return state[agent].work <= 0


def work(agent):
    return agent.work


@summable(work)
def no_set_works(_, work):
    return work == 0


def test_a_false_lemma_is_dropped_with_only_those_that_rest_on_it(solvers):
    library = establish(solvers, [no_set_works, work_is_never_negative, nobody_works])
    assert library.proved == [work_is_never_negative]
    assert library.digest == ""
    (root,) = lemma_results(library.roots, library.lost)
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


def test_a_digest_does_not_stand_for_a_changed_lemma():
    lemmas = [
        nobody_works,
        work_is_never_negative,
        no_set_works,
        summable(live)(no_set_works.holds),
    ]
    assert len({digest_of([lemma]) for lemma in lemmas}) == len(lemmas)
