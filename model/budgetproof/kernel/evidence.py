"""What the kernel can be asked, and what it can be given. None of it is believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from budgetproof.kernel.induction import Trees
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.theorems import Theorem
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.properties import Property
from budgetproof.solver import EFFORT
from budgetproof.terms import Bool
from budgetproof.vocabulary import Event, Schedule


class Question(NamedTuple):
    """Whether a goal holds: of the agents of one `kind` if that is given, and give or take a
    `margin` if it is about an amount."""

    goal: Property
    kind: str | None = None
    margin: int = 0


@dataclass(frozen=True)
class Run:
    """Events of a design, perhaps with blocks. As evidence for a question, the last breaks it."""

    events: Sequence[Event]
    resuming: bool = False
    """Whether it is told on the smaller tree that has no children to start again."""


@dataclass(frozen=True)
class LoopInvariants:
    """For each looping kind, its bounds, and a statement about its memory that gives them."""

    bounds: Mapping[str, LoopBounds]
    parts: Mapping[str, Sequence[Bool]]


@dataclass(frozen=True)
class Invariant:
    """Terms about the state of the whole tree. With none, the goal follows from the lemmas."""

    parts: Sequence[Bool] = ()
    effort: int = EFFORT


@dataclass(frozen=True)
class NeverAccepted:
    """An event that no agent of a kind gets past the rules, as the lemmas show on its line."""

    kind: str
    event: str


@dataclass(frozen=True)
class ChosenCopies:
    """How many copies of each kind to name, among which there is no deadlock. The default is 1."""

    widths: Mapping[str, int]
    effort: int = EFFORT


class Floor(NamedTuple):
    """That the named agent at a position, and each that it stands for, keeps a load at a level."""

    position: int
    load: str
    level: int


@dataclass(frozen=True)
class DeadEnd:
    """A clean run, and an invariant that holds from its end on and has the root unfinished."""

    run: Run
    parts: Sequence[Bool]
    floors: Sequence[Floor] = ()
    effort: int = EFFORT


@dataclass(frozen=True)
class FromLemmas:
    """For a claim about any tree: lemmas of its own, and perhaps more trees to prove it of."""

    lemmas: Sequence[Lemma] = ()
    trees: Trees | None = None


Evidence = (
    Theorem
    | LoopInvariants
    | Invariant
    | NeverAccepted
    | ChosenCopies
    | DeadEnd
    | FromLemmas
    | Run
    | Schedule
)
