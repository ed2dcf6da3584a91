"""Two revisions, whose formulas are read into one graph and compared on what they share.

What only one of them has is held at the value that switches it off: a figure at its default, a rule
at off, and a state variable at its first value, if it is proved that no event then changes it.
Other state, such as a new counter, stays a variable of which the proved lemmas say what they can.
An event's new field is 0, and no tree has a new trait.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeVar

from budgetproof.review.protocol import REST_OF_LINE, VERSION, Setting, Shape, Transition, Values
from budgetproof.review.revision import NotComparedError, Revision
from budgetproof.solver import Solver, UndecidedError
from budgetproof.terms import (
    Bool,
    BoolTerm,
    IntTerm,
    Term,
    Value,
    all_of,
    any_of,
    implies,
    not_,
    subterms,
    variables,
)
from budgetproof.terms.rewriting import Substitution
from budgetproof.terms.smtlib import Formula, to_formula

Record = TypeVar("Record")
Name = tuple[str, str]

OLD, NEW = 0, 1
_OPERATORS = ("and", "or", "not", "=", "<=", "+", "-", "*", "div", "ite")
_PARTS = {
    "figure": re.compile(r"(?:[a-z]|u\d+|root|each)\.(\w+)"),
    "state variable": re.compile(r"(?:\w+\.)?(?:s\d+|each\.state)\.(\w+)"),
    "rule": re.compile(r"rule\.([\w-]+)"),
    "check": re.compile(r"fails\.([\w-]+)\.\d"),
    "trait": re.compile(r"trait\.([\w-]+)"),
}
"""How a variable's name says which figure, rule and so on it stands for."""


class Both(NamedTuple, Generic[Record]):
    old: Record
    new: Record


def part_of(variable: str) -> Name:
    """Such as ("figure", "window") for `a.window`."""
    found = ((part, pattern.fullmatch(variable)) for part, pattern in _PARTS.items())
    return next(((part, match[1]) for part, match in found if match), ("", variable))


def key_of(figure: str) -> str:
    """The key of a design file that a figure comes from: `window` for `has_window`."""
    return re.sub(r"^(has|states)_|_(least|most)$", "", figure)


class Graph:
    """Terms of both revisions. Those that are written alike are one object."""

    def __init__(self, solver: Solver) -> None:
        self.fixed: dict[Name, Value] = {}
        """The value that stands for each variable of a figure, a rule or a part of the state."""
        self.sums: dict[str, IntTerm] = {}
        """The variables that stand for sums over unnamed agents."""
        self._solver, self._fold = solver, Substitution({})
        self._variables: dict[tuple[str, str], Term] = {}
        self._measures: list[Value] = []
        self._numbers: dict[int, int] = {}

    def decode(self, reply: Any) -> Any:
        terms: list[Value] = []
        for node in reply["nodes"]:
            terms.append(self._node(node, terms))
            self._fold(terms[-1])  # In order, so that no recursion is deep.

        def rebuilt(value: Any) -> Any:
            if isinstance(value, list):
                return [rebuilt(each) for each in value]
            if not isinstance(value, dict):
                return value
            if value.keys() == {"$"}:
                return self._fold(terms[value["$"]])
            return {key: rebuilt(each) for key, each in value.items()}

        return rebuilt(reply["value"])

    def _node(self, node: Any, terms: list[Any]) -> Any:
        match node:
            case int():
                return node
            case ["Int" | "Bool" as sort, str(name)] if re.fullmatch(r"[A-Za-z][\w.-]*", name):
                new = BoolTerm(name) if sort == "Bool" else IntTerm(name)
                return self.fixed.get(part_of(name), self._variables.setdefault((sort, name), new))
            case ["sum", str(group), int(position)]:
                if same(measure := self._fold(terms[position]), 0):
                    return 0
                name = f"{group}.measure{self._number(measure)}"
                return self.sums.setdefault(name, self._node(["Int", name], terms))
            case [str(op), *positions] if op in _OPERATORS:
                args = tuple(terms[position] for position in positions)
                if op == "and" and REST_OF_LINE in _operators(args[-1:]):  # However it is nested.
                    named = self._fold(BoolTerm(op, args[:-1]) if args[2:] else args[0])
                    return named if isinstance(named, bool) else Term(op, (named, args[-1]))
                return Term(op, args)
        raise NotComparedError(f"a revision has a term that this one cannot read: {node}")

    def _number(self, measure: Any) -> int:
        """Two measures share a number only if they are proved equal of every agent."""
        if id(measure) not in self._numbers:
            read = variables([measure])
            alike = (
                self._numbers[id(other)]
                for other in self._measures
                if variables([other]) == read and proves(self._solver, other == measure)
            )
            self._numbers[id(measure)] = next(alike, len(self._measures))
            self._measures.append(measure)
        return self._numbers[id(measure)]


