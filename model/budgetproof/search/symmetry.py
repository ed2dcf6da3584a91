"""One state to stand for all those that have the same future.

Two things make no difference to what can happen next, or to the goal:

- Which copy is which. No variable names an agent, and copies have the same figures and relations,
  so swapping two sibling copies with their subtrees turns runs into runs. Copies are sorted.
- A variable that nothing will read before it is written, such as the `work` of an agent that has
  ended. It is put back to its first value. Which those are in each phase is worked out from the
  system's terms, as a compiler finds dead variables.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from budgetproof.search.formulas import outcomes
from budgetproof.search.system import System, owner
from budgetproof.solver import checkpoint
from budgetproof.terms import Term, any_of, ite, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Phase

Values = tuple[Any, ...]
"""A state: the value of each variable that a system keeps, in their order."""


class Symmetry:
    def __init__(self, system: System) -> None:
        self._system = system
        self._position = {name: n for n, name in enumerate(system.initial)}
        self._own: dict[int | None, list[str]] = defaultdict(list)
        for name in system.initial:
            self._own[owner(name)].append(name)
        self._dead = list(self._dead_by_phase(system))
        self._copies = list(self._blocks(system)) if system.anonymous else []

    def __call__(self, values: list[Any]) -> Values:
        """The state that stands for this one. The list is used up."""
        for phase, dead in self._dead:
            for position, first in dead[values[phase]]:
                values[position] = first
        for blocks in self._copies:
            for block, part in zip(blocks, sorted([values[x] for x in blocks]), strict=True):
                values[block] = part
        return tuple(values)

    @cached_property
    def alive(self) -> Substitution:
        """Makes a term read a dead variable as its first value, as it is in a canonical state."""
        terms: list[Any] = [self._system.model.terms[name] for name in self._position]
        read = dict(zip(self._position, terms, strict=True))
        for phase, dead in self._dead:
            possible = self._system.model.values.get(terms[phase].op, Phase)
            for position, first in {x for each in possible for x in dead[each]}:
                gone = (terms[phase] == x for x in possible if (position, first) in dead[x])
                read[terms[position].op] = ite(any_of(*gone), first, terms[position])
        return Substitution(read)

    def _dead_by_phase(self, system: System) -> Iterator[tuple[int, list[list[tuple[int, Any]]]]]:
        """For each agent, where its phase is, and what to put back in each phase."""
        found: dict[int, Mapping[int, set[str]]] = {}
        for agent, shape in enumerate(system.model.shapes):
            if (phase := f"s{agent}.phase") in self._position:
                if shape not in found or not system.anonymous:
                    found[shape] = _read_later(system, phase, set(self._own[agent]))
                yield (
                    self._position[phase],
                    [
                        [
                            (self._position[name], system.initial[name])
                            for name in self._own[agent]
                            if name.partition(".")[2] not in found[shape][each]
                        ]
                        for each in Phase
                    ],
                )

    def _blocks(self, system: System) -> Iterator[Sequence[slice]]:
        """Where the subtrees of sibling copies lie in a state, the deepest first."""
        agents, shapes = system.model.tree.agents, system.model.shapes
        below: dict[str | None, list[int]] = defaultdict(list)
        siblings: dict[str | None, dict[int, list[slice]]] = defaultdict(lambda: defaultdict(list))
        for n, agent in reversed(list(enumerate(agents))):
            yield from (blocks for blocks in siblings[agent.name].values() if len(blocks) > 1)
            places = [*(self._position[name] for name in self._own[n]), *below[agent.name]]
            below[agent.parent][:0] = places
            if places and places == list(range(places[0], places[0] + len(places))):
                siblings[agent.parent][shapes[n]].append(slice(places[0], places[-1] + 1))


def _read_later(system: System, phase: str, own: set[str]) -> Mapping[int, set[str]]:
    """For each phase of one agent, the fields of its own whose present value may yet be read."""
    read: dict[int, set[str]] = {each: {phase} for each in Phase}
    flows: list[tuple[int, int, dict[str, set[str]]]] = []
    moves = [
        move
        for move in (*system.moves, *system.breaches)
        if own & (variables([move.guard, *move.updates.values()]) | move.updates.keys())
    ]
    for now in system.model.values.get(phase, set(Phase)):
        checkpoint()
        new = Substitution({phase: now})
        for move in moves:
            if (guard := new(move.guard)) is not False:
                updates = {name: new(term) for name, term in move.updates.items()}
                elsewhere = (term for name, term in updates.items() if name not in own)
                read[now] |= own & variables([guard, *elsewhere])
                sources = {name: own & variables([updates[name]]) for name in own & updates.keys()}
                for then in outcomes(updates.get(phase, now)):
                    flows += [
                        (now, x, sources) for x in (Phase if isinstance(then, Term) else [then])
                    ]
    size = 0
    while size < (size := sum(map(len, read.values()))):
        for now, then, sources in flows:
            read[now] |= {x for name in read[then] for x in sources.get(name, (name,))}
    return {each: {name.partition(".")[2] for name in names} for each, names in read.items()}
