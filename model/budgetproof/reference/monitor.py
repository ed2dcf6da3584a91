"""Works out the truth of a run from its events, and judges it. It never sees the books."""

from functools import cache

from budgetproof.reference import breaches
from budgetproof.reference.figures import check_agent, check_item
from budgetproof.reference.machine import KINDS
from budgetproof.reference.needs import malformed
from budgetproof.reference.truth import Reality, Truth
from budgetproof.vocabulary import Breach, Event, InputError, Tree


class Monitor(Reality):
    """Follows any orchestrator's events, without asking that they be possible.

    A spawn of an agent that has started, a draw of what is resident and an eviction of what is
    not resident leave the truth as it was.
    """

    def __init__(self, tree: Tree) -> None:
        super().__init__()
        for item in tree.items:
            check_item(item)
            if item.name in self.items:
                raise InputError(f"two items are called {item.name!r}")
            self.items[item.name] = item
        as_set = cache(frozenset[str])  # Copies of an agent share one.
        for agent in tree.agents:
            check_agent(agent)
            if agent.name in self.truths:
                raise InputError(f"two agents are called {agent.name!r}")
            if agent.parent is not None and agent.parent not in self.truths:
                raise InputError(f"{agent.name}: its parent {agent.parent!r} must come before it")
            parent = None if agent.parent is None else self.truths[agent.parent]
            truth = self.truths[agent.name] = Truth(agent, parent, as_set(tuple(agent.reads)))
            self.unmet[agent.parent, truth.role] = self.unmet.get((agent.parent, truth.role), 0) + 1

    def observe(
        self, event: Event, refused: str | None = None, *, for_room: bool | None = None
    ) -> list[Breach]:
        """What an event breaks, then what is broken in its agent's line after it.

        `refused` is the rule that refused it. `for_room` says whether that was for room. By default
        it was for a draw, for a join, and for a spawn, call or compaction refused by a check of
        room; and it was not for a return, since truncating whatever the room is a policy.
        """
        if reason := malformed(event, self.truths, self.items):
            raise InputError(f"{event.kind} of {event.agent}: {reason}")
        kind, truth = KINDS[event.kind], self.truths[event.agent]
        if refused is None:
            moves = kind.moves(self, truth, event)
            kind.truth_if_accepted(self, truth, event)
            for moved, context in moves:
                moved.move(context)
            return [*kind.breaks_if_accepted(self, truth, event), *breaches.in_state(truth)]
        room = kind.for_room(refused) if for_room is None else for_room
        kind.truth_if_refused(self, truth, event, room)
        found = [*kind.breaks_if_refused(self, truth, event, room)]
        if room and self._had_room(event):
            name = event.agent
            reason = f"{name}'s {event.kind} was refused, though it fits beside every promise"
            found.append(Breach("no-needless-refusal", name, reason))
        return found + breaches.in_state(truth)

    def copy(self) -> "Monitor":
        twin = object.__new__(Monitor)
        twin.truths, twin.items, twin.unmet = {}, self.items, self.unmet.copy()
        for name, truth in self.truths.items():
            twin.truths[name] = truth.copy(truth.parent and twin.truths[truth.parent.agent.name])
        return twin

    def _had_room(self, event: Event) -> bool:
        """Whether due, with the event accepted, fits the limits concerned."""
        kind, truth = KINDS[event.kind], self.truths[event.agent]
        moves = kind.moves(self, truth, event)
        before = [(moved, moved.context) for moved, _ in moves]
        for moved, context in moves:
            moved.move(context)
        fits = kind.due_fits(truth)
        for moved, context in before:
            moved.move(context)
        return fits
