import pytest

from budgetproof import InputError, Item
from budgetproof.reference import Monitor
from budgetproof.vocabulary import Event, Tree
from tests.reference.support import child, events, lead


def watched(agents, script):
    """A monitor that has seen a script accepted, and the breaches of its last event."""
    monitor = Monitor(Tree(tuple(agents), (Item("doc", 40),)))
    return monitor, [monitor.observe(event, None) for event in events(script)][-1]


def figures(breaches):
    return [(each.guarantee, each.agent, each.tokens, each.limit) for each in breaches]


def test_each_limit_that_is_passed_is_one_breach():
    agents = [lead(pool=50, overhead=10), child("a", window=41, pool=42, synthesis=5)]
    _, found = watched(agents, "spawn lead; spawn a; hydrate a doc; join a")
    limits = [("a", 45, 41), ("a", 45, 42), ("lead", 55, 50)]
    assert figures(found) == [
        (guarantee, *limit) for guarantee in ("synthesis-fits", "no-overflow") for limit in limits
    ]


def test_a_log_need_not_be_a_possible_schedule():
    script = (
        "spawn lead; spawn lead; evict lead doc; hydrate lead doc; hydrate lead doc; settle a 8"
    )
    _, found = watched([lead(window=39, spend=7, fuel=0), child("a")], script)
    assert figures(found) == [("no-overflow", "lead", 40, 39), ("spend-bounded", "lead", 8, 7)]


@pytest.mark.parametrize(
    ("refused", "for_room", "slice_", "needless"),
    [
        ("admit-by-floor", None, 10, True),
        ("admit-by-floor", None, 11, False),
        ("breaker", None, 10, False),
        ("their-own-rule", True, 10, True),
    ],
)
def test_a_spawn_is_refused_needlessly_if_due_fits(refused, for_room, slice_, needless):
    agents = [lead(window=100, floor=70, synthesis=20), child("a", slice=slice_)]
    monitor, _ = watched(agents, "spawn lead")
    found = monitor.observe(Event("spawn", "a"), refused, for_room=for_room)
    assert [each.guarantee for each in found] == ["no-needless-refusal"] * needless


def test_a_chain_deeper_than_the_recursion_limit():
    chain = [lead(pool=1_999, overhead=1)]
    for number in range(1_999):
        chain.append(child(f"n{number}", chain[-1].name, overhead=1))
    monitor = Monitor(Tree(tuple(chain))).copy()
    assert monitor.observe(Event("spawn", chain[-1].name), None) == []
    found = monitor.observe(Event("work", chain[-1].name, 1_999), None)
    assert figures(found) == [("no-overflow", "lead", 2_000, 1_999)]


@pytest.mark.parametrize(
    ("agents", "message"),
    [([lead(), lead()], "two agents"), ([child("a"), lead()], "must come before it")],
)
def test_a_malformed_tree_is_named(agents, message):
    with pytest.raises(InputError, match=message):
        Monitor(Tree(tuple(agents)))
