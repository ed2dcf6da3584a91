"""An agent that delegates to its own kind."""

import pytest

from budgetproof.designs import parse_design
from budgetproof.editing.keys import with_value


def delegating(delegation, figures=""):
    return parse_design(f"[agents.x]\n{figures}\n[agents.x.delegates]\n{delegation}", "d.toml")


def test_pools_follow_the_depth_split_exactly():
    design = delegating("fanout = 3\ndepth = 2", "pool = 180_000")
    # In floating point, 180,000 × 0.35 is just below 63,000. Then 39,000 keeps 7,507.
    assert [(k.agent.name, k.count, k.agent.pool, k.agent.floor) for k in design.kinds] == [
        ("x", 1, 180_000, 0),
        ("x/1", 3, 39_000, 8_000),
        ("x/2", 3, 10_497, 8_000),
    ]
    assert (design.size, design.frontier, design.kinds[0].agent.fuel) == (13, frozenset(), 3 * 13)
    assert design.tree().agents[-1].name == "x/2[3.3]"


def test_the_splits_parameters():
    design = delegating(
        "fanout = 1\ndepth = 3\nkeep = 0.29\ndecay = 0.5\nminimum = 6\nleaf-floor = 5",
        "pool = 100\nfloor = 70",
    )
    assert [(k.agent.pool, k.agent.floor) for k in design.kinds] == [
        (pool, 70) for pool in (100, 71, 61, 55)
    ]


def test_only_the_first_layer_has_spend_fuel_and_after():
    design = parse_design(
        """[agents]
        lead = {}
        a = {parent = "lead"}
        [agents.x]
        parent = "lead"
        spend = 5
        fuel = 6
        after = "a"
        task = "t"
        window = 7
        overhead = 4
        delegates = {fanout = 2, depth = 1}""",
        "d.toml",
    )
    first, below = (kind.agent for kind in design.kinds[2:])
    assert (first.spend, first.fuel, first.after, first.optional) == (5, 6, ("a",), False)
    assert (below.spend, below.fuel, below.after, below.optional) == (None, None, (), True)
    assert (below.task, below.window, below.pool, below.floor) == ("t", 7, None, 4)
    changed = with_value(design, "agents.x.overhead", 9)
    assert [kind.agent.floor for kind in changed.kinds[2:]] == [9, 9]


@pytest.mark.parametrize(
    ("fanout", "figures", "last", "size"),
    [
        (1, "", "x/64", 65),
        (3, "", "x/6", 1_093),
        (5_000, "", "x/1", 5_001),
        (3, "pool = 180_000", "x/4", 121),
        (3, "pool = 1\nfloor = 2", "x/1", 4),
    ],
)
def test_where_delegation_without_end_is_cut(fanout, figures, last, size):
    design = delegating(f"fanout = {fanout}", figures)
    assert design.frontier == {design.kinds[-1].agent.name} == {last}
    assert design.size == len(design.tree().agents) == size
