"""What is kept back for the call in which a parent reads its children's results."""

import time
from datetime import UTC, datetime
from functools import lru_cache

from budgetproof.books.state import State
from budgetproof.designs.enforced import Role
from budgetproof.meter.sizes import with_margin
from budgetproof.prices import Cache, Model, NoPriceError
from budgetproof.prices.model import AnyOf
from budgetproof.prices.tariff import tariff
from budgetproof.reference.account import Account


def next_call_cost(state: State, role: Role, account: Account, awaited: int, spread: int) -> int:
    """The most that an agent's next call reserves, once `awaited` more of results have come.

    The provider counted its last call. What has come since takes more where it cannot count.
    """
    seat = state.seats[account.name]
    last = seat.last
    if not role.limited:
        return 0
    loose = last.bytes_per_token if last else 1
    told = seat.incoming - seat.results + state.arriving[account.name] * state.tool_call
    added = (told + role.watched.get("tool_results", 0)) * loose
    added += (seat.results + awaited) * max(loose, spread)
    if role.limits.window is not None:
        added = min(added, role.limits.window * loose)
    sent = max(seat.last_input + seat.last_output * loose, role.limits.overhead) + added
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