class Pair:
    """The two revisions of a comparison, and what it may use."""

    def __init__(self, old: Revision, new: Revision, solver: Solver, deadline: float) -> None:
        self.revisions, self.solver, self.graph = Both(old, new), solver, Graph(solver)
        self._deadline = deadline
        self._replies: dict[tuple[int, str], Any] = {}
        self._decoded: dict[int, Any] = {}
        self._assumed: dict[tuple[int, int], Formula] = {}
        for revision, version in zip(self.revisions, self.ask("version"), strict=True):
            if version != VERSION:
                cause = f"its exporter speaks version {version}, not {VERSION}"
                raise NotComparedError(f"{revision.name}: {cause}")
        self.shapes: Both[Shape] = self.ask("shape")
        _check_sorts(*self.shapes)
        self.only = self._differences()
        """What each has and the other lacks, such as ("figure", "slots")."""
        self.base = NEW if self.only.new else OLD
        """Whose lemmas are used, and whose runs are searched."""
        self._new_traits = [f"trait.{name}" for part, name in self.only.new if part == "trait"]
        self._switch_off()

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - monotonic(), 0)

    def ask(self, ask: str, **arguments: object) -> Both[Any]:
        """The old answer and the new one. Both work at once."""
        return Both(*map(self._decode, self._fetch((OLD, NEW), ask, arguments)))

    def ask_one(self, side: int, ask: str, **arguments: object) -> Any:
        return self._decode(*self._fetch((side,), ask, arguments))

    def events(self, spare: int) -> Both[dict[str, Transition]]:
        return self.ask("events", spare=spare)

    def shared(self, part: str, names: Iterable[str]) -> list[str]:
        return [x for x in names if (part, x) not in self.only.old + self.only.new]

    def new_fields(self, kind: str) -> list[str]:
        """The numbers that an old event has gained."""
        old, new = (shape["event"][kind] for shape in self.shapes)
        return [name for name in new if name not in old and name not in ("item", "subject")]

    def aligned(
        self, kind: str, outcomes: Iterable[Transition], label: str = ""
    ) -> list[Transition]:
        """Two outcomes with the same state variables: the shared ones, and those that are fixed.

        The variables of the event's fields start with `label`.
        """
        unused = all_of(*(IntTerm(label + name) == 0 for name in self.new_fields(kind)))
        outcomes = [{**each, "possible": each["possible"] & unused} for each in outcomes]
        one, other = (each["after"] for each in outcomes)
        fixed = {x: self.graph.fixed.get(part_of(x)) for x in one.keys() ^ other.keys()}
        names = [x for x in one | other if fixed.get(x, 0) is not None]

        def cut(state: Values) -> Values:
            return {name: state.get(name, fixed.get(name)) for name in names}  # type: ignore[misc]

        return [{**x, "attempt": cut(x["attempt"]), "after": cut(x["after"])} for x in outcomes]

    def facts(self, spare: int) -> Bool:
        """What either revision assumes of the named agents, and that a line has no others."""
        settings: Both[Setting] = self.ask("setting", spare=spare)
        old, new = (each["facts"] for each in settings)
        either = all_of(old if old is new else old | new, BoolTerm(REST_OF_LINE))
        if not self._new_traits:
            return either
        lacking = (not_(BoolTerm(trait)) for trait in self._new_traits)
        return all_of(either, *lacking, implies(self.with_new_traits(new), new))

    def with_new_traits(self, term: Bool) -> Bool:
        """What a term of the new revision says of all its trees."""
        found: Bool = Substitution(dict.fromkeys(self._new_traits, True))(term)
        return found if self._new_traits else term

    def any_tree(self, spare: int, *, reached: bool = False) -> AbstractContextManager[None]:
        """Assume the facts and, for a state that is `reached`, the base revision's lemmas.

        The other revision's lemmas may give the same variables another meaning.
        """
        lemmas = self.ask_one(self.base, "lemmas", spare=spare) if reached else True
        if (key := (spare, id(lemmas))) not in self._assumed:
            self._assumed[key] = to_formula(self.facts(spare) & lemmas)
        return self.solver.assuming(self._assumed[key])

    def _fetch(self, sides: tuple[int, ...], ask: str, arguments: Mapping[str, Any]) -> list[Any]:
        """Each revision is asked each question once."""
        key = json.dumps([ask, arguments], sort_keys=True)
        todo = [side for side in sides if (side, key) not in self._replies]
        for side in todo:
            self.revisions[side].send(ask, **arguments)
        for side in todo:
            try:
                self._replies[side, key] = self.revisions[side].receive()
            except NotComparedError as error:
                self._replies[side, key] = error
        for reply in (replies := [self._replies[side, key] for side in sides]):
            if isinstance(reply, NotComparedError):
                raise reply
        return replies

    def _decode(self, reply: Any) -> Any:
        if id(reply) not in self._decoded:
            self._decoded[id(reply)] = self.graph.decode(reply)
        return self._decoded[id(reply)]

    def _differences(self) -> Both[list[Name]]:
        """A figure is new if no old event reads its key, even if the old revision declares it.
        A further figure for an old key is not new: designs that were written before may set it."""
        replies = self._fetch((OLD, NEW), "events", {"spare": 1})
        settings = self._fetch((OLD, NEW), "setting", {"spare": 1})
        has, reads = [], []
        for shape, reply, setting in zip(self.shapes, replies, settings, strict=True):
            reads.append(_parts_in(reply))
            parts: Any = {**shape, "event": reply["value"], "fault": ()}
            traits = sorted(name for name in reads[-1] | _parts_in(setting) if name[0] == "trait")
            has.append([(part, name) for part in parts for name in parts[part]] + traits)
        keys = [{key_of(name) for part, name in each if part == "figure"} for each in reads]

        def only(side: int, other: int) -> Iterator[Name]:
            for part, name in has[side]:
                if part == "figure" and key_of(name) in keys[other]:
                    continue
                newly_read = part == "figure" and side == NEW and key_of(name) in keys[NEW]
                if newly_read or (part, name) not in has[other]:
                    yield part, name

        return Both(list(only(OLD, NEW)), list(only(NEW, OLD)))

    def _switch_off(self) -> None:
        values: dict[Name, Value] = {}
        for side, only in enumerate(self.only):
            for part, name in only:
                if part == "figure":
                    prefix = self.ask_one(side, "prefix", agents=1, length=0)
                    values[part, name] = prefix["figures"][f"root.{name}"]
                elif part in ("rule", "check"):
                    values |= {("rule", name): 0, ("check", name): False}
        self._fix(values)
        with self.any_tree(1):
            if values and proves(self.solver, False):
                raise NotComparedError("no tree does without what only one revision has")
        first = self.ask("setting", spare=1)[self.base]["initial"]
        state = {
            (part, name): first[f"s0.{name}"]
            for part, name in self.only[self.base]
            if part == "state variable" and isinstance(first.get(f"s0.{name}"), int)
        }
        kept = dict(state)
        while kept and (moved := self._moved(values, kept)):
            kept = {name: value for name, value in kept.items() if name not in moved}
        self._fix(values | kept)

    def _moved(self, values: dict[Name, Value], kept: dict[Name, Value]) -> set[Name]:
        """The variables in `kept` that an event may change, if all have those values.
        If there are none, then by induction all have them in every state that is reached."""
        self._fix(values | kept)

        def changes(spare: int) -> dict[Name, Bool]:
            found: dict[Name, Bool] = dict.fromkeys(kept, False)
            for outcome in self.events(spare)[self.base].values():
                for variable, value in outcome["after"].items():
                    if (name := part_of(variable)) in kept:
                        found[name] |= outcome["possible"] & differ({"": value}, {"": kept[name]})
            return found

        moved: set[Name] = set()
        for enough in (False, True):  # Try few agents first, which shows most changes.
            spare = max(map(spare_agents, changes(1).values())) if enough else 1
            with self.any_tree(spare):
                moved = {x for x, y in changes(spare).items() if not proves(self.solver, not_(y))}
            if moved:
                break
        return moved

    def _fix(self, values: dict[Name, Value]) -> None:
        self.graph.fixed, self._decoded, self._assumed = values, {}, {}


