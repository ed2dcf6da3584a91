"""One schedule played on an adapter, beside the truth."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from budgetproof.conformance.errors import AdapterError, RefusedError, UnsupportedError
from budgetproof.conformance.grounds import has_grounds, is_crowded_out
from budgetproof.conformance.protocol import (
    CUT_OFF,
    FIELDS,
    REPORTS,
    STAND_INS,
    Abilities,
    Link,
    says_dropped,
)
from budgetproof.conformance.trimming import trim
from budgetproof.reference import Monitor
from budgetproof.reference.breaches import false_pass
from budgetproof.reference.loop import Answer, Open
from budgetproof.reference.machine import KINDS, Machine
from budgetproof.vocabulary import (
    EVENTS,
    NONE,
    Breach,
    Event,
    InputError,
    Phase,
    Stage,
    Tree,
    Unstated,
)

NEEDLESS = "no-needless-refusal"
BILLS = ("settle", "abort", "answer")
_FOR_ROOM = (
    *("spawn", "work", "hydrate", "take-handle", "resolve", "join", "turn"),
    *("call", "compact", "tools"),
)
_PERMISSIVE = NONE.but(isolate_failure=True)


@dataclass(frozen=True)
class Exchange:
    """An event that was put to the adapter, and what came of it."""

    number: int | None
    """Its place in the fixture, or `None` if the harness added it to end the run."""
    event: Event
    refusal: str | None
    breaches: tuple[Breach, ...]
    dropped: int = 0
    """The tokens that the code trimmed to make room for it."""
    crowded_out: bool = False
    """Whether it is a refused call that only the calls in flight left no room for."""


class Trial:
    """Follows the adapter's decisions. Events that they have made impossible are skipped."""

    def __init__(self, link: Link, abilities: Abilities, name: str, tree: Tree) -> None:
        self._link, self._ops, self._name = link, abilities.ops, name
        self._limits = abilities.limits
        self._monitor = Monitor(tree)
        self._progress = Machine(_PERMISSIVE)  # Refuses nothing, and knows what is possible.
        for item in tree.items:
            self._progress.store(item)
        for agent in tree.agents:
            self._progress.declare(agent if agent.slots is None else replace(agent, slots=None))
        self._accounts = self._progress.accounts
        self._unforeseen = Counter[str]()
        """The overruns in each subtree since the code last let a call begin there."""
        self._place = "start"
        self.steps: list[Exchange] = []
        self._ask("start", tree=tree)

    def possible(self, event: Event) -> bool:
        return self._progress.obstacle(event) is None

    def play(self, event: Event, number: int | None) -> None:
        if self.possible(event):
            step = self._put(event, number)
            if step.refusal is None or event.kind in BILLS:
                step = replace(step, breaches=(*step.breaches, *self._audit(event.agent)))
            self.steps.append(step)

    def finish(self) -> list[Exchange]:
        """Bill each call in flight at its maximum, and give the code its chance to notice."""
        for name, most in self._flying().items():
            if self._accounts[name].stage == Stage.OPENING:
                self.play(Event("settle", name, most), None)
            else:
                self.play(Event("answer", name, cost=most), None)
        if self._unnoticed():
            for event in self._winding_down():
                if self.possible(event) and (step := self._put(event, None)).refusal is not None:
                    self.steps.append(replace(step, breaches=()))
                    break
        return self.steps

    def cut_short(self) -> list[Exchange]:
        """Have each agent end at once, leaves first. Gives those events if a report is then wrong.

        So every run tests the handoff, and with agents that skip their join, as real ones do.
        Code may refuse that, and may call the results incomplete.
        """
        steps: list[Exchange] = []
        with suppress(UnsupportedError):
            for event in filter(self.possible, self._early_endings()):
                if (step := self._put(event, None)).refusal is not None:
                    break
                wrong = tuple(x for x in self._audit(event.agent) if x.guarantee != NEEDLESS)
                steps.append(replace(step, breaches=wrong))
                if wrong:
                    return steps
        return []

    def _early_endings(self) -> Iterator[Event]:
        """Those that the adapter can be told. It knows of a skipped join only if it sees joins."""
        for name, account in reversed(self._accounts.items()):
            join = "call" if account.agent.loops else "join"
            if account.phase is Phase.RUNNING:
                if "return" in self._ops and (join in self._ops or not account.join_due):
                    yield Event("return", name)
            elif "drop" in self._ops and (account.live or not account.agent.optional):
                yield Event("drop", name)

    def _unnoticed(self) -> bool:
        return any(map(overshoots, self.steps)) and alarm(self.steps) is None

    def _winding_down(self) -> Iterator[Event]:
        for name, account in reversed(self._accounts.items()):
            if account.phase is Phase.RUNNING:
                yield from (Event(kind, name) for kind in ("join", "turn", "return"))
            else:
                yield Event("drop", name)

    def _flying(self) -> dict[str, int]:
        return {name: each.maximum for name, each in self._accounts.items() if each.flying}

    def _put(self, event: Event, number: int | None) -> Exchange:
        """Ask the adapter, and record its decision and what that breaks."""
        step = "the end of the run" if number is None else f"step {number}"
        self._place = f"{step} ({event.kind} of {event.agent})"
        priced = self._priced(event)
        told = priced
        if event.kind in STAND_INS and "call" not in self._ops:
            told = Event(STAND_INS[event.kind], event.agent, priced.cost or 0)
        fields = {name: getattr(told, name) for name in FIELDS[told.kind]}
        if event.cut_off and CUT_OFF in self._ops:
            self._ask(CUT_OFF, agent=event.agent)
        try:
            answer = self._ask(told.kind, **fields) if told.kind in self._ops else None
        except RefusedError as error:
            crowded_out = is_crowded_out(priced, self._monitor.truths, self._flying())
            found = tuple(filter(self._counts, self._refused(priced)))
            return Exchange(number, event, str(error), found, crowded_out=crowded_out)
        if answer is False:
            raise self._blame("it answered false; to refuse, raise RefusedError or answer refused")
        if event.kind == "cancel" and isinstance(answer, list | tuple):
            self._cancelled_too(event.agent, answer)
        breaches, dropped = self._happened(event), 0
        if says_dropped(answer):
            try:
                breaches, dropped = trim(self._monitor, self._progress, event, answer, breaches)
            except InputError as error:
                raise self._blame(str(error)) from error
        return Exchange(number, event, None, tuple(filter(self._counts, breaches)), dropped)

    def _priced(self, event: Event) -> Event:
        """An event of the loop, with the `cost` that its agent's prices give."""
        kind, account = KINDS[event.kind], self._accounts[event.agent]
        if isinstance(kind, Open):
            return replace(event, cost=kind.maximum(account, event))
        return replace(event, cost=kind.bill(account, event)) if isinstance(kind, Answer) else event

    def _counts(self, breach: Breach) -> bool:
        """No budget code can prevent a futile compaction, or an overrun that it has yet to see."""
        if breach.guarantee == "spend-bounded":
            return (breach.tokens or 0) - (breach.limit or 0) > self._unforeseen[breach.agent]
        return breach.guarantee != "compaction-helps"

    def _happened(self, event: Event) -> list[Breach]:
        account = self._accounts[event.agent]
        overrun, was_flying = account.overrun, account.flying
        self._progress.apply(event)
        for above in account.line():
            self._unforeseen[above.name] += account.overrun - overrun
            if account.maximum and not was_flying:
                self._unforeseen[above.name] = 0
        breaches = self._monitor.observe(event)
        if event.kind == "spawn":
            for above in account.line():
                slots, taken = self._monitor.truths[above.name].agent.slots, above.live_leaves_below
                if slots is not None and taken > slots:
                    reason = f"{taken:,} agents hold {above.name}'s {slots:,} slots"
                    breaches.append(Breach("slots", above.name, reason, taken, slots))
        return [*breaches, *self._over_counts(event)]

    def _over_counts(self, event: Event) -> Iterator[Breach]:
        truths = self._monitor.truths
        agent, limit = truths[event.agent].agent, "repeats" if event.kind == "spawn" else "retries"
        if event.kind == "spawn" and agent.task is not None:
            twins = (x for x in truths.values() if x.starts and x.agent.parent == agent.parent)
            count, what = sum(x.agent.task == agent.task for x in twins), "spawn of its task"
        elif event.kind in ("retry", "redispatch"):
            count, what = truths[event.agent].starts - 1, "restart"
        else:
            return
        most = getattr(agent, limit)
        if limit in self._limits and not isinstance(most, Unstated) and count > most:
            reason = f"{agent.name}'s {what} is number {count:,}, and `{limit}` is {most:,}"
            yield Breach(limit, agent.name, reason, count, most)

    def _cancelled_too(self, agent: str, names: Any) -> None:
        for account in reversed(self._progress.subtree(self._accounts[agent])):
            if account.live and account.name != agent and account.name in names:
                if account.flying:
                    self._happened(Event("abort", account.name))
                self._happened(Event("cancel", account.name))

    def _refused(self, event: Event) -> list[Breach]:
        if event.kind in BILLS:  # The tokens are spent, whatever the code says.
            breaches = self._happened(event)
            wrong = not self._accounts[event.agent].overrun
        else:
            done = {name for name, each in self._accounts.items() if each.phase is Phase.DONE}
            wrong = not has_grounds(event, self._monitor.truths, self._flying(), done)
            for_room = wrong and event.kind in _FOR_ROOM
            breaches = self._monitor.observe(event, "the adapter", for_room=for_room)
            wrong &= not for_room
            if event.kind == "return":
                self._accounts[event.agent].enter(Phase.HELD)
        if wrong and not any(breach.limit is not None for breach in breaches):
            reason = f"{event.agent}'s {event.kind} was refused, though it breaks no limit or rule"
            breaches.append(Breach(NEEDLESS, event.agent, reason))
        return breaches

    def _audit(self, agent: str) -> Iterator[Breach]:
        """Compare what the adapter reports of an agent and its parent with the truth."""
        truth = self._monitor.truths[agent]
        for each in (truth, truth.parent):
            if each and each.context.live:
                name, holds, billed = each.agent.name, each.occupancy, each.billed_subtree
                if (charged := self._report("charged", name)) not in (None, holds):
                    reason = f"{name} is charged {charged:,} and holds {holds:,}"
                    yield Breach("ledger-exact", name, reason)
                settled = None if each.live_children else self._report("settled", name)
                if settled not in (None, billed):
                    reason = f"{name}'s subtree has {settled:,} settled and was billed {billed:,}"
                    yield Breach("ledger-exact", name, reason)
        if not truth.ended:
            return
        if truth.starts and (kept := self._report("reserved", agent)):
            yield Breach("no-leak", agent, f"{agent} has ended and keeps {kept:,}")
        done = self._accounts[agent].phase is Phase.DONE
        if done and truth.unsound and self._report("ok", agent):
            yield false_pass(agent)
        if done and not truth.unsound and self._is_clean() and self._report("ok", agent) is False:
            reason = f"{agent}'s result is not passed on as ok, though nothing was refused or lost"
            yield Breach(NEEDLESS, agent, reason)
        report = None if truth.parent else self._report("unresolved", agent)
        if report is not None and report < truth.losses_subtree:
            reason = f"{agent} reports {report:,} of the tree's {truth.losses_subtree:,} losses"
            yield Breach("nothing-silent", agent, reason)

    def _is_clean(self) -> bool:
        setbacks = (x.refusal is not None or x.dropped or x.event.unresolved for x in self.steps)
        truths = self._monitor.truths.values()
        return not (any(setbacks) or any(x.losses or x.unsound for x in truths))

    def _report(self, op: str, agent: str) -> Any:
        if op not in self._ops:
            return None
        answer = self._ask(op, agent=agent)
        if type(answer) is not REPORTS[op]:
            wanted = "true or false" if REPORTS[op] is bool else "a whole number"
            raise self._blame(f"{op} of {agent} must be {wanted}, not {answer!r:.80}")
        return answer

    def _ask(self, op: str, **fields: Any) -> Any:
        try:
            return self._link.ask(op, **fields)
        except RefusedError as error:
            if op in EVENTS:
                raise
            raise self._blame(f"it refused {op}, which is no event: {error}") from error
        except AdapterError as error:
            raise self._blame(str(error)) from error

    def _blame(self, cause: str) -> AdapterError:
        return AdapterError(f"the adapter failed in {self._name}, at {self._place}: {cause}")


def overshoots(step: Exchange) -> list[Breach]:
    """The limits that are passed after a step."""
    return [breach for breach in step.breaches if breach.limit is not None]


def alarm(steps: list[Exchange]) -> Exchange | None:
    """The first refusal once a limit has been passed."""
    first = next((n for n, step in enumerate(steps) if overshoots(step)), len(steps))
    return next((step for step in steps[first:] if step.refusal is not None), None)
