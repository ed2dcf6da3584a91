"""What is kept back for the call in which a parent reads its children's results."""

import time
from datetime import UTC, datetime
from functools import lru_cache

from budgetproof.billing.tariff import tariff
from budgetproof.books.seats import Seat
from budgetproof.books.state import State
from budgetproof.guards.roles import Role
from budgetproof.meter.sizes import BYTES_PER_TOKEN, with_margin
from budgetproof.prices import Cache, Model, NoPriceError
from budgetproof.prices.model import AnyOf
from budgetproof.reference.account import Account


def next_call_cost(state: State, role: Role, account: Account, awaited: int, spread: int) -> int:
    """The most that an agent's next call reserves, once `awaited` more of results have come.

    A result has at most `spread` tokens for each that it is taken for.
    """
    if not role.limited:
        return 0
    seat = state.seats[account.name]
    told = seat.incoming - seat.results + state.arriving[account.name] * state.tool_call
    last, sent = seat.last, _sent(role, seat, told, seat.results + awaited, spread)
    if (cap := role.next_cap(seat.calls, sent)) is None:
        return 0
    sent = with_margin(sent) if sent else 0
    if not role.limits.dollars:
        return sent + cap
    models = {(last.model, last.cache)} if last else set()
    if not last or isinstance(role.price, AnyOf):  # The next call may use any of a list.
        models.add(("", role.cache))
    minute = int(time.time()) // 60
    return max(_kept_price(role.price, *each, sent, cap, minute) for each in models)


def _sent(role: Role, seat: Seat, told: int, results: int, spread: int) -> int:
    """The bound on its next request, in the way that its last one was bounded.

    The provider counted that one. Where it cannot count beforehand, what is new takes its bytes.
    `told` is our own estimate of what comes with the results, such as the news of a refusal.
    """
    last, known = seat.last, seat.last_input
    loose = last.bytes_per_token if last else 1
    tools = role.watched.get("tool_results", 0)
    added = tools * loose + told * min(loose, BYTES_PER_TOKEN) + results * max(loose, spread)
    if role.limits.window is not None:
        added = min(added, role.limits.window * loose)
    if last:
        known += last.unmatched
        grown = seat.last_input + seat.last_output + tools + told + results
        summarises = role.compact_at is not None and grown >= role.compact_at
        if summarises or isinstance(role.price, AnyOf):  # All may then be new.
            known = max(known, last.whole)
    sent = max(known + seat.last_output * loose, role.limits.overhead) + added
    # A request whose bytes do not fit is never paid for.
    return min(sent, role.peak or sent) if last and last.room_by_bytes else sent


@lru_cache(maxsize=64)
def _kept_price(
    price: Model | None, model: str, cache: Cache | None, sent: int, cap: int, minute: int
) -> int:
    """Each call of each child asks for this, and no price changes within a minute."""
    try:
        at = datetime.fromtimestamp(minute * 60, UTC)
        return tariff(price, model).dearest(sent, cap, at, cache=cache)
    except NoPriceError:
        return 0
