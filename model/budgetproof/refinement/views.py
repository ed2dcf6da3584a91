"""A `Run` whose figures and rules are the model's terms, and whose state is in the store."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType, SimpleNamespace
from typing import Any, NoReturn

from budgetproof.refinement.execution import current
from budgetproof.refinement.image import FIELDS, STRUCTURE, Place
from budgetproof.refinement.loading import Reference, UnstatedSymbol, unwritable
from budgetproof.refinement.values import OneOf, UnsupportedError, lift
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.scene import Scene
from budgetproof.terms import BoolTerm, IntTerm, Value
from budgetproof.vocabulary import FIGURES, MODES, NONE, Agent, Range, Tree, Unstated


class _Agent:
    """Whether a limit is absent is decided when it is read, since `is None` cannot be symbolic."""

    __setattr__ = unwritable

    def __init__(self, agent: Agent, figures: Figures) -> None:
        vars(self).update(name=agent.name, _agent=agent, _figures=figures)

    def __getattr__(self, name: str) -> Any:
        if name not in FIGURES:
            raise AttributeError(name)
        figure, terms = FIGURES[name], vars(self._figures)
        if figure.form in ("name", "names"):
            return getattr(self._agent, name)
        if figure.form == "range":
            return Range(lift(terms[f"{name}_least"]), lift(terms[f"{name}_most"]))
        if figure.form == "limit" and not lift(terms[f"has_{name}"]):
            return None
        if isinstance(figure.default, Unstated) and not lift(terms[f"states_{name}"]):
            return UnstatedSymbol(terms[name])
        return lift(terms[name])


class _Item:
    __setattr__ = unwritable

    def __init__(self, figures: ItemFigures) -> None:
        vars(self).update(name=figures.name, tokens=lift(figures.tokens), _figures=figures)

    def __getattr__(self, name: str) -> Any:
        if name != "handle":
            raise AttributeError(name)
        return lift(self._figures.handle) if lift(self._figures.has_handle) else None


class _Rules(SimpleNamespace):
    __setattr__ = unwritable


class _Entries:
    """A set or a dictionary of counts, with a place for each entry that it can have."""

    def __init__(self, places: Mapping[Any, Place]) -> None:
        self._places = places

    def __bool__(self) -> NoReturn:
        raise UnsupportedError("whether a set or a dictionary is empty")

    def __getitem__(self, key: Hashable) -> Any:
        return current().store[self._places[key]]

    def __setitem__(self, key: Hashable, value: Any) -> None:
        current().write(self._places[key], value)


class _Counts(_Entries):
    """A count that is absent is 0."""

    __iter__ = None

    def get(self, key: Hashable, default: int) -> Any:
        if default != 0:
            raise UnsupportedError("a count whose default is not 0")
        return self[key] if key in self._places else 0

    def __delitem__(self, key: Hashable) -> None:
        self[key] = 0

    def clear(self) -> None:
        for key in self._places:
            del self[key]


class _Set(_Entries):
    def __contains__(self, key: Hashable) -> bool:
        return key in self._places and bool(self[key])

    def __iter__(self) -> Iterator[Any]:
        return (key for key in self._places if key in self)

    def add(self, key: Hashable) -> None:
        self[key] = True

    def update(self, keys: Iterable[Hashable]) -> None:
        for key in keys:
            self.add(key)

    def discard(self, key: Hashable) -> None:
        self[key] = False

    def remove(self, key: Hashable) -> None:
        if key not in self:
            raise KeyError(key)
        self.discard(key)

    def clear(self) -> None:
        for key in self._places:
            self.discard(key)


def _rules(scene: Scene) -> Any:
    rule = scene.world.rule
    return _Rules(
        **{
            name.replace("-", "_"): lift(rule(name))
            if modes == (False, True)
            else OneOf({str(mode): rule(name, mode) for mode in modes})
            for name, modes in MODES.items()
        }
    )


def _symbolic(tree: Tree, scene: Scene) -> Any:
    agents = (_Agent(x, node.figures) for x, node in zip(tree.agents, scene.nodes, strict=True))
    return replace(tree, agents=tuple(agents), items=tuple(map(_Item, scene.items)))  # type: ignore[arg-type]


def _owners(run: Any) -> Iterator[tuple[str, str | None, Any]]:
    """Each object that holds state, after its side and its agent."""
    yield from (("books", None, run._machine), ("truth", None, run.monitor))
    yield from (("books", name, each) for name, each in run._machine.accounts.items())
    yield from (("truth", name, each) for name, each in run.monitor.truths.items())


def initial_values(
    reference: Reference, tree: Tree, scene: Scene, places: Iterable[Place]
) -> tuple[Any, ...]:
    """What is at each place in a new run."""
    run = reference.Run(_symbolic(tree, scene), _rules(scene))
    owners = {(side, agent): owner for side, agent, owner in _owners(run)}

    def read(place: Place) -> Any:
        value = getattr(owners[place.side, place.agent], place.field)
        if isinstance(value, set):
            return place.part in value
        if isinstance(value, dict):
            return value.get(place.part, 0)
        return getattr(value, place.part or "total") if isinstance(value, tuple) else value

    return tuple(map(read, places))


def run_in(reference: Reference, tree: Tree, scene: Scene, values: Mapping[Place, Value]) -> Any:
    """A run in the state that has these values. They go into the current execution's store."""
    execution = current()
    execution.merging = False  # Until the state is in the store.
    run, symbolic = reference.Run(tree, NONE), _symbolic(tree, scene)
    execution.merging = True
    run.rules = run._machine.rules = _rules(scene)
    agents = {agent.name: agent for agent in symbolic.agents}
    parts: dict[tuple[str, str | None, str], dict[Any, Place]] = {}
    for place, value in {**values, **_scratch(tree)}.items():
        execution.write(place, lift(value))
        parts.setdefault(place[:3], {})[place.part] = place
    for side, agent, owner in list(_owners(run)):
        if agent is None:
            owner.items = {item.name: item for item in symbolic.items}
            names = [x for x in vars(owner) if x not in ("rules", "items", "accounts", "truths")]
        else:
            owner.agent, names = agents[agent], FIELDS[side]
        views = {x: _view(getattr(owner, x), parts.get((side, agent, x), {})) for x in names}
        _seal(owner, views)
    _seal(run, {})
    return run


