"""A schedule in progress: the keeper's books beside the monitor's truth."""

from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

from budgetproof.reference.account import DONE, Account
from budgetproof.reference.breaches import false_pass
from budgetproof.reference.errors import BudgetError
from budgetproof.reference.faults import FaultyMachine
from budgetproof.reference.figures import spend_text
from budgetproof.reference.machine import KINDS, Machine, impossible
from budgetproof.reference.monitor import Monitor
from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Breach, Event, InputError, Rules, Tree

_RESERVATIONS = ("debits", "results", "grant", "reserve", "slot", "reserved")
_BOOK_SUMS = ("charged_window", "charged_pool", "promised_window", "promised_pool", "live_children")
_TRUE_SUMS = ("occupancy", "occupancy_pool", "billed_subtree")
_DERIVED = {
    *(*_BOOK_SUMS, *_TRUE_SUMS, "history", "transcript", "ended", "used", "own", "child_slots"),
    *("kept", "pledged", "awaited_children", "due_own", "due_slot", "due_child_slots"),
    "child_slices",
}
"""With the totals that end in `_below` or `_subtree`, the fields that follow from the others."""


def _state_of(record: type[Account | Truth]) -> tuple[str, ...]:
    """Its numbers and flags that are state in SPEC.md."""
    names = (x.name for x in fields(record) if isinstance(x.default, int))
    return tuple(x for x in names if x not in _DERIVED and not x.endswith(("_below", "_subtree")))


_BOOKS = _state_of(Account)
_TRUTH = tuple(name for name in _state_of(Truth) if name not in _BOOKS)

_books_key = attrgetter(*_BOOKS, "notes.total")
_truth_key = attrgetter(*_TRUTH, "context")


class Outcome(NamedTuple):
    """What came of a possible event."""

    refusal: BudgetError | None
    breaches: list[Breach]


class Run:
    """Runs events on a known tree, and judges every guarantee after each."""

    def __init__(self, tree: Tree, rules: Rules, faults: frozenset[str] = frozenset()) -> None:
        self.tree, self.rules, self.faults = tree, rules, frozenset(faults)
        self.monitor = Monitor(tree)
        self._machine = FaultyMachine(rules, self.faults) if faults else Machine(rules)
        for item in tree.items:
            self._machine.store(item)
        for agent in tree.agents:
            self._machine.declare(agent)
            for name in agent.reads:
                if name not in self._machine.items:
                    raise InputError(f"{agent.name} reads {name!r}, which is not an item")

    @property
    def charged(self) -> frozenset[str]:
        """The items that have been charged."""
        return frozenset(self._machine.charged)

    def obstacle(self, event: Event, behaviour: bool = True) -> str | None:
        """Why an event is not possible: its *Needs*, then its *Behaviour* unless that is waived."""
        reason = self._machine.obstacle(event)
        if reason or not behaviour:
            return reason
        account, truth = self._machine.accounts[event.agent], self.monitor.truths[event.agent]
        return KINDS[event.kind].misbehaviour(self._machine, account, truth, event)

    def apply(self, event: Event, behaviour: bool = True) -> Outcome:
        """Accept or refuse a possible event, whatever its `refused` says."""
        if reason := self.obstacle(event, behaviour):
            raise impossible(event, reason)
        refusal = self._decide(event)
        rule, for_room = refusal.rule if refusal else None, None
        if refusal and rule == "over-return":
            for_room = self.rules.over_return == "claim"
        breaches = self.monitor.observe(event, rule, for_room=for_room)
        account = self._machine.accounts[event.agent]
        if account.ended:
            breaches += self._in_ending(account)
        for above in account.line():
            breaches += self._in_books(above)
        return Outcome(refusal, breaches)

    def snapshot(self, agent: str, *, items: bool = True) -> dict[str, Any]:
        """An agent's state by SPEC.md's names, with its sums. `items` adds what it holds."""
        if agent not in self._machine.accounts:
            raise InputError(f"no agent is called {agent!r}")
        account, truth = self._machine.accounts[agent], self.monitor.truths[agent]
        return {
            **{name: getattr(account, name) for name in _BOOKS + _BOOK_SUMS},
            **{name: getattr(truth, name) for name in _TRUTH + _TRUE_SUMS},
            "notes": account.notes.total,
            **{name: frozenset(getattr(truth, name)) for name in ("holds", "handles") if items},
            "inherited": truth.context.inherited,
            "received": truth.context.received,
            "transcript": truth.context.transcript,
            "started": account.started.copy(),
        }

    def key(self) -> tuple[object, ...]:
        """The whole state, hashable. Copies of a run that have equal keys go on alike."""
        return (
            self.charged,
            *(
                (_books_key(account), frozenset(account.started.items()))
                for account in self._machine.accounts.values()
            ),
            *(
                (_truth_key(truth), frozenset(truth.holds), frozenset(truth.handles))
                for truth in self.monitor.truths.values()
            ),
        )

    def copy(self) -> "Run":
        """A run that goes on from here by itself."""
        twin = object.__new__(Run)
        twin.tree, twin.rules, twin.faults = self.tree, self.rules, self.faults
        twin.monitor, twin._machine = self.monitor.copy(), self._machine.copy()
        return twin

    def _decide(self, event: Event) -> BudgetError | None:
        refusal = self._machine.decide(event)
        return refusal.worded(event.agent) if refusal else None

    def _in_ending(self, account: Account) -> list[Breach]:
        """Judges the event that ended an agent. No event of an ended agent is possible."""
        name, truth = account.name, self.monitor.truths[account.name]
        found = []
        if account.phase == DONE and account.ok and truth.unsound:
            found.append(false_pass(name))
        report, losses = account.report.total, truth.losses_subtree
        if not account.parent and report != losses:
            reason = f"{name} reports {report:,} of the tree's {losses:,} losses"
            found.append(Breach("nothing-silent", name, reason))
        return found

    def _in_books(self, account: Account) -> list[Breach]:
        name, truth = account.name, self.monitor.truths[account.name]
        found = []
        if account.charged_window != truth.occupancy:
            reason = f"{name} is charged {account.charged_window:,} and holds {truth.occupancy:,}"
            found.append(Breach("ledger-exact", name, reason))
        if account.settled != truth.billed:
            settled, billed = (spend_text(truth.agent, x) for x in (account.settled, truth.billed))
            reason = f"{name} has {settled} settled and was billed {billed}"
            found.append(Breach("ledger-exact", name, reason))
        kept = ""
        for key in _RESERVATIONS if account.ended else ():
            kept = _listed(kept, key, getattr(account, key))
        if kept:
            found.append(Breach("no-leak", name, f"{name} has ended and keeps {kept}"))
        if account.ended and account.stranded:
            reason = f"{name} was given up after failing, and keeps its slot for ever"
            found.append(Breach("no-leak", name, reason))
        return found


def _listed(others: str, name: str, amount: int) -> str:
    """A list in words, with one more amount unless that is 0."""
    if not amount:
        return others
    return f"{others}, {name} {amount:,}" if others else f"{name} {amount:,}"
