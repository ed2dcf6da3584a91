import pytest

from budgetproof import (
    ALL,
    ContextBudgetInvariantError,
    Item,
    LedgerEntry,
    SharedWorkingSetBudgetError,
)
from tests.reference.support import child, lead, play, refusal, started

DOC = Item("doc", 40, handle=2)
TWO = (lead(), child("a"), child("b"))


def test_a_refusal_names_the_hash_the_child_the_ancestor_and_the_excess():
    keeper = started(lead(pool=70), child("a"), child("b"), items=[DOC])
    keeper.hydrate("a", "doc")
    with pytest.raises(SharedWorkingSetBudgetError) as caught:
        keeper.hydrate("b", "doc")
    error = caught.value
    assert (error.item, error.agent, error.ancestor, error.excess) == ("doc", "b", "lead", 10)
    assert str(error) == (
        "b cannot hydrate doc (40 tokens): 80 would be charged against lead's pool of 70, "
        "10 too many (conservation)"
    )
    keeper.evict("a", "doc")
    keeper.hydrate("b", "doc")


def test_a_refusal_names_the_limit_that_is_passed_by_most():
    keeper = started(lead(pool=5), child("a", window=8, pool=7))
    refused = refusal(ContextBudgetInvariantError, keeper.work, "a", 10)
    assert refused == ("conservation", "lead", 10, 5)


def test_a_draw_leaves_a_siblings_floor_alone():
    keeper = started(lead(pool=100), child("a", floor=60), child("b"))
    refused = refusal(ContextBudgetInvariantError, keeper.work, "b", 41)
    assert refused == ("guard-draws", "lead", 101, 100)
    keeper.work("b", 40)
    keeper.work("a", 60)


@pytest.mark.parametrize(
    ("changes", "script", "debits"),
    [
        ({}, "hydrate a doc; hydrate b doc", [0, 40, 40]),
        ({"charge_each_window": False}, "hydrate a doc; hydrate b doc", [0, 40, 0]),
        ({"charge_on_materialize": False}, "hydrate a doc; hydrate b doc", [40, 0, 0]),
        ({}, "hydrate a doc; evict a doc", [0, 0, 0]),
        ({"record_eviction": False}, "hydrate a doc; evict a doc", [0, 40, 0]),
        ({"charge_each_window": False}, "hydrate a doc; evict a doc", [0, 40, 0]),
        ({}, "take-handle a doc; resolve a doc", [0, 42, 0]),
        ({"meter_handles": False}, "take-handle a doc; resolve a doc", [0, 0, 0]),
        (
            {"meter_handles": False},
            "take-handle a doc; resolve a doc; work a 5; evict a doc",
            [0] * 3,
        ),
    ],
)
def test_what_each_rule_debits(changes, script, debits):
    run, _ = play(TWO, f"spawn lead; spawn a; spawn b; {script}", ALL.but(**changes), [DOC])
    assert [run.snapshot(agent.name)["debits"] for agent in TWO] == debits


def test_an_item_stored_late_is_charged_for_storage_too():
    keeper = started(lead(), rules=ALL.but(charge_on_materialize=False))
    keeper.store(DOC)
    keeper.store(DOC)
    assert keeper.balance("lead").charged_window == 40


@pytest.mark.parametrize(
    ("mode", "before", "refused"),
    [
        ("off", "", False),
        ("completion", "", False),
        ("completion", "join lead", True),
        ("turn", "", True),
    ],
)
def test_when_a_turn_is_checked(mode, before, refused):
    rules = ALL.but(conservation=mode, check_synthesis=False)
    _, outcome = play([lead(window=5)], f"spawn lead; work lead 6; {before}; turn lead", rules)
    assert bool(outcome.refusal) is refused


def test_a_shortfall_is_made_up_by_later_draws():
    rules, agents = ALL.but(admit_by_floor=False), [lead(pool=10), child("a"), child("b", floor=8)]
    script = "spawn lead; spawn a; spawn b; work a 5; work b 8; return a 0; work b 3"
    partly = play(agents, script, rules)[0].snapshot("b")
    wholly = play(agents, f"{script}; work b 5", rules)[0].snapshot("b")
    assert (partly["shortfall"], partly["starved"]) == (5, True)
    assert (wholly["shortfall"], wholly["starved"]) == (0, False)


def test_asking_for_what_is_resident_has_no_effect():
    keeper = started(lead(), items=[DOC])
    for ask in (keeper.take_handle, keeper.resolve, keeper.hydrate) * 2:
        ask("lead", "doc")
    assert keeper.balance("lead").charged_window == 42


def test_an_entry_is_scoped_to_the_nearest_common_ancestor_of_its_readers():
    keeper = started(lead(), child("mid"), child("a", "mid"), child("b", "mid"), items=[DOC])
    assert keeper.entry("doc").scope is None
    keeper.hydrate("a", "doc")
    assert keeper.entry("doc").scope == "a"
    keeper.hydrate("b", "doc")
    assert keeper.entry("doc") == LedgerEntry(
        hash="doc", stored_once=40, materialized_n=2, evictable=True, scope="mid"
    )
    keeper.deliver("a", 0)
    keeper.join("b")
    keeper.declare(child("later", reads=("doc",)))
    assert keeper.entry("doc") == LedgerEntry(
        hash="doc", stored_once=40, materialized_n=1, evictable=False, scope="lead"
    )
