"""The one rule of induction: an invariant holds at the start, each move keeps it, and it gives the
goal.

Everything here is a term, so what is assumed of the state before a move is the very statement that
is shown of the state after it. For `calls <= 3` and a move that sets `calls` to `calls + 1` if
`calls < 3`, the solver is asked whether `calls <= 3` and `calls < 3` give `calls + 1 <= 3`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from budgetproof.solver import EFFORT, Solver
from budgetproof.terms import Bool, Value, all_of, implies, variables
from budgetproof.terms.rewriting import Substitution
from budgetproof.vocabulary import ContradictionError


class Move(NamedTuple):
    """One outcome of an event. A variable that is not among its updates stays as it is."""

    name: str
    guard: Bool
    updates: Mapping[str, Value]


@dataclass(frozen=True)
class Induction:
    known: Bool
    """What has been proved of every state that can be reached."""
    start: Mapping[str, Value]
    parts: Sequence[Bool]
    """The invariant is all of these."""

    def proves(
        self, solver: Solver, name: str, moves: Iterable[Move], goal: Bool, effort: int = EFFORT
    ) -> bool:
        """Whether the goal holds in each state that these moves can lead to."""
        if not variables(self.parts) <= self.start.keys():
            return False  # It reads more than the state, such as the amount of an event.
        first, now = Substitution(self.start), all_of(*self.parts)
        kept = all_of(*(each for _, _, each in self.kept(moves))) if self.parts else True
        shown = first(now) & implies(self.known & now, kept & goal)
        if not solver.prove(f"{name}.invariant", shown, effort=effort):
            return False
        must_be_possible(solver, name, first(self.known))
        return True

    def kept(self, moves: Iterable[Move]) -> Iterator[tuple[Move, int, Bool]]:
        """That a move keeps a part, for each part that reads a variable which the move changes."""
        readers: dict[str, list[int]] = {}
        for number, part in enumerate(self.parts):
            for name in variables([part]):
                readers.setdefault(name, []).append(number)
        for move in moves:
            after = Substitution(move.updates)
            for number in sorted({n for name in move.updates for n in readers.get(name, ())}):
                yield move, number, implies(move.guard, after(self.parts[number]))


def must_be_possible(solver: Solver, name: str, hypotheses: Bool) -> None:
    """Hypotheses that contradict each other would prove anything, and mean that we have a bug."""
    if hypotheses is not True and not solver.confirm(f"{name}.hypotheses", hypotheses):
        raise ContradictionError(f"{name}: the hypotheses of a proof cannot hold")
