"""Which runs are a design's own, and the most that those reach."""

from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from budgetproof.designs import Design
from budgetproof.kernel.evidence import Run
from budgetproof.kernel.readings import Amount
from budgetproof.kernel.replay import NoSuchRunError, Replay, replay, replay_for_amounts
from budgetproof.semantics.machine import MISHAPS
from budgetproof.semantics.properties import Property
from budgetproof.solver import Solver
from budgetproof.vocabulary import Breach, Schedule, Tree
from budgetproof.vocabulary.blocks import REPLAYED, Blocks, listed_if_short, steps_of, written
from budgetproof.vocabulary.copies import Copies


class High(NamedTuple):
    """The most that replayed runs have reached: of a peak, a bill, or an excess over a limit."""

    amount: int = 0
    breach: Breach | None = None
    schedule: Schedule | None = None
    """One that reaches it, perhaps before its end."""


class OwnRuns:
    """With `clean`, only those in which nothing is refused, fails or is cancelled."""

    def __init__(self, design: Design, faults: frozenset[str], *, clean: bool) -> None:
        self.design, self.faults, self.clean = design, faults, clean
        self._lock = Lock()
        self._highs: dict[Amount, High] = {}

    def schedule_of(self, run: Run) -> Schedule | None:
        """The kernel supplies the tree, the rules and the prices, so they are the design's own."""
        design = self.design.resuming if run.resuming else self.design
        copies, events = copies_of(design), run.events
        with suppress(KeyError):
            for event in written(events):
                agent = copies.named(event.agent)
                discounted = event.kind == "answer" and agent.least_input_price is not None
                mishap = event.kind in MISHAPS or event.unresolved
                if (event.cost is not None and not discounted) or (self.clean and mishap):
                    return None
            tree = Tree(copies, design.items)
            if not isinstance(events, Blocks) and copies.size <= REPLAYED:
                return Schedule(design.tree(), design.rules, tuple(events), self.faults)
            blocks = Blocks(tuple(steps_of(events)), copies)
            schedule = Schedule(tree, design.rules, blocks, self.faults)
            return schedule if len(blocks.steps) < blocks.size else listed_if_short(schedule)
        return None

    def replay(
        self, solver: Solver, name: str, schedule: Schedule, goal: Property | None
    ) -> Replay | None:
        """Keeps the amounts that it reaches. `None` if there is no such run."""
        replayed = None
        with suppress(NoSuchRunError):
            if goal is None and not self.clean:
                replayed = replay_for_amounts(solver, name, schedule)
            else:
                replayed = replay(solver, name, schedule, goal)
        if not replayed or (self.clean and any(seen.refusal for seen in replayed.seen)):
            return None
        copies = copies_of(self.design)
        with self._lock:
            for key, amount, breach in (x for seen in replayed.seen for x in seen.amounts(copies)):
                if amount > self.reached(key).amount:
                    self._highs[key] = High(amount, breach, replayed.schedule)
        return replayed

    def reached(self, amount: Amount) -> High:
        return self._highs.get(amount, High())


def copies_of(design: Design) -> Copies:
    return Copies((kind.agent, kind.count) for kind in design.kinds)
