"""The three kinds of scene: one tree, every small tree, and a few agents of any tree."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import Any

from budgetproof.semantics.figures import SCALARS, Figures, ItemFigures
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Relation, Scene
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    BoolTerm,
    IntTerm,
    Value,
    all_of,
    any_of,
    implies,
    not_,
    total,
    when,
)
from budgetproof.vocabulary import FIGURES, Agent, Item, Tree

Pairs = Mapping[tuple[Node, Node], Bool]


def _role(agent: Agent) -> str:
    return agent.name if agent.role is None else agent.role


def one_tree(tree: Tree, world: World) -> Scene:
    """Exactly this tree, at its figures."""
    items = {item.name: ItemFigures.of(item) for item in tree.items}
    graded = {role for agent in tree.agents for role in agent.grades}
    nodes: dict[str, Node] = {}
    by_role: dict[tuple[str | None, str], list[Node]] = defaultdict(list)
    twins: dict[tuple[str | None, str], Group] = defaultdict(Group)
    for agent in tree.agents:
        role = _role(agent)
        node = nodes[agent.name] = Node(agent.name, Figures.of(agent, items, graded=role in graded))
        node.groups |= {"children": Group(), "below": Group()}
        node.parent, node.line = Ref([]), [(True, node)]
        if agent.parent is not None:
            parent = node.parent = nodes[agent.parent]
            node.line = [(True, node), *parent.line]
            parent.groups["children"].add(node)
            for _, ancestor in parent.line:
                ancestor.groups["below"].add(node)
        by_role[agent.parent, role].append(node)
        if agent.task is not None:
            node.groups["twins"] = twins[agent.parent, agent.task]
            node.groups["twins"].add(node)

    inputs: dict[object, Group] = {}
    for agent in tree.agents:
        itself = nodes[agent.name] if _role(agent) in agent.after else None
        key = (agent.parent, agent.after, itself)
        if key not in inputs:
            inputs[key] = Group()
            for role in dict.fromkeys(agent.after):
                for sibling in by_role[agent.parent, role]:
                    inputs[key].add(sibling, sibling is not itself)
        nodes[agent.name].groups["inputs"] = inputs[key]

    agents = {nodes[agent.name]: agent for agent in tree.agents}
    return Scene(
        world,
        list(nodes.values()),
        list(items.values()),
        stored=sum(item.tokens for item in tree.items),
        siblings=lambda x, y: x is not y and agents[x].parent == agents[y].parent,
        grades=lambda x, y: _role(agents[y]) in agents[x].grades,
    )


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
    unread += ["has_per_turn", "per_turn", *(x for x in SCALARS if x.endswith(("_price", "tier")))]
    if world.rule("breaker", "signature") is False:
        unread += ["has_task", "repeats", "retries"]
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
    scene = _link(world, nodes, shared, parent, above, siblings, others=False)
    scene.stored = total(item.tokens for item in shared)
    for x in nodes:
        facts.append(x.figures.graded == any_of(*(scene.grades(y, x) for y in nodes)))
        for y in nodes[1:]:
            facts.append(implies(scene.grades(x, y) | scene.grades(y, x), y.figures.has_parent))
    scene.facts &= all_of(*facts)
    return scene


def any_tree(world: World, names: Sequence[str]) -> Scene:
    """Some distinct agents of an arbitrary tree, related in any way, and two arbitrary items.

    If there are several, the first is the one that acts and the second its parent, if it has one.
    Everyone else appears only as a variable in each sum.
    """
    items = [replace(ItemFigures.any(name, world), known_as=None) for name in ("item1", "item2")]
    nodes = [Node(name, Figures.any(name, world, items)) for name in names]
    pairs = list(permutations(nodes, 2))
    above: dict[tuple[Node, Node], Bool] = {
        (x, y): BoolTerm(f"{x.name}.above.{y.name}") for x, y in pairs
    }
    parent = {(x, y): above[x, y] & BoolTerm(f"{y.name}.child_of.{x.name}") for x, y in pairs}
    siblings: Pairs = {(x, y): BoolTerm(f"{x.name}.sibling_of.{y.name}") for x, y in pairs}
    if len(nodes) > 1:
        actor, its_parent, *others = nodes
        parent |= {(x, actor): False for x in others}
        parent[its_parent, actor] = above[its_parent, actor] = actor.figures.has_parent
        actor.parent = Ref([(actor.figures.has_parent, its_parent)])
        for node in (actor, its_parent):
            node.line = [(True, node), *((above[x, node], x) for x in nodes if x is not node)]
    scene = _link(world, nodes, items, parent, above, siblings, others=True)
    scene.stored = when(world.traits["items"], IntTerm("stored"))
    scene.facts &= all_of(scene.stored >= 0, *_tree_facts(nodes, parent, above, siblings))
    for node in nodes:
        del node.name
    return scene


def _tree_facts(nodes: Sequence[Node], parent: Pairs, above: Pairs, siblings: Pairs) -> list[Bool]:
    """What holds of any distinct agents of any tree."""
    facts = []
    for x, y in permutations(nodes, 2):
        facts += [
            implies(above[x, y], y.figures.has_parent & not_(above[y, x])),
            implies(siblings[x, y], not_(above[x, y] | above[y, x])),
        ]
    for x, y, z in permutations(nodes, 3):
        facts += [
            implies(above[x, y] & above[y, z], above[x, z]),
            implies(above[x, z] & above[y, z], above[x, y] | above[y, x]),
            implies(parent[y, z] & above[x, z], above[x, y]),
        ]
    return facts


def _link(
    world: World,
    nodes: Sequence[Node],
    items: Sequence[ItemFigures],
    parent: Pairs,
    above: Pairs,
    siblings: Pairs,
    *,
    others: bool,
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
                same = BoolTerm(f"{x.name}.twin_of.{y.name}") if others else True
                return all_of(siblings[x, y], x.figures.has_task, y.figures.has_task, same)

    for x in nodes:
        for relation in RELATIONS:
            group = x.groups[relation] = Group(
                others=f"{x.name}.{relation}" if others else None,
                has_others=world.traits["inputs"] if relation == "inputs" else True,
            )
            for y in nodes:
                itself = relation == "twins" and x.figures.has_task
                group.add(y, itself if y is x else member(relation, x, y))
    return Scene(
        world,
        nodes,
        items,
        stored=0,
        siblings=lambda x, y: x is not y and siblings[x, y],
        grades=lambda x, y: world.traits["grading"] & BoolTerm(f"{x.label}.grades.{y.label}"),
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


def traits_of(agents: Sequence[Agent], items: Sequence[Item]) -> frozenset[str]:
    """The traits that a tree has."""
    present = {
        figure.about.trait: True
        for name, figure in FIGURES.items()
        if figure.about.trait and any(getattr(agent, name) != figure.default for agent in agents)
    } | {
        "items": bool(items),
        "handles": any(item.handle is not None for item in items),
        "over-returns": any(a.parent is not None and a.returns.most > a.slice for a in agents),
    }
    return frozenset(trait for trait, has in present.items() if has)
