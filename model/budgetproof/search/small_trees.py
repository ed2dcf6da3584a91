"""One scene for every small tree, in which to look for a schedule. No proof rests on it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

from budgetproof.semantics.figures import SCALARS, Figures, ItemFigures
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Relation, Scene
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Value,
    all_of,
    any_of,
    implies,
    not_,
    total,
    when,
)
from budgetproof.vocabulary import Agent, Item, Tree

Pairs = Mapping[tuple[Node, Node], Bool]


def small_trees(world: World, *, agents: int, levels: int, items: int) -> Scene:
    """Every tree of up to so many agents, levels and items, with every choice of figures.

    Each agent's parent comes before it. An agent other than the first that has no parent is absent.
    """
    shared = [ItemFigures.any(f"item{n + 1}", world) for n in range(items)]
    nodes: list[Node] = []
    parent: dict[tuple[Node, Node], Bool] = defaultdict(bool)
    above: dict[tuple[Node, Node], Bool] = defaultdict(bool)
    facts: list[Bool] = []
    unread = ["other_reads", "other_handles", "priority", "states_repeats", "states_retries"]
    unread += ["has_per_turn", "per_turn", *(x for x in SCALARS if x.startswith("loop_"))]
    unread += [*(x for x in SCALARS if x.endswith(("_price", "tier", "restart", "cheapest_call")))]
    unread += ["call_fee", "least_room"]
    if world.rule("breaker", "signature") is False:
        unread += ["has_task", "repeats", "retries"]
    if world.rule("reserve-children") is False:
        unread += ["child_results", "child_room"]
    if world.rule("reserve-calls") is False:
        unread += ["spend_floor", "child_spend"]
    known: dict[str, Value] = {name: SCALARS[name] for name in unread}
    for name in ["root", *(chr(ord("a") + n) for n in range(agents - 1))]:
        links = [BoolTerm(f"{name}.child_of.{node.name}") for node in nodes]
        node = Node(name, Figures.any(name, world, shared, has_parent=any_of(*links), **known))
        facts += [not_(one & other) for one, other in combinations(links, 2)]
        if len(nodes) > 1:
            facts.append(implies(node.figures.has_parent, nodes[-1].figures.has_parent))
        parent |= {(x, node): link for x, link in zip(nodes, links, strict=True)}
        for x in nodes:
            above[x, node] = any_of(*(parent[y, node] & (x is y or above[x, y]) for y in nodes))
        facts.append(total(when(above[x, node]) for x in nodes) < levels)
        node.parent = Ref([(parent[x, node], x) for x in nodes])
        node.line = [(True, node), *((above[x, node], x) for x in nodes)]
        nodes.append(node)
    siblings = {
        (x, y): any_of(*(parent[z, x] & parent[z, y] for z in nodes))
        for x, y in permutations(nodes, 2)
    }
    scene = _link(world, nodes, shared, parent, above, siblings)
    scene.stored = total(item.tokens for item in shared)
    for x in nodes:
        facts.append(x.figures.graded == any_of(*(scene.grades(y, x) for y in nodes)))
        for y in nodes[1:]:
            facts.append(implies(scene.grades(x, y) | scene.grades(y, x), y.figures.has_parent))
    scene.facts &= all_of(*facts)
    return scene


def _link(
    world: World,
    nodes: Sequence[Node],
    items: Sequence[ItemFigures],
    parent: Pairs,
    above: Pairs,
    siblings: Pairs,
) -> Scene:
    """A scene in which any sibling may be an input or a twin, and anyone may grade anyone."""

    def member(relation: Relation, x: Node, y: Node) -> Bool:
        match relation:
            case "children":
                return parent[x, y]
            case "below":
                return above[x, y]
            case "inputs":
                chosen = world.traits["inputs"] & BoolTerm(f"{x.name}.after.{y.name}")
                return siblings[x, y] & chosen
            case "twins":
                return all_of(siblings[x, y], x.figures.has_task, y.figures.has_task)

    for x in nodes:
        for relation in RELATIONS:
            group = x.groups[relation] = Group()
            for y in nodes:
                itself = relation == "twins" and x.figures.has_task
                group.add(y, itself if y is x else member(relation, x, y))
    return Scene(
        world,
        nodes,
        items,
        stored=0,
        siblings=lambda x, y: x is not y and siblings[x, y],
        grades=lambda x, y: world.traits["grading"] & BoolTerm(f"{x.name}.grades.{y.name}"),
        facts=all_of(
            world.facts,
            *(node.figures.well_formed(world) for node in nodes),
            *((item.tokens >= 0) & (item.handle >= 0) for item in items),
        ),
    )


def tree_in(scene: Scene, value: Callable[[Value], Any]) -> Tree:
    """The one of the small trees that some values for their variables stand for."""
    nodes = [scene.nodes[0], *(node for node in scene.nodes if value(node.figures.has_parent))]
    agents = []
    for node in nodes:
        agents.append(
            Agent(
                name=node.name,
                parent=next((x.name for test, x in node.parent.options if value(test)), None),
                after=tuple(x.name for x in nodes if value(node.has("inputs", x))),
                grades=tuple(x.name for x in nodes if value(scene.grades(node, x))),
                reads=tuple(item.name for item, read in node.figures.reads.items() if value(read)),
                task="task" if value(node.figures.has_task) else None,
                **node.figures.amounts(value),
            )
        )
    items = [
        Item(item.name, value(item.tokens), value(item.handle) if value(item.has_handle) else None)
        for item in scene.items
        if value(item.tokens) or any(item.name in agent.reads for agent in agents)
    ]
    return Tree(tuple(agents), tuple(items))
