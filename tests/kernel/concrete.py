"""Seeded trees, states and runs of the model itself, with numbers for every variable."""

import networkx as nx

from budgetproof.kernel.ceilings import SUMMED, Ceilings
from budgetproof.semantics.machine import TRANSITIONS, step
from budgetproof.semantics.state import State
from budgetproof.semantics.step import NO_AGENT, NO_ITEM, SymbolicEvent
from budgetproof.vocabulary import EVENT_KINDS, EVENTS, FIGURES, Agent, Item, Range, Tree


def shapes(size):
    """Each rooted tree of a size once, as the position of each agent's parent."""
    seen = set()
    for graph in nx.nonisomorphic_trees(size) if size > 1 else [nx.empty_graph(1)]:
        for root in graph:
            if (form := nx.to_nested_tuple(graph, root, canonical_form=True)) not in seen:
                seen.add(form)
                tree = nx.convert_node_labels_to_integers(nx.bfs_tree(graph, root))
                yield [next(tree.predecessors(node), None) for node in tree]


def random_tree(random, parents, traits, *, roomy=False):
    """Figures at random, for the traits. A `roomy` tree has few limits, and gets further."""
    names = [f"n{n}" for n in range(len(parents))]
    sizes = {name: random.randint(0, 3) for name in "xyz" if "items" in traits}
    handles = [None, 0, 2] if "handles" in traits else [None]

    def some(choices):
        return tuple(each for each in choices if random.random() < 0.6)

    forms = {
        "number": lambda: random.randint(0, 2),
        "limit": lambda: random.choice([None] * (8 if roomy else 1) + [random.randint(0, 25)] * 2),
        "range": lambda: Range(least := random.randint(0, not roomy), least + random.randint(0, 2)),
        "flag": lambda: random.random() < 0.7,
    }
    agents = []
    for name, parent in zip(names, parents, strict=True):
        figures = {
            key: forms[figure.form]()
            for key, figure in FIGURES.items()
            if figure.form in forms and figure.about.trait in (None, "", *traits)
        }
        if parent is None or not agents[parent].loops:
            figures["per_turn"] = None
        if parent is None:
            figures["per_restart"] = None
        if "over-returns" not in traits:
            figures["slice"] = figures["returns"].most
        agents.append(
            Agent(
                name=name,
                parent=None if parent is None else names[parent],
                task=random.choice([None, "t", "t", "u"]) if "delegation" in traits else None,
                reads=some(sizes),
                after=some(names) if "inputs" in traits else (),
                grades=some(names) if "grading" in traits else (),
                **figures,
            )
        )
    return Tree(tuple(agents), tuple(Item(x, n, random.choice(handles)) for x, n in sizes.items()))


def add_ceilings(scene):
    """Work them out agent by agent, apart from `Kinds`."""
    for node in reversed(scene.nodes):
        children = [child.figures.ceilings for child in node.groups["children"].members]
        below = {name: sum(getattr(each, name) for each in children) for name in SUMMED}
        node.figures.ceilings = Ceilings(node.figures, scene.world, scene.stored, below)
    for node in scene.nodes[1:]:
        most = node.figures.ceilings
        node.figures.ceilings = most.at(node.parent.figures.ceilings.place_of(most))


def take(state, kind, agent, *, item=NO_ITEM, subject=NO_AGENT, cost=None, **amounts):
    """An event with those of the fields that its kind has."""
    given = {"item": item, "subject": subject, **amounts}
    fields = {x: given[x] for x in EVENTS[kind]}
    return step(state, SymbolicEvent(kind, agent, cost=cost, **fields))


def random_run(random, scene, tries):
    """The steps of a run. Spawns are favoured, so that it gets to the bottom of its tree."""
    traits, state = scene.world.traits, State.initial(scene)
    kinds = [x for x in TRANSITIONS if all(traits[y] for y in EVENT_KINDS[x].traits)]
    weights = [{"spawn": 5, "grade": 8, "turn": 0.1, "cancel": 0.2}.get(x, 1) for x in kinds]
    for kind in random.choices(kinds, weights, k=tries):
        taken = take(
            state,
            kind,
            random.choice(scene.nodes),
            item=random.choice(scene.items or [NO_ITEM]),
            subject=random.choice(scene.nodes),
            tokens=random.randint(0, 2),
            unresolved=random.randint(0, 1),
        )
        if taken.possible:
            yield taken
            state = taken.after
