"""Code that trims a window in place of refusing: what it says it dropped leaves the truth."""

from typing import Any

from budgetproof.conformance.errors import AdapterError
from budgetproof.reference import Monitor
from budgetproof.reference.breaches import in_state
from budgetproof.reference.machine import KINDS, Machine
from budgetproof.reference.truth import Truth
from budgetproof.strict_json import members, record, text, whole_number
from budgetproof.validation import Reader
from budgetproof.vocabulary import Breach, Event


def trim(
    monitor: Monitor, progress: Machine, event: Event, answer: Any, breaches: list[Breach]
) -> tuple[list[Breach], int]:
    """Take what was dropped out of the window that an accepted event has filled.

    Gives the event's `breaches` as they are after that, and the tokens dropped in all. Dropping is
    held to the standard of a refusal: there must have been no room, and a floor must be left alone.
    """
    truth = monitor.truths[event.agent]
    if event.kind in ("return", "truncate") and truth.parent:
        truth = truth.parent
    name, held, used = truth.agent.name, truth.occupancy, truth.used
    had_room, floor = truth.due_fits_limits(), truth.agent.floor
    if event.kind in ("call", "compact"):
        raise AdapterError("a call has been priced by its history, so it cannot drop any")
    tokens, items = _checked(answer["dropped"], truth)
    for item in items:
        progress.accounts[name].holds.remove(item)
        monitor.observe(Event("evict", name, item=item))
    in_items = sum(progress.items[item].tokens for item in truth.holds)
    if tokens > (rest := truth.history - in_items):
        raise AdapterError(f"it dropped {tokens:,} tokens, but {name} holds {rest:,} besides items")
    context = truth.context
    received = min(tokens, context.received)
    transcript = min(tokens - received, context.transcript)
    truth.move(
        context._replace(
            received=context.received - received,
            transcript=context.transcript - transcript,
            drawn=context.drawn - (tokens - received - transcript),
        )
    )
    dropped = held - truth.occupancy
    progress.accounts[name].history -= dropped
    found = [breach for breach in breaches if breach.limit is None] + in_state(truth)
    if event.kind == "join":
        found += KINDS["join"].breaks_if_accepted(monitor, truth, event)
    if dropped and had_room:
        reason = f"{name} lost {dropped:,} to trimming, though it fits beside every promise"
        found.append(Breach("no-needless-refusal", name, reason))
    elif truth.used < used <= floor:
        reason = f"{name} was trimmed while using {used:,} of a floor of {floor:,}"
        found.append(Breach("floors-honoured", name, reason))
    return found, dropped


def _checked(dropped: dict[str, Any], truth: Truth) -> tuple[int, set[str]]:
    readers: dict[str, Reader] = {"tokens": whole_number, "items": members}
    found = record(dropped, ("dropped",), readers)
    tokens, items = found.get("tokens", 0), [text(*each) for each in found.get("items", ())]
    for item in items:
        if item not in truth.holds:
            raise AdapterError(f"it dropped {item!r:.80}, which {truth.agent.name} does not hold")
    return tokens, set(items)
