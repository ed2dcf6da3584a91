"""The ledger: the four draws, `evict` and `turn`."""

from dataclasses import dataclass
from typing import ClassVar

from budgetproof.reference.account import OPENING, Account
from budgetproof.reference.books import Books
from budgetproof.reference.errors import ContextBudgetInvariantError, SharedWorkingSetBudgetError
from budgetproof.reference.kinds import Found, Kind
from budgetproof.reference.limits import Excess, Refusal, over_charged, over_promised
from budgetproof.reference.needs import Reason, running, working
from budgetproof.reference.progress import over_kept
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Breach, Event, Item


def _item_held(books: Books, account: Account, event: Event) -> Reason:
    return None if event.item in account.holds else f"{account.name} does not hold {event.item}"


def _item_absent(books: Books, account: Account, event: Event) -> Reason:
    return f"{account.name} already holds {event.item}" if event.item in account.holds else None


def _handle_held(books: Books, account: Account, event: Event) -> Reason:
    held = event.item in account.handles
    return None if held else f"{account.name} holds no handle to {event.item}"


def _handle_absent(books: Books, account: Account, event: Event) -> Reason:
    held = event.item in account.handles
    return f"{account.name} already holds a handle to {event.item}" if held else None


def _handle_sized(books: Books, account: Account, event: Event) -> Reason:
    sized = books.items[event.item or ""].handle is not None
    return None if sized else f"{event.item} has no handle size"


def check_room(
    books: Books, account: Account, debits: int, results: int = 0
) -> tuple[str, Excess] | None:
    """The two checks of a draw, on the books as they would be after these postings."""
    if books.rules.conservation != "operation":
        return None
    if excess := over_charged(account, debits + results):
        return "conservation", excess
    if books.rules.guard_draws and (
        excess := over_promised(account, account.own_after(debits, results), account.slot)
    ):
        return "guard-draws", excess
    return None


def check_room_ahead(
    books: Books, account: Account, debits: int, results: int = 0
) -> Excess | None:
    """The check of `reserve-children`, if these postings would raise what the agent keeps."""
    if not (books.rules.reserve_children and books.rules.conservation == "operation"):
        return None
    more = account.own_after(debits, results) - account.own
    return over_kept(account, more) if more > 0 else None


def within_floor(truth: Truth, size: int) -> bool:
    return truth.used + size <= truth.agent.floor


def floor_denied(truth: Truth, size: int) -> Found:
    name, floor = truth.agent.name, truth.agent.floor
    reason = f"{name} was refused {size:,} while using {truth.used:,} of a floor of {floor:,}"
    return [Breach("floors-honoured", name, reason)] if within_floor(truth, size) else []