def _parts_in(reply: Any) -> set[Name]:
    leaves = (x for x in reply["nodes"] if isinstance(x, list) and x[0] in ("Int", "Bool"))
    return {part_of(name) for _, name in leaves}


def _check_sorts(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for part in ("state variable", "figure", "rule"):
        for name, before in old[part].items():
            if (after := new[part].get(name, before)) != before:
                raise NotComparedError(f"the {part} {name} was {before}, and is {after}")


def proves(solver: Solver, goal: Bool) -> bool:
    """Whether it is shown to follow. If the solver gives no answer, it is not."""
    with suppress(UndecidedError):
        return solver.prove("diff", goal)
    return False


def same(one: object, other: object) -> bool:
    """Whether two decoded values are written alike."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return one is other if isinstance(one, Term) or isinstance(other, Term) else one == other


def differ(one: Values, other: Values) -> Bool:
    """That some variable which both have has two values."""
    return any_of(*(not_(one[name] == other[name]) for name in one if name in other))  # type: ignore[operator]


def spare_agents(*terms: Value) -> int:
    """How many agents to name besides the one that acts and its parent.

    A statement about a line is false if it fails at one ancestor. With an agent to spare for each
    statement, and one for a subject, the named agents can show whatever a line of any length can.
    """
    subjects = 1 if "subject" in variables(terms) else 0
    return max(len(_lines(terms)) + subjects, 1)


class SharedLinesHidden(Substitution):
    """Reads each statement about a line that two outcomes share as any truth value.

    What is then proved also holds of the statements, and needs no agents to spare for them.
    """

    def __init__(self, *outcomes: Transition) -> None:
        super().__init__({})
        one, other = (_lines([x["possible"], *x["refused_by"].values()]) for x in outcomes)
        self._hidden = {key: BoolTerm(f"line{n}") for n, key in enumerate(one) if key in other}

    def __call__(self, term: Value) -> Any:
        return self._hidden[id(term)] if id(term) in self._hidden else super().__call__(term)


def _lines(terms: Iterable[Value]) -> dict[int, Term]:
    parts = subterms(terms)
    return {id(x): x for x in parts if x.op == "and" and REST_OF_LINE in _operators(x.args)}


def _operators(values: Iterable[object]) -> Iterator[str]:
    return (each.op for each in values if isinstance(each, Term))