def _scratch(tree: Tree) -> dict[Place, Value]:
    values: dict[Place, Value] = {}
    for agent in tree.agents:
        values[Place("books", agent.name, "report")] = IntTerm(f"{agent.name}.report")
        for item in tree.items:
            place = Place("books", agent.name, "let_go", item.name)
            values[place] = BoolTerm(f"{agent.name}.let_go.{item.name}")
    return values


def _view(like: Any, places: Mapping[Any, Place]) -> property:
    """An attribute that reads and writes the store. Of `Notes` only the total is kept."""
    if isinstance(like, set | dict):
        entries = _Set(places) if isinstance(like, set) else _Counts(places)
        return property(lambda _: entries)

    def read(_: object) -> Any:
        values = [current().store[place] for place in places.values()]
        return type(like)(*values) if isinstance(like, tuple) else values[0]

    def write(_: object, value: Any) -> None:
        values = value if isinstance(like, tuple) else [value]
        for place, each in zip(places.values(), values, strict=False):
            current().write(place, each)

    return property(read, write)


def _seal(owner: Any, views: Mapping[str, property]) -> None:
    """Put views in the place of an object's fields, and let nothing else in it be changed."""
    for name in getattr(owner, "__dict__", STRUCTURE):
        if isinstance(value := getattr(owner, name, None), dict):
            setattr(owner, name, MappingProxyType(value))

    def write(self: object, name: str, value: Any) -> None:
        if name not in views or not views[name].fset:
            unwritable(self, name, value)
        views[name].__set__(self, value)

    members = {"__slots__": (), "__setattr__": write, **views}
    owner.__class__ = type(type(owner).__name__, (type(owner),), members)
