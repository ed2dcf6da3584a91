"""Cut-off answers, stranded slots and the call that is kept back, through the keeper."""

import pytest

from budgetproof import ALL, InputError, SlotsFullError, SpendLimitError
from budgetproof.vocabulary import Range
from tests.reference.support import child, lead, refusal, started

NOTE = "a: an answer was cut off at the limit on output"


@pytest.mark.parametrize(("loops", "cut_off"), [(True, True), (False, True), (True, False)])
def test_a_cut_off_answer_reaches_the_roots_handoff(loops, cut_off):
    keeper = started(lead(), child("a", loops=loops))
    with keeper.calling("a", 50) as call:
        call.bill(50, cut_off=cut_off)
    keeper.deliver("a", 0)
    keeper.deliver("lead", 0)
    handoff = keeper.handoff("lead")
    expected = ("degraded", (NOTE,)) if cut_off else ("ok", ())
    assert (handoff.status, handoff.unresolved, handoff.tokens_used) == (*expected, 50)


def test_nobody_waits_for_a_stranded_slot_even_once_its_agent_is_forgotten():
    rules = ALL.but(release_on_failure=False)
    keeper = started(lead(), child("pool", slots=1), child("busy"), child("a", "pool"), rules=rules)
    keeper.fail("a")
    keeper.drop("a")
    keeper.forget("a")
    with pytest.raises(SlotsFullError):
        keeper.wait(keeper.spawn, child("b", "pool"), timeout=30)


def test_a_spawn_keeps_back_the_cost_that_it_names():
    keeper = started(lead(loops=True, spend=100), rules=ALL.but(reserve_last_call=True))
    with pytest.raises(InputError, match="cost must be a whole number"):
        keeper.spawn(child("a", slice=1), cost=-1)
    keeper.spawn(child("a"), cost=60)
    assert refusal(SpendLimitError, keeper.begin, "a", 41) == (
        "reserve-last-call",
        "lead",
        101,
        100,
    )


@pytest.mark.parametrize("figure", ["calls", "call_cost", "tool_results"])
@pytest.mark.parametrize("value", [5, (1, 5), Range(0, -1)])
def test_a_range_that_the_books_read_is_checked(figure, value):
    with pytest.raises(InputError, match=f"lead: {figure} must be a Range"):
        started(lead(**{figure: value}))
