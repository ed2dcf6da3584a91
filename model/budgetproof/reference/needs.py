"""The *Needs* of each event. A need gives the reason why it is not met, or `None`."""

from collections.abc import Callable, Mapping

from budgetproof.reference.account import DONE, FAILED, HELD, RUNNING, WAITING, Account
from budgetproof.reference.books import Books
from budgetproof.reference.figures import not_whole, whole
from budgetproof.vocabulary import EVENTS, Event, Phase, suggestion

Need = Callable[[Books, Account, Event], str | None]


def standing(account: Account) -> str:
    """Where an agent stands, as a clause."""
    if account.phase is RUNNING and account.joined:
        return f"{account.name} has joined"
    return f"{account.name} is {account.phase.name.lower()}"


def malformed(
    event: Event, agents: Mapping[str, object], items: Mapping[str, object]
) -> str | None:
    """Why an event makes no sense in any state of these agents and items."""
    if event.kind not in EVENTS:
        return f"no event is called {event.kind!r}{suggestion(str(event.kind), EVENTS)}"
    if not isinstance(event.agent, str) or event.agent not in agents:
        return f"no agent is called {event.agent!r}"
    for field in EVENTS[event.kind]:
        value = getattr(event, field)
        if field in ("tokens", "unresolved"):
            if not whole(value):
                return not_whole(field, value)
        elif not isinstance(value, str) or value not in (items if field == "item" else agents):
            return f"no {'item' if field == 'item' else 'agent'} is called {value!r}"
    return None


def _phase(*phases: Phase) -> Need:
    wanted = " or ".join(phase.name.lower() for phase in phases)

    def need(books: Books, account: Account, event: Event) -> str | None:
        if account.phase in phases:
            return None
        return f"{account.name} is {account.phase.name.lower()}, not {wanted}"

    return need


def _working(books: Books, account: Account, event: Event) -> str | None:
    return None if account.working else f"{standing(account)}, so it is not working"


def _parent_working(books: Books, account: Account, event: Event) -> str | None:
    parent = account.parent
    return f"its parent {standing(parent)}" if parent and not parent.working else None


def _parent_live(books: Books, account: Account, event: Event) -> str | None:
    parent = account.parent
    return f"its parent {standing(parent)}" if parent and not parent.live else None


def _parent_live_if_waiting(books: Books, account: Account, event: Event) -> str | None:
    return _parent_live(books, account, event) if account.phase is WAITING else None


def _no_live_child(books: Books, account: Account, event: Event) -> str | None:
    if not account.live_children:
        return None
    return f"its child {standing(next(each for each in books.children(account) if each.live))}"


def _no_awaited_child(books: Books, account: Account, event: Event) -> str | None:
    if not account.awaited_children:
        return None
    waiting = (child.agent for child in books.children(account) if child.phase is WAITING)
    name = next(child.name for child in waiting if not child.optional)
    return f"its child {name} is waiting and not optional; spawn or drop it"


def _no_call(books: Books, account: Account, event: Event) -> str | None:
    return f"{account.name} has a call in flight" if account.flying else None


def _call_covers(books: Books, account: Account, event: Event) -> str | None:
    if not account.flying:
        return f"{account.name} has no call in flight"
    if event.tokens > account.maximum:
        return f"{event.tokens:,} is above the call's maximum of {account.maximum:,}"
    return None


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


def _subject_ready(books: Books, account: Account, event: Event) -> str | None:
    subject = books.accounts[str(event.subject)]
    ready = subject is account or subject.phase is DONE
    return None if ready else f"its subject {standing(subject)}, so it is not done"


_running = _phase(RUNNING)
_settled = (_no_live_child, _no_awaited_child)

NEEDS: Mapping[str, tuple[Need, ...]] = {
    "spawn": (_phase(WAITING), _parent_working),
    "work": (_working,),
    "hydrate": (_working, _item_absent, _handle_absent),
    "take-handle": (_working, _item_absent, _handle_absent, _handle_sized),
    "resolve": (_working, _handle_held, _item_absent),
    "evict": (_working, _item_held),
    "turn": (_running,),
    "join": (_working, *_settled),
    "return": (_running, _no_call, *_settled, _parent_live),
    "truncate": (_phase(HELD), _parent_live),
    "fail": (_running, _no_call),
    "retry": (_phase(FAILED),),
    "redispatch": (_phase(HELD),),
    "drop": (_phase(WAITING, HELD, FAILED), _no_live_child, _parent_live_if_waiting),
    "grade": (_running, _subject_ready),
    "begin": (_running, _no_call),
    "settle": (_call_covers,),
    "abort": (_call_covers,),
    "cancel": (_phase(RUNNING, HELD, FAILED), _no_call),
}
