"""The ledger: the four draws, `evict` and `turn`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from budgetproof.reference.account import Account
from budgetproof.reference.books import Books
from budgetproof.reference.errors import ContextBudgetInvariantError, SharedWorkingSetBudgetError
from budgetproof.reference.kinds import Kind
from budgetproof.reference.limits import Excess, Refusal, over_charged, over_promised
from budgetproof.reference.needs import running, working
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Breach, Event, Item


def _item_held(books: Books, account: Account, event: Event) -> str | None:
    return None if event.item in account.holds else f"{account.name} does not hold {event.item}"


def _item_absent(books: Books, account: Account, event: Event) -> str | None:
    return f"{account.name} already holds {event.item}" if event.item in account.holds else None


def _handle_held(books: Books, account: Account, event: Event) -> str | None:
    held = event.item in account.handles
    return None if held else f"{account.name} holds no handle to {event.item}"


def _handle_absent(books: Books, account: Account, event: Event) -> str | None:
    held = event.item in account.handles
    return f"{account.name} already holds a handle to {event.item}" if held else None


def _handle_sized(books: Books, account: Account, event: Event) -> str | None:
    sized = books.items[str(event.item)].handle is not None
    return None if sized else f"{event.item} has no handle size"


def _unread(account: Account, event: Event) -> str | None:
    reads = event.item in account.agent.reads
    return None if reads else f"{account.name} does not read {event.item}"


class Draw(Kind):
    """An event that brings tokens into a window."""

    def size_and_debit(self, books: Books, event: Event) -> tuple[int, int]:
        raise NotImplementedError

    def true_size(self, reality: Reality, truth: Truth, event: Event) -> int:
        """The size, or 0 for what is already resident."""
        raise NotImplementedError

    def refusal(self, rule: str, excess: Excess, size: int, event: Event) -> Refusal:
        raise NotImplementedError

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        size, debit = self.size_and_debit(books, event)
        if not (debit and books.rules.conservation == "operation"):
            return None
        if excess := over_charged(account, debit):
            return self.refusal("conservation", excess, size, event)
        if books.rules.guard_draws and (
            excess := over_promised(account, account.own_after(debit), account.slot)
        ):
            return self.refusal("guard-draws", excess, size, event)
        return None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        size, debit = self.size_and_debit(books, event)
        account.post(debit)
        account.shortfall = max(account.shortfall - size, 0)

    def refuse(self, books: Books, account: Account, event: Event) -> None:
        account.shortfall = max(account.shortfall, self.size_and_debit(books, event)[0])

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        drawn = truth.context.drawn + self.true_size(reality, truth, event)
        return [(truth, truth.context._replace(drawn=drawn))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.shortfall = max(truth.shortfall - self.true_size(reality, truth, event), 0)
        truth.starved &= truth.shortfall > 0

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event) -> None:
        size = self.true_size(reality, truth, event)
        truth.shortfall = max(truth.shortfall, size)
        truth.starved |= truth.used + size <= truth.agent.floor

    def breaks_if_refused(self, reality: Reality, truth: Truth, event: Event) -> Iterator[Breach]:
        size, floor = self.true_size(reality, truth, event), truth.agent.floor
        if truth.used + size <= floor:
            reason = f"{event.agent} was refused {size:,} while using {truth.used:,}"
            yield Breach("floors-honoured", event.agent, f"{reason} of a floor of {floor:,}")

    def for_room(self, rule: str) -> bool:
        return True


class Work(Draw, name="work"):
    needs = (working,)

    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        total, most = truth.work + event.tokens, account.agent.work.most
        if event.tokens < 1:
            return "work is at least 1 token"
        return f"{account.name}'s work would be {total:,}, above {most:,}" if total > most else None

    def size_and_debit(self, books: Books, event: Event) -> tuple[int, int]:
        return event.tokens, event.tokens

    def true_size(self, reality: Reality, truth: Truth, event: Event) -> int:
        return event.tokens

    def refusal(self, rule: str, excess: Excess, size: int, event: Event) -> Refusal:
        return Refusal(ContextBudgetInvariantError, rule, f"add {size:,} tokens of work", excess)

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        truth.work += event.tokens


class ItemDraw(Draw):
    """A draw of an item, or of a handle to it."""

    verb: ClassVar[str]

    def resident(self, holder: Account | Truth) -> set[str]:
        """The set to which it adds the item."""
        return holder.holds

    def size(self, item: Item) -> int:
        return item.tokens

    def metered(self, books: Books) -> bool:
        return books.rules.meter_handles

    def charge(self, books: Books, item: Item) -> int:
        due = books.rules.charge_each_window or item.name not in books.charged
        return item.tokens if books.rules.charge_on_materialize and due else 0

    def size_and_debit(self, books: Books, event: Event) -> tuple[int, int]:
        item = books.items[str(event.item)]
        return self.size(item), self.charge(books, item) if self.metered(books) else 0

    def true_size(self, reality: Reality, truth: Truth, event: Event) -> int:
        item = reality.items[str(event.item)]
        return 0 if item.name in self.resident(truth) else self.size(item)

    def refusal(self, rule: str, excess: Excess, size: int, event: Event) -> Refusal:
        action = f"{self.verb} {event.item} ({size:,} tokens)"
        return Refusal(SharedWorkingSetBudgetError, rule, action, excess, item=event.item)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        super().accept(books, account, event)
        item, resident = str(event.item), self.resident(account)
        resident.add(item)
        books.drawn.add((event.agent, item))
        if resident is account.holds and self.metered(books):
            books.charged.add(item)

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        self.resident(truth).add(str(event.item))


class Hydrate(ItemDraw, name="hydrate"):
    needs = (working, _item_absent, _handle_absent)
    verb = "hydrate"

    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        return _unread(account, event)

    def metered(self, books: Books) -> bool:
        return True


class TakeHandle(ItemDraw, name="take-handle"):
    needs = (working, _item_absent, _handle_absent, _handle_sized)
    verb = "take a handle to"

    def misbehaviour(
        self, books: Books, account: Account, truth: Truth, event: Event
    ) -> str | None:
        return _unread(account, event)

    def resident(self, holder: Account | Truth) -> set[str]:
        return holder.handles

    def size(self, item: Item) -> int:
        return item.handle or 0

    def charge(self, books: Books, item: Item) -> int:
        return self.size(item)


class Resolve(ItemDraw, name="resolve"):
    needs = (working, _handle_held, _item_absent)
    verb = "resolve"


class Evict(Kind, name="evict"):
    needs = (working, _item_held)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        rules, item = books.rules, books.items[str(event.item)]
        account.holds.remove(item.name)
        if rules.record_eviction and rules.charge_on_materialize and rules.charge_each_window:
            account.post(debits=-min(item.tokens, account.debits))

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        size = reality.items[event.item].tokens if event.item in truth.holds else 0
        return [(truth, truth.context._replace(drawn=truth.context.drawn - size))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.holds.discard(str(event.item))


class Turn(Kind, name="turn"):
    needs = (running,)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        mode = books.rules.conservation
        checked = mode in ("turn", "operation") or (mode == "completion" and account.joined)
        if checked and (excess := over_charged(account, 0)):
            return Refusal(ContextBudgetInvariantError, "conservation", "go on", excess)
        return None


@dataclass(frozen=True, kw_only=True, slots=True)
class LedgerEntry:
    """What the books know about an item."""

    hash: str
    stored_once: int
    """Its size, which the shared working set stores once."""
    materialized_n: int
    """The windows that hold it now."""
    evictable: bool
    """Whether a working agent holds it, so that an `evict` is possible."""
    scope: str | None
    """The nearest common ancestor of the agents that declare it in `reads` or have drawn it."""


def entry(books: Books, item: Item) -> LedgerEntry:
    holders = [each for each in books.accounts.values() if each.live and item.name in each.holds]
    common: list[Account] = []
    for each in books.accounts.values():
        if item.name in each.agent.reads or (each.name, item.name) in books.drawn:
            line = set(each.line())
            common = [above for above in common or each.line() if above in line]
    return LedgerEntry(
        hash=item.name,
        stored_once=item.tokens,
        materialized_n=len(holders),
        evictable=any(holder.working for holder in holders),
        scope=common[0].name if common else None,
    )
