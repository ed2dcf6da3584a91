"""The *Needs* that several events share. A need gives the reason why it is not met, or `None`."""

from collections.abc import Callable, Mapping

from budgetproof.reference.account import RUNNING, WAITING, Account
from budgetproof.reference.books import Books
from budgetproof.reference.figures import not_whole, whole
from budgetproof.vocabulary import EVENTS, Event, Phase, suggestion

Reason = str | None
Need = Callable[[Books, Account, Event], Reason]


def standing(account: Account) -> str:
    """Where an agent stands, as a clause."""
    if account.phase == RUNNING and account.joined:
        return f"{account.name} has joined"
    return f"{account.name} is {account.phase.name.lower()}"


def malformed(
    event: Event, agents: Mapping[str, object], items: Mapping[str, object]
) -> str | None:
    """Why an event makes no sense in any state of these agents and items."""
    if (fields := EVENTS.get(event.kind)) is None:
        return f"no event is called {event.kind!r}{suggestion(str(event.kind), EVENTS)}"
    if not isinstance(event.agent, str) or event.agent not in agents:
        return f"no agent is called {event.agent!r}"
    for field in fields:
        value = getattr(event, field)
        if field in ("tokens", "unresolved"):
            if type(value) is not int or value < 0:
                return not_whole(field, value)
        elif not isinstance(value, str) or value not in (items if field == "item" else agents):
            return f"no {'item' if field == 'item' else 'agent'} is called {value!r}"
    if event.cost is not None and not whole(event.cost):
        return not_whole("cost", event.cost)
    return None


def in_phase(*phases: Phase) -> Need:
    wanted = " or ".join(phase.name.lower() for phase in phases)

    def need(books: Books, account: Account, event: Event) -> Reason:
        if account.phase in phases:
            return None
        return f"{account.name} is {account.phase.name.lower()}, not {wanted}"

    return need


def working(books: Books, account: Account, event: Event) -> Reason:
    if account.phase == RUNNING and not account.joined:
        return None
    return f"{standing(account)}, so it is not working"


def parent_live(books: Books, account: Account, event: Event) -> Reason:
    parent = account.parent
    return f"its parent {standing(parent)}" if parent and not parent.live else None


def no_live_child(books: Books, account: Account, event: Event) -> Reason:
    if not account.live_children:
        return None
    return f"its child {standing(next(each for each in books.children(account) if each.live))}"


def no_awaited_child(books: Books, account: Account, event: Event) -> Reason:
    if not account.awaited_children:
        return None
    waiting = (child.agent for child in books.children(account) if child.phase == WAITING)
    name = next(child.name for child in waiting if not child.optional)
    return f"its child {name} is waiting and not optional; spawn or drop it"


def no_call(books: Books, account: Account, event: Event) -> Reason:
    return f"{account.name} has a call in flight" if account.flying else None


def in_call(books: Books, account: Account, event: Event) -> Reason:
    return None if account.flying else f"{account.name} has no call in flight"


running = in_phase(RUNNING)
