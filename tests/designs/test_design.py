"""Defaults, the expanded tree, and changing one key."""

import pickle
import tomllib

import pytest

from budgetproof.designs import parse_design
from budgetproof.editing.keys import all_keys, item_key, keys_of, with_value
from budgetproof.vocabulary import ALL, InputError, Item, Range

TEXT = """
[agents.worker]
parent = "planner"
count = {workers}
overhead = {overhead}
work = [20, {work}]
returns = [1, {returns}]
reads = ["brief", "empty", "brief"]

[agents.lead]
window = {window}

[agents.planner]
parent = "lead"
count = {planners}
may_cancel = true

[agents.judge]
parent = "lead"
floor = 7
after = ["planner"]
grades = ["planner"]

[agents.solver]
parent = "planner"
pool = {pool}
delegates = {{fanout = 2, leaf_floor = 10}}

[items]
brief.tokens = {brief}
empty.tokens = 0
unread.tokens = 9
"""
FIGURES = {
    "workers": ("agents.worker.count", 3),
    "planners": ("agents.planner.count", 2),
    "overhead": ("agents.worker.overhead", 100),
    "work": ("agents.worker.work", 50),
    "returns": ("agents.worker.returns", 8),
    "window": ("agents.lead.window", 900),
    "pool": ("agents.solver.pool", 5_000),
    "brief": ("items.brief.tokens", 3),
}


def design_with(**changes):
    figures = {name: value for name, (_, value) in FIGURES.items()}
    return parse_design(TEXT.format(**figures | changes), "d.toml")


def by_name(design):
    return {kind.agent.name: kind.agent for kind in design.kinds}


def test_defaults():
    design = design_with()
    agents = by_name(design)
    assert (agents["worker"].floor, agents["worker"].slice, agents["judge"].floor) == (123, 8, 7)
    assert (agents["lead"].fuel, agents["planner"].fuel) == (3 * (1 + 2 + 6 + 2 + 1 + 4), None)
    assert agents["worker"].reads == ("brief",)
    assert design.items == (Item("brief", 3),)
    assert [name for name, agent in agents.items() if not agent.may_cancel] == ["lead", "judge"]


def test_the_tree_is_depth_first_with_one_index_for_each_counted_level():
    design = parse_design(
        """[agents]
        lead = {}
        planner = {parent = "lead", count = 2}
        judge = {parent = "lead"}
        aide = {parent = "planner"}
        worker = {parent = "aide", count = 2}""",
        "d.toml",
    )
    assert design.size == 10
    assert [(agent.name, agent.parent, agent.role) for agent in design.tree().agents] == [
        ("lead", None, "lead"),
        ("planner[1]", "lead", "planner"),
        ("aide[1]", "planner[1]", "aide"),
        ("worker[1.1]", "aide[1]", "worker"),
        ("worker[1.2]", "aide[1]", "worker"),
        ("planner[2]", "lead", "planner"),
        ("aide[2]", "planner[2]", "aide"),
        ("worker[2.1]", "aide[2]", "worker"),
        ("worker[2.2]", "aide[2]", "worker"),
        ("judge", "lead", "judge"),
    ]


def test_generated_names_give_way_to_the_users_own():
    design = parse_design(
        """[agents]
        r = {delegates = {fanout = 1, depth = 1}, pool = 5}
        a = {parent = "r", count = 2}
        "a[1]" = {parent = "r"}
        "a[1]'" = {parent = "r"}
        "r/1" = {parent = "r"}""",
        "d.toml",
    )
    names = [agent.name for agent in design.tree().agents]
    assert names == ["r", "r/1'", "a[1]''", "a[2]", "a[1]", "a[1]'", "r/1"]
    assert keys_of(design, "r/1'") == keys_of(design, "r") != keys_of(design, "r/1")


def test_keys():
    design = design_with()
    always = {"overhead": 0, "work": 0, "returns": 0, "synthesis": 0, "calls": 0, "call_cost": 0}
    for name, written in (("lead", {"window": 900}), ("judge", {"count": 1, "floor": 7})):
        expected = {f"agents.{name}.{key}": value for key, value in (always | written).items()}
        assert keys_of(design, name) == expected
    assert dict(FIGURES.values()).items() <= all_keys(design).items()


@pytest.mark.parametrize("name", ["<script>", "[red]", "a|b", "a.b", "a b", 'a"\\', "\x7f\n", "é"])
def test_a_key_quotes_a_name_as_toml_does(name):
    written = '"' + "".join(f"\\u{ord(letter):04x}" for letter in name) + '"'
    design = parse_design(
        f"[agents.{written}]\nreads = [{written}]\n[items.{written}]\ntokens = 1", "d.toml"
    )
    changed = with_value(design, item_key(name), 5)
    changed = with_value(changed, next(iter(keys_of(design, name))), 2)
    tables = tomllib.loads(
        "\n".join(f"{key} = {value}" for key, value in all_keys(changed).items())
    )
    assert (tables["items"][name]["tokens"], tables["agents"][name]["overhead"]) == (5, 2)
    assert [(agent.name, agent.floor) for agent in changed.tree().agents] == [(name, 7)]


@pytest.mark.parametrize("value", [21, 40, 700])
@pytest.mark.parametrize("figure", FIGURES)
def test_changing_a_key_is_editing_the_file(figure, value):
    design = design_with()
    changed, edited = with_value(design, FIGURES[figure][0], value), design_with(**{figure: value})
    for view in ("kinds", "items", "frontier", "size"):
        assert getattr(changed, view) == getattr(edited, view)
    assert all_keys(changed) == all_keys(edited)
    assert design.kinds == design_with().kinds


def test_the_least_of_a_range_falls_with_its_most():
    worker = by_name(with_value(design_with(), "agents.worker.work", 5))["worker"]
    assert (worker.work, worker.floor) == (Range(5, 5), 108)


def test_a_count_of_0_removes_the_subtree_and_every_mention_of_it():
    design = design_with()
    without = with_value(design, "agents.planner.count", 0)
    lead, judge = without.tree().agents
    assert (lead.fuel, judge.after, judge.grades) == (6, (), ())
    assert (without.size, without.items, without.frontier) == (2, (), frozenset())
    assert with_value(without, "agents.planner.count", 2).kinds == design.kinds


def test_an_item_of_no_size_is_dropped():
    design = with_value(design_with(), "items.brief.tokens", 0)
    assert (design.items, by_name(design)["worker"].reads) == ((), ())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("agents.worker.cuont", 1, "did you mean 'agents.worker.count'"),
        ("agents.worker.window", 1, "not a tunable key"),
        ("agents.lead.count", 2, "not a tunable key"),
        ("agents.worker.count", -1, "cannot be negative"),
        ("agents.worker.count", 10**9, "more agents than the limit"),
    ],
)
def test_a_change_that_is_refused(key, value, message):
    with pytest.raises(InputError, match=message):
        with_value(design_with(), key, value).tree()


def test_other_rules_and_other_processes_get_the_same_kinds():
    design = design_with()
    copy = pickle.loads(pickle.dumps(design.with_rules(ALL)))
    assert (copy.rules, copy.kinds) == (ALL, design.kinds)
