"""Corners of the reference that the model has no counterpart to."""

import pytest

from budgetproof import ALL, BudgetError, Item
from budgetproof.reference import ImpossibleEventError, Monitor
from budgetproof.reference.split import split
from budgetproof.vocabulary import NONE, Event, InputError, Tree
from tests.reference.support import child, events, lead, play, refusal, started

ITEMS = (Item("x", 2, 1), Item("y", 2), Item("z", 2, 1))


def watching(agents, script):
    monitor = Monitor(Tree(tuple(agents), ITEMS))
    return monitor, [monitor.observe(event) for event in events(script)][-1]


def test_a_full_pool_leaves_no_share():
    assert started(lead(pool=2, floor=2), child("a")).shares("lead") == {"a": 0}


@pytest.mark.parametrize(
    ("rules", "spawned", "charged"), [(ALL, True, 0), (NONE, False, 0), (NONE, True, 2)]
)
def test_only_a_live_root_pays_for_storage(rules, spawned, charged):
    keeper = started(rules=rules)
    (keeper.spawn if spawned else keeper.declare)(lead())
    keeper.store(ITEMS[0])
    assert keeper.balance("lead").charged_window == charged


def test_an_item_that_nobody_holds_is_not_evictable():
    assert not started(lead(), items=ITEMS).entry("x").evictable


@pytest.mark.parametrize(("pool", "owner"), [(0, "lead"), (1, "a"), (2, "a")])
def test_a_refusal_names_the_limit_passed_by_most_and_then_the_nearest(pool, owner):
    keeper = started(lead(pool=pool), child("a", window=1))
    assert refusal(BudgetError, keeper.work, "a", 3)[1] == owner


def test_a_free_call_fits_a_spent_limit():
    assert play([lead(spend=0)], "spawn lead; begin lead 0")[1].refusal is None


@pytest.mark.parametrize("agent", ["lead", "nobody", ["lead"]])
def test_only_a_working_agent_may_ask_for_what_is_resident(agent):
    keeper = started(lead(), items=ITEMS)
    keeper.hydrate("lead", "x")
    keeper.join("lead")
    keeper.fail("lead")
    with pytest.raises(ImpossibleEventError, match=r"lead is failed|no agent is called"):
        keeper.hydrate(agent, "x")


def test_an_unknown_agent_is_not_admitted_again():
    run, _ = play([lead()], "", faults=["admit-again"])
    assert run.obstacle(Event("spawn", "nobody")) == "no agent is called 'nobody'"


def test_a_copy_goes_on_by_itself():
    agents, script = [lead(), child("a")], "spawn lead; spawn a"
    run, _ = play(agents, script, items=ITEMS)
    run.copy().apply(Event("hydrate", "a", item="x"), behaviour=False)
    fresh, _ = play(agents, script, items=ITEMS)
    assert (run.snapshot("lead"), run.charged) == (fresh.snapshot("lead"), fresh.charged)


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("", "hydrate lead x; evict lead x", False),
        ("", "grade lead lead 1", False),
        ("take-handle lead x", "take-handle lead z", False),
        (
            "hydrate lead x; evict lead x; hydrate lead y",
            "hydrate lead y; evict lead y; hydrate lead x",
            False,
        ),
        ("work lead 1", "work lead 2", False),
        ("fail lead; retry lead", "begin lead 1; settle lead 0; fail lead; retry lead", True),
    ],
)
def test_keys_are_equal_only_if_states_are(one, other, alike):
    rules = NONE.but(charge_on_materialize=True, charge_each_window=True, record_eviction=True)
    runs = [play([lead()], f"spawn lead; {x}", rules, ITEMS)[0] for x in (one, other)]
    assert (runs[0].key() == runs[1].key()) is alike


def test_keys_differ_if_only_the_truth_does():
    scripts = ("spawn lead; fail lead; drop lead", "spawn lead; work lead 1; fail lead; drop lead")
    one, other = (play([lead()], script)[0] for script in scripts)
    assert one.key() != other.key()


@pytest.mark.parametrize("figure", ["pool", "minimum"])
def test_the_split_takes_no_negative_figure(figure):
    with pytest.raises(InputError, match=figure):
        split(**{"pool": 1, "depth": 0, "fanout": 1, "keep": 1, "decay": 1, figure: -1})


@pytest.mark.parametrize("tree", [Tree((lead(floor=-1),)), Tree((lead(),), (Item("x", -1),))])
def test_the_monitor_takes_no_negative_figure(tree):
    with pytest.raises(InputError, match="whole number"):
        Monitor(tree)


@pytest.mark.parametrize(
    ("script", "occupancy"),
    [
        ("take-handle lead x; take-handle lead x", 2),
        ("take-handle lead y", 1),
        ("return lead 0; spawn lead", 0),
    ],
)
def test_the_monitor_ignores_what_cannot_happen(script, occupancy):
    truth = watching([lead(overhead=1)], f"spawn lead; {script}")[0].truths["lead"]
    assert (truth.occupancy, truth.starts) == (occupancy, 1)


def test_the_monitor_ignores_a_field_that_the_event_does_not_use():
    monitor, _ = watching([lead()], "spawn lead; hydrate lead x")
    monitor.observe(Event("turn", "lead", item="x"))
    assert monitor.truths["lead"].occupancy == 2


def test_returning_twice_does_not_finish_a_second_input():
    agents = [lead(), child("a"), child("twin", role="a"), child("b", after=("a",))]
    monitor, _ = watching(agents, "spawn lead; spawn a; return a 0; return a 0; spawn b")
    assert monitor.truths["b"].unsound


def test_returning_before_a_child_is_a_leak():
    _, [breach] = watching([lead(), child("a")], "spawn lead; spawn a; return lead 0")
    assert breach.reason == "lead has ended with 1 of its children live"


@pytest.mark.parametrize("script", ["work a 1", "return lead 0"])
def test_a_refusal_is_judged_by_the_limits_concerned_alone(script):
    monitor, _ = watching([lead(window=1, floor=2), child("a")], "spawn lead; spawn a")
    [breach] = monitor.observe(*events(script), "conservation", for_room=True)
    assert breach.guarantee == "no-needless-refusal"


def test_an_agent_that_has_not_started_uses_nothing_of_its_floor():
    monitor = Monitor(Tree((lead(floor=1),)))
    found = monitor.observe(Event("work", "lead", 1), "conservation", for_room=False)
    assert [breach.guarantee for breach in found] == ["floors-honoured"]


def test_a_handle_of_no_size_costs_nothing():
    keeper = started(lead(window=0), items=[Item("x", 2, 0)])
    keeper.take_handle("lead", "x")
    assert keeper.balance("lead").charged_window == 0