class Draw(Kind):
    """An event that brings tokens into a window: its own `tokens`, unless it names an item."""

    what: ClassVar[str]
    """What it asks for, as in "cannot add 5 tokens of work" or "cannot resolve corpus"."""

    def size_and_debit(self, books: Books, event: Event) -> tuple[int, int]:
        return event.tokens, event.tokens

    def true_size(self, reality: Reality, truth: Truth, event: Event) -> int:
        """The size, or 0 for what is already resident."""
        return event.tokens

    def refusal(self, rule: str, excess: Excess, size: int, event: Event) -> Refusal:
        action = f"add {size:,} tokens of {self.what}"
        return Refusal(ContextBudgetInvariantError, rule, action, excess)

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        size, debit = self.size_and_debit(books, event)
        if debit and (failed := check_room(books, account, debit)):
            return self.refusal(*failed, size, event)
        if books.rules.reserve_children and (excess := check_room_ahead(books, account, debit)):
            return self.refusal("reserve-children", excess, size, event)
        return None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        size, debit = self.size_and_debit(books, event)
        account.post(debit)
        account.history += size
        if account.shortfall:
            account.shortfall = max(account.shortfall - size, 0)

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.shortfall = max(account.shortfall, self.size_and_debit(books, event)[0])

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        drawn = truth.context.drawn + self.true_size(reality, truth, event)
        return [(truth, truth.context._replace(drawn=drawn))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.shortfall = max(truth.shortfall - self.true_size(reality, truth, event), 0)
        truth.starved &= truth.shortfall > 0

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> None:
        size = self.true_size(reality, truth, event)
        truth.shortfall = max(truth.shortfall, size)
        truth.starved |= within_floor(truth, size)

    def breaks_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> Found:
        return floor_denied(truth, self.true_size(reality, truth, event))

    def for_room(self, rule: str) -> bool:
        return rule != "reserve-children"


class Work(Draw, name="work"):
    needs = (working,)
    what = "work"

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        total, most = truth.work + event.tokens, account.agent.work.most
        if account.agent.loops and account.stage != OPENING:
            return f"{account.name} loops, so it has no work after its first call"
        if event.tokens < 1:
            return "work is at least 1 token"
        return f"{account.name}'s work would be {total:,}, above {most:,}" if total > most else None

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        truth.work += event.tokens


class ItemDraw(Draw):
    """A draw of an item, or of a handle to it."""

    by_handle: ClassVar[bool] = True
    """Whether it is free without `meter-handles`."""

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        if account.agent.loops and account.stage != OPENING:
            return f"{account.name} loops, and reads only before its first call"
        reads = event.item in truth.reads or event.item in account.handles
        return None if reads else f"{account.name} does not read {event.item}"

    def resident(self, holder: Account | Truth) -> set[str]:
        """The set to which it adds the item."""
        return holder.holds

    def size(self, item: Item) -> int:
        return item.tokens

    def charge(self, books: Books, item: Item) -> int:
        due = books.rules.charge_each_window or item.name not in books.charged
        return item.tokens if books.rules.charge_on_materialize and due else 0

    def size_and_debit(self, books: Books, event: Event) -> tuple[int, int]:
        item = books.items[event.item or ""]
        metered = not self.by_handle or books.rules.meter_handles
        return self.size(item), self.charge(books, item) if metered else 0

    def true_size(self, reality: Reality, truth: Truth, event: Event) -> int:
        item = reality.items[event.item or ""]
        return 0 if item.name in self.resident(truth) else self.size(item)

    def refusal(self, rule: str, excess: Excess, size: int, event: Event) -> Refusal:
        action = f"{self.what} {event.item} ({size:,} tokens)"
        return Refusal(SharedWorkingSetBudgetError, rule, action, excess, item=event.item)

    def accept(self, books: Books, account: Account, event: Event) -> None:
        super().accept(books, account, event)
        item, resident = event.item or "", self.resident(account)
        resident.add(item)
        if resident is account.holds and (not self.by_handle or books.rules.meter_handles):
            books.charged.add(item)

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        super().truth_if_accepted(reality, truth, event)
        self.resident(truth).add(event.item or "")


class Hydrate(ItemDraw, name="hydrate"):
    needs = (working, _item_absent, _handle_absent)
    what = "hydrate"
    by_handle = False


class TakeHandle(ItemDraw, name="take-handle"):
    needs = (working, _item_absent, _handle_absent, _handle_sized)
    what = "take a handle to"

    def resident(self, holder: Account | Truth) -> set[str]:
        return holder.handles

    def size(self, item: Item) -> int:
        return item.handle or 0

    def charge(self, books: Books, item: Item) -> int:
        return self.size(item)


class Resolve(ItemDraw, name="resolve"):
    needs = (working, _handle_held, _item_absent)
    what = "resolve"


class Evict(Kind, name="evict"):
    needs = (working, _item_held)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        return f"{account.name} loops, so it evicts nothing" if account.agent.loops else None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        rules, item = books.rules, books.items[event.item or ""]
        account.holds.remove(item.name)
        account.let_go.add(item.name)
        account.history -= item.tokens
        if rules.record_eviction and rules.charge_on_materialize and rules.charge_each_window:
            account.post(debits=-min(item.tokens, account.debits))

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        size = reality.items[event.item].tokens if event.item in truth.holds else 0
        return [(truth, truth.context._replace(drawn=truth.context.drawn - size))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        truth.holds.discard(event.item or "")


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
        known = each.agent.reads, each.holds, each.handles, each.let_go
        if any(item.name in items for items in known):
            line = set(each.line())
            common = [above for above in common or each.line() if above in line]
    return LedgerEntry(
        hash=item.name,
        stored_once=item.tokens,
        materialized_n=len(holders),
        evictable=any(holder.working for holder in holders),
        scope=common[0].name if common else None,
    )
