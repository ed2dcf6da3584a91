"""The scene of one known tree, in which every agent has a name, and the traits that it has."""

from collections import defaultdict
from collections.abc import Sequence

from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.scene import Group, Node, Ref, Scene
from budgetproof.semantics.world import World
from budgetproof.vocabulary import FIGURES, Agent, Item, Tree


def _role(agent: Agent) -> str:
    return agent.name if agent.role is None else agent.role


def one_tree(tree: Tree, world: World) -> Scene:
    """Exactly this tree, at its figures."""
    items = {item.name: ItemFigures.of(item) for item in tree.items}
    nodes: dict[str, Node] = {}
    by_role: dict[tuple[str | None, str], list[Node]] = defaultdict(list)
    twins: dict[tuple[str | None, str], Group] = defaultdict(Group)
    for agent, figures in zip(tree.agents, Figures.of_all(tree.agents, items), strict=True):
        role = _role(agent)
        node = nodes[agent.name] = Node(agent.name, figures)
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


def _needs_more_than_its_cap(agent: Agent) -> bool:
    summary = agent.max_summary is not None and agent.summary.most > agent.max_summary
    return summary or agent.output.most > agent.max_output


def traits_of(agents: Sequence[Agent], items: Sequence[Item]) -> frozenset[str]:
    """The traits that a tree has."""
    present = {
        figure.about.trait: True
        for name, figure in FIGURES.items()
        if figure.about.trait and any(getattr(agent, name) != figure.default for agent in agents)
    } | {
        "items": bool(items),
        "handles": any(item.handle is not None for item in items),
        "cut-offs": any(_needs_more_than_its_cap(agent) for agent in agents),
        "over-returns": any(a.parent is not None and a.returns.most > a.slice for a in agents),
    }
    return frozenset(trait for trait, has in present.items() if has)
