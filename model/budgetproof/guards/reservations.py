"""The most that a request can cost, and what it takes of a window. Nothing here reads the books."""

from datetime import UTC, datetime

from budgetproof.billing.tariff import tariff
from budgetproof.books.entries import Open
from budgetproof.designs.guarded import PLANNED_BYTES
from budgetproof.guards.roles import Role
from budgetproof.meter.ask import Ask
from budgetproof.prices import Mode, Model, NoPriceError, find_model
from budgetproof.reference import SpendLimitError
from budgetproof.vocabulary import InputError

PRIORITY = Mode("priority")


class UnboundedError(SpendLimitError, InputError):
    """Nothing says the most that a call can cost."""


def output_cap(name: str, role: Role, ask: Ask) -> int | None:
    most = role.output_cap(ask.estimate, summary=ask.purpose == "summary")
    if ask.fixed_cap:
        if ask.purpose == "turn" and most is not None and (ask.cap or 0) > most:
            raise _unbounded(name, f"its request is signed, so set max_tokens to {most:,}")
        return ask.cap
    return min((cap for cap in (ask.cap, most) if cap is not None), default=None)


def reservation(name: str, call: str, role: Role, ask: Ask, cap: int | None) -> Open:
    """The most that a call can be billed. Under no limit, what has no bound is estimated."""
    window, sent = ask.window or role.limits.window, ask.bound
    if cap is None and (role.limited or ask.needs_cap or (role.proved and role.peak is not None)):
        raise _unbounded(
            name,
            "nothing limits what a call generates; give it `output` in the design, or set the "
            "model's max_tokens",
        )
    if role.limited:
        if ask.unbounded:
            raise _unbounded(name, f"nothing limits the cost of {ask.unbounded}")
        if window is None and (sent is None or ask.rounds > 1):
            raise _unbounded(
                name,
                "only the model's window limits an attachment, a hosted tool or a stored "
                "history, and that is not known; give it a `window` in the design",
            )
    elif sent is None:
        sent = ask.estimate
    sent = ((window or 0) if sent is None else sent) + (window or 0) * (ask.rounds - 1)
    generated = ((cap or 0) + ask.predicted) * ask.copies * ask.rounds
    try:
        dollars = _dearest(role, ask, sent, generated) if role.priced else 0
    except NoPriceError as error:
        raise _unbounded(name, str(error)) from None
    return Open(
        agent=name,
        call=call,
        most=dollars if role.limits.dollars else sent + generated,
        tokens=sent + generated,
        dollars=dollars,
        context=0 if ask.purpose == "aside" else _context(name, role, ask, cap or 0),
        cap=cap or 0,
        purpose=ask.purpose,
        model=ask.model[:200] or (role.price.name if role.price else ""),
        cache=ask.cache,
        bytes_per_token=PLANNED_BYTES if ask.paid_by == "bytes" else 1,
        whole=0 if ask.paid_by == "provider" else sum(part.bound for part in ask.parts.values()),
        unmatched=sum(part.bound for part in ask.parts.values() if part.changes),
        room_by_bytes=not ask.countable and _must_be_bounded(role, ask, cap or 0),
    )


def room_for_output(role: Role, ask: Ask, cap: int) -> int:
    """A call that takes no cap needs room for all that it can generate only under a proof."""
    if ask.takes_room or _must_be_bounded(role, ask, cap):
        return max(cap, role.least_room)
    return 0


def _must_be_bounded(role: Role, ask: Ask, cap: int) -> bool:
    """Whether a proof rests on its size, and the provider does not keep that limit itself."""
    if not role.proved or role.peak is None:
        return False
    if role.pool is not None or ask.window is None:
        return True
    if not ask.output_besides:
        return ask.window > role.peak
    if role.least_room and not ask.takes_room:  # Its window stands for a limit on input.
        too_much = role.total_limit is not None and ask.window + cap > role.total_limit
        return too_much or ask.window + role.least_room > role.peak
    return ask.window + max(cap, role.least_room) > role.peak


def _context(name: str, role: Role, ask: Ask, cap: int) -> int:
    """What a call takes of its window and its pools: an estimate, or else a count or a bound."""
    room = room_for_output(role, ask, cap)
    likely = ask.estimate + room
    if not _must_be_bounded(role, ask, cap):
        return likely
    bounds = []
    if ask.window is not None:
        bounds.append(ask.window + (room if ask.output_besides else 0))
    sent = ask.estimate if ask.counted else ask.bound
    if sent is not None and ask.rounds == 1 and not ask.unbounded:
        bounds.append(sent + room)
    if not bounds:
        raise _unbounded(name, "nothing limits what an attachment or a hosted tool adds")
    return max(min(bounds), likely)


def _dearest(role: Role, ask: Ask, sent: int, generated: int) -> int:
    prices, now = tariff(price_for(role, ask), ask.model), datetime.now(UTC)
    return max(
        prices.dearest(
            sent, generated, now, mode=mode, cache=ask.cache, media=ask.media, uses=ask.uses
        )
        for mode in ([ask.mode, PRIORITY] if ask.open_tier else [ask.mode])
    )


def price_for(role: Role, ask: Ask) -> Model | None:
    """A price that is stated for an agent's own model says nothing of an embedding's."""
    listed = ask.purpose == "aside" and find_model(ask.model)
    return None if listed else role.price


def _unbounded(name: str, why: str) -> UnboundedError:
    return UnboundedError(f"{name} cannot call: {why}", "call-check", name)
