"""Having the solver find a schedule that needs exact amounts, such as a bill one token short.

A sweep lays a system's moves out in a fixed order, down the tree and up again, and lets the solver
choose which of them happen and with what amounts. Finding nothing proves nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from budgetproof.search.system import Move, System
from budgetproof.solver import Model
from budgetproof.terms import Bool, BoolTerm, IntTerm, all_of, any_of, implies, ite
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import Event


class Sweep:
    """`condition` says that the moves which happen are possible, and that a breach follows."""

    def __init__(self, system: System, start: Mapping[str, Any], passes: int) -> None:
        state = dict(start)
        self._places: list[tuple[Bool, Move, list[IntTerm]]] = []
        facts = []
        for number, move in enumerate(_layout(system, passes)):
            amounts = {name: IntTerm(f"move{number}.{name}") for name in move.amounts}
            at = Substitution(state | amounts)
            if (guard := at(move.guard)) is not False:
                happens = BoolTerm(f"move{number}.happens")
                self._places.append((happens, move, [*amounts.values()]))
                facts.append(implies(happens, guard))
                state |= {x: ite(happens, at(new), state[x]) for x, new in move.updates.items()}
        at = Substitution(state)
        self._ends = [(at(x.guard), x, [*map(IntTerm, x.amounts)]) for x in system.breaches]
        self.condition = all_of(*facts, any_of(*(broken for broken, _, _ in self._ends)))

    def events(self, model: Model) -> list[Event]:
        chosen = [place for place in self._places if model(place[0])]
        chosen.append(next(place for place in self._ends if model(place[0])))
        return [event for _, move, amounts in chosen for event in move.at([*map(model, amounts)])]


def _layout(system: System, passes: int) -> Iterator[Move]:
    """Within one agent: its spawn, what it does while it runs, and what changes its phase."""

    def place(move: Move, direction: int) -> tuple[int, bool, bool]:
        assert move.event
        agent = system.model.position[move.event.agent]
        return direction * agent, move.event.kind != "spawn", f"s{agent}.phase" in move.updates

    for number in range(passes):
        yield from sorted(system.moves, key=lambda move: place(move, -1 if number % 2 else 1))
