"""Works out the truth of a run from its events, and judges it. It never sees the books."""

from collections.abc import Iterator

from budgetproof.reference import breaches
from budgetproof.reference.figures import check_agent, check_item
from budgetproof.reference.needs import malformed
from budgetproof.reference.truth import Context, Truth
from budgetproof.vocabulary import Breach, Event, InputError, Item, Tree

_DRAWS = ("work", "hydrate", "take-handle", "resolve")
_ROOM_AT_SPAWN = ("conservation", "reserve-synthesis", "admit-by-floor")


class Monitor:
    """Follows any orchestrator's events, without asking that they be possible.

    A spawn of an agent that has started, a draw of what is resident and an eviction of what is
    not resident leave the truth as it was.
    """

    def __init__(self, tree: Tree) -> None:
        self.truths: dict[str, Truth] = {}
        self._items: dict[str, Item] = {}
        self._unmet: dict[tuple[str | None, str], int] = {}
        """By parent and role, the agents that are not both done and sound."""
        for item in tree.items:
            check_item(item)
            if item.name in self._items:
                raise InputError(f"two items are called {item.name!r}")
            self._items[item.name] = item
        for agent in tree.agents:
            check_agent(agent)
            if agent.name in self.truths:
                raise InputError(f"two agents are called {agent.name!r}")
            if agent.parent is not None and agent.parent not in self.truths:
                raise InputError(f"{agent.name}: its parent {agent.parent!r} must come before it")
            parent = None if agent.parent is None else self.truths[agent.parent]
            truth = self.truths[agent.name] = Truth(agent, parent)
            self._unmet[agent.parent, truth.role] = (
                self._unmet.get((agent.parent, truth.role), 0) + 1
            )

    def observe(
        self, event: Event, refused: str | None = None, *, for_room: bool | None = None
    ) -> list[Breach]:
        """What an event breaks, then what is broken in its agent's line after it.

        `refused` is the rule that refused it. `for_room` says whether that was for room. By default
        it was for a draw, for a join, and for a spawn refused by one of its three checks of room;
        and it was not for a return, since truncating whatever the room is a policy.
        """
        if reason := malformed(event, self.truths, self._items):
            raise InputError(f"{event.kind} of {event.agent}: {reason}")
        truth = self.truths[event.agent]
        if refused is None:
            found = self._accept(truth, event)
        else:
            if for_room is None:
                at_spawn = event.kind == "spawn" and refused in _ROOM_AT_SPAWN
                for_room = at_spawn or event.kind in (*_DRAWS, "join")
            found = list(self._refuse(truth, event))
            if for_room and self._had_room(truth, event):
                name = event.agent
                reason = f"{name}'s {event.kind} was refused, though it fits beside every promise"
                found.append(Breach("no-needless-refusal", name, reason))
        return found + breaches.in_state(truth)

    def copy(self) -> "Monitor":
        twin = object.__new__(Monitor)
        twin.truths, twin._items, twin._unmet = {}, self._items, self._unmet.copy()
        for name, truth in self.truths.items():
            twin.truths[name] = truth.copy(truth.parent and twin.truths[truth.parent.agent.name])
        return twin

    def _size(self, truth: Truth, event: Event) -> int:
        """What a draw brings into the window."""
        if event.kind == "work":
            return event.tokens
        item = self._items[str(event.item)]
        if event.kind == "take-handle":
            return 0 if item.name in truth.handles else item.handle or 0
        return 0 if item.name in truth.holds else item.tokens

    def _moves(self, truth: Truth, event: Event) -> list[tuple[Truth, Context]]:
        """The contexts that an event changes if it is accepted, as they would then be."""
        kind, now = event.kind, truth.context
        if kind in _DRAWS:
            return [(truth, now._replace(drawn=now.drawn + self._size(truth, event)))]
        if kind == "evict" and event.item in truth.holds:
            return [(truth, now._replace(drawn=now.drawn - self._items[event.item].tokens))]
        if kind == "spawn" and not truth.ended:
            return [(truth, now._replace(live=True))]
        if kind == "join":
            return [(truth, now._replace(joined=True))]
        if kind not in ("return", "truncate", "drop", "cancel"):
            return []
        moves = [(truth, now._replace(live=False))]
        if kind in ("return", "truncate") and truth.parent:
            tokens = event.tokens if kind == "return" else truth.agent.slice
            above = truth.parent.context
            moves.append((truth.parent, above._replace(received=above.received + tokens)))
        return moves

    def _accept(self, truth: Truth, event: Event) -> list[Breach]:
        waiting = not (truth.context.live or truth.ended)
        for moved, context in self._moves(truth, event):
            moved.move(context)
        match event.kind:
            case "spawn" if waiting:
                truth.add(starts=1)
                for role in truth.agent.after:
                    itself = role == truth.role
                    truth.unsound |= self._unmet.get((truth.agent.parent, role), 0) > itself
            case "work" | "hydrate" | "take-handle" | "resolve":
                self._draw(truth, event)
            case "evict":
                truth.holds.discard(str(event.item))
            case "join":
                return list(breaches.in_join(truth))
            case "return":
                self._deliver(truth, losses=event.unresolved)
            case "truncate":
                self._deliver(truth, losses=1)
            case "fail":
                truth.add(losses=1)
            case "retry" | "redispatch":
                truth.add(starts=1)
            case "drop" | "cancel":
                truth.add(losses=1)
                truth.ended = True
            case "grade":
                return list(breaches.in_grade(truth, self.truths[str(event.subject)]))
            case "begin":
                truth.unpaid = False
            case "settle" | "abort":
                truth.add(billed=event.tokens)
        return []

    def _draw(self, truth: Truth, event: Event) -> None:
        truth.shortfall = max(truth.shortfall - self._size(truth, event), 0)
        truth.starved &= truth.shortfall > 0
        if event.kind == "work":
            truth.work += event.tokens
        else:
            (truth.handles if event.kind == "take-handle" else truth.holds).add(str(event.item))

    def _deliver(self, truth: Truth, losses: int) -> None:
        context = truth.context
        join_due = not context.joined and (truth.agent.synthesis > 0 or context.received > 0)
        truth.add(losses=losses + (truth.shortfall > 0 or truth.unpaid or join_due))
        truth.unsound |= truth.starved or join_due
        if not (truth.ended or truth.unsound):
            self._unmet[truth.agent.parent, truth.role] -= 1
        truth.ended = True
        if truth.parent:
            truth.parent.unsound |= truth.unsound

    def _refuse(self, truth: Truth, event: Event) -> Iterator[Breach]:
        name, floor = event.agent, truth.agent.floor
        if event.kind in _DRAWS:
            size = self._size(truth, event)
            truth.shortfall = max(truth.shortfall, size)
            if truth.used + size <= floor:
                truth.starved = True
                reason = f"{name} was refused {size:,} while using {truth.used:,}"
                yield Breach("floors-honoured", name, f"{reason} of a floor of {floor:,}")
        elif event.kind == "join":
            reason = f"{name} was refused the {truth.agent.synthesis:,} that its join needs"
            yield Breach("floors-honoured", name, reason)
        elif event.kind == "begin":
            truth.unpaid = True

    def _had_room(self, truth: Truth, event: Event) -> bool:
        """Whether due, with the event accepted, fits the limits concerned."""
        moves, parent = self._moves(truth, event), truth.parent
        before = [(moved, moved.context) for moved, _ in moves]
        for moved, context in moves:
            moved.move(context)
        fits = (parent if event.kind == "return" and parent else truth).due_fits_limits()
        if event.kind == "spawn" and parent:
            fits = fits and parent.due_fits_window()
        for moved, context in before:
            moved.move(context)
        return fits
