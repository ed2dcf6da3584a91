import json
from dataclasses import replace

from budgetproof.claims import folder
from budgetproof.proving.library import establish
from budgetproof.semantics import machine
from budgetproof.semantics.properties import always


@always
def work_is_never_negative(state, agent):
    return state[agent].work >= 0


@always
def nobody_works(state, agent):
    return state[agent].work <= 0


@always
def work_is_zero(state, agent):
    return state[agent].work == 0


def test_a_false_lemma_is_dropped_with_those_that_rest_on_it(solvers):
    library = establish(solvers, [[work_is_never_negative, nobody_works], [work_is_zero]])
    assert library.knowledge.lemmas == [work_is_never_negative]
    assert library.dropped["nobody-works"] == "lemmas-1.work: does not follow"


def test_the_recorded_digest_is_that_of_the_lemmas(prover):
    assert prover.library.dropped == {}
    assert prover.library.digest == json.loads(folder.RECORD.read_text())["lemmas"]


def test_a_digest_does_not_stand_for_a_changed_model(solvers, monkeypatch):
    digest = establish(solvers, [[work_is_never_negative]]).digest
    work = machine.TRANSITIONS["work"]

    def gives_back(state, move):
        return replace(work(state, move), attempt=state.add(move.agent, work=-1))

    monkeypatch.setitem(machine.TRANSITIONS, "work", gives_back)
    assert establish(solvers, [[work_is_never_negative]], proved=digest).knowledge.lemmas == []
