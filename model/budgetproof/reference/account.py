"""One agent's page in the books, with running totals over its subtree."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from operator import attrgetter

from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.vocabulary import Agent, Phase, Stage

WAITING, RUNNING, HELD, FAILED, DONE, DROPPED, CANCELLED = Phase
OPENING, CALLED, TOOLED, COMPACTED, HALTED = Stage


@dataclass(slots=True, eq=False, repr=False)
class Account:
    """What the orchestrator believes about an agent. The names are SPEC.md's."""

    agent: Agent
    parent: "Account | None"
    children: dict[str, None] = field(default_factory=dict)
    """Their names, in the order of their declaration."""

    phase: Phase = WAITING
    joined: bool = False
    deferred: bool = False
    unjoined: bool = False
    unpaid: bool = False
    shortfall: int = 0
    calls: int = 0
    flying: bool = False
    maximum: int = 0
    """The most that the call in flight can cost."""
    stranded: bool = False
    holds: set[str] = field(default_factory=set)
    handles: set[str] = field(default_factory=set)
    let_go: set[str] = field(default_factory=set)
    """The items that have left its window, for their ledger entries."""

    # Its loop. `history` and `transcript` add up the sizes in its events, whatever was debited.
    stage: Stage = OPENING
    history: int = 0
    transcript: int = 0
    sent: int = 0
    room: int = 0
    seen: int = 0
    cached: int = 0
    late: int = 0
    generated: int = 0
    fetched: int = 0
    unread: bool = False
    started: dict[str, int] = field(default_factory=dict)

    # Only `post` writes these.
    debits: int = 0
    results: int = 0
    grant: int = 0
    reserve: int = 0
    slot: int = 0

    # Only `tally` writes these.
    settled: int = 0
    reserved: int = 0
    burned: int = 0

    # Only `keep_back` writes these.
    planned: int = 0
    kept_back: int = 0

    awaited: int = 0
    earmarked: int = 0
    overrun: int = 0
    degraded: bool = False
    notes: Notes = NO_NOTES
    tokens_used: int = 0
    ok: bool = False
    report: Notes = NO_NOTES

    # Running totals, which spare every check a walk below the agent.
    own: int = 0
    child_slots: int = 0
    child_slices: int = 0
    """The `slice` of each live child, whether or not it is booked as a `slot`."""
    promised_below: int = 0
    charged_pool: int = 0
    settled_subtree: int = 0
    reserved_subtree: int = 0
    burned_subtree: int = 0
    kept_back_subtree: int = 0
    kept: int = 0
    kept_subtree: int = 0
    pledged: int = 0
    pledged_subtree: int = 0
    """These four are 0 unless a rule of progress is on. Only `retotal` writes them."""
    live_children: int = 0
    live_below: int = 0
    live_leaves_below: int = 0
    """Its live descendants that have no live child."""
    stranded_below: int = 0
    awaited_children: int = 0
    """Its children that are waiting and not optional."""

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def role(self) -> str:
        return self.agent.name if self.agent.role is None else self.agent.role

    @property
    def live(self) -> bool:
        return RUNNING <= self.phase <= FAILED

    @property
    def ended(self) -> bool:
        return self.phase >= DONE

    @property
    def working(self) -> bool:
        return self.phase == RUNNING and not self.joined

    @property
    def join_due(self) -> bool:
        if self.agent.loops:
            return self.unread
        return not self.joined and (self.agent.synthesis > 0 or self.results > 0)

    @property
    def between_calls(self) -> bool:
        waits = self.stage in (CALLED, TOOLED) and not self.flying
        return waits and 1 <= self.calls < self.agent.calls.most

    @property
    def charged_window(self) -> int:
        return self.debits + self.results

    @property
    def promised_window(self) -> int:
        return self.own + self.child_slots

    @property
    def promised_pool(self) -> int:
        return self.own + self.promised_below

    def line(self) -> Iterator["Account"]:
        """The agent, then its ancestors."""
        account: Account | None = self
        while account:
            yield account
            account = account.parent

    def enter(self, phase: Phase) -> None:
        """Change phase, and keep its ancestors' counts of agents."""
        parent, was_live = self.parent, RUNNING <= self.phase <= FAILED
        if parent and self.phase == WAITING and not self.agent.optional:
            parent.awaited_children -= 1
        self.phase = phase
        if not (parent and (live := (RUNNING <= phase <= FAILED) - was_live)):
            return
        leaves = 0 if self.live_children else live
        parent.live_below += live
        parent.live_leaves_below += leaves
        others = parent.live_children - was_live
        parent.live_children += live
        parent.child_slices += self.agent.slice if live > 0 else -self.agent.slice
        if not others and parent.live:  # The parent stops being a leaf, or becomes one again.
            leaves -= live
        above = parent.parent
        while above:
            above.live_below += live
            above.live_leaves_below += leaves
            above = above.parent

    def strand(self) -> None:
        """Leave it holding a slot for ever, if an ancestor counts slots."""
        ancestors = [*self.line()][1:]
        if any(above.agent.slots is not None for above in ancestors):
            self.stranded = True
            for above in ancestors:
                above.stranded_below += 1

    def own_after(self, debits: int = 0, results: int = 0, grant: int = 0, reserve: int = 0) -> int:
        """What `own` would be if these were posted."""
        debits, grant = self.debits + debits, self.grant + grant
        room = debits if debits > grant else grant
        return room + self.results + results + self.reserve + reserve

    def post(
        self, debits: int = 0, results: int = 0, grant: int = 0, reserve: int = 0, slot: int = 0
    ) -> None:
        """Add to its context figures, and to the totals of its line."""
        # The keeper's hottest code avoids `max`, which is slow.
        before = self.own if self.own > self.slot else self.slot
        self.debits += debits
        self.results += results
        self.grant += grant
        self.reserve += reserve
        self.slot += slot
        room = self.debits if self.debits > self.grant else self.grant
        own = self.own = room + self.results + self.reserve
        charged, promised = debits + results, (own if own > self.slot else self.slot) - before
        self.charged_pool += charged
        above = self.parent
        if above:
            above.child_slots += slot
        while above:
            above.charged_pool += charged
            above.promised_below += promised
            above = above.parent

    def release(self) -> None:
        """Set what it is charged and promised to 0."""
        if self.parent and self.parent.awaited:
            self.parent.awaited = max(self.parent.awaited - self.slot, 0)
        self.awaited = self.earmarked = 0
        self.post(-self.debits, -self.results, -self.grant, -self.reserve, -self.slot)

    def tally(self, settled: int = 0, reserved: int = 0, burned: int = 0) -> None:
        """Add to its spend and fuel figures, and to the totals of its line."""
        self.settled += settled
        self.reserved += reserved
        self.burned += burned
        above: Account | None = self
        while above:
            above.settled_subtree += settled
            above.reserved_subtree += reserved
            above.burned_subtree += burned
            above = above.parent

    def keep_back(self, planned: int, kept_back: int) -> None:
        """Set the books of its next call, and the totals of its line."""
        more = kept_back - self.kept_back
        self.planned, self.kept_back = planned, kept_back
        if more:
            for above in self.line():
                above.kept_back_subtree += more

    def retotal(self) -> None:
        """Work out what it keeps and has pledged, and bring the totals of its line up to date."""
        least = self.agent.spend_floor if self.live else 0
        kept = self.own + self.awaited - self.kept
        pledged = max(self.settled + self.reserved, least) + self.earmarked - self.pledged
        self.kept += kept
        self.pledged += pledged
        for above in self.line():
            above.kept_subtree += kept
            above.pledged_subtree += pledged

    def note(self, text: str, times: int = 1) -> None:
        """Record a loss."""
        self.notes = self.notes.plus(Notes(times, f"{self.name}: {text}"))

    def copy(self, parent: "Account | None") -> "Account":
        twin = Account(*_every_field(self))
        twin.parent, twin.children = parent, self.children.copy()
        twin.holds, twin.handles = self.holds.copy(), self.handles.copy()
        twin.let_go, twin.started = self.let_go.copy(), self.started.copy()
        return twin


_every_field = attrgetter(*(each.name for each in fields(Account)))
