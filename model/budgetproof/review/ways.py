"""The ways in which one event, in one state, can differ between two revisions."""

from collections.abc import Callable
from typing import NamedTuple

from budgetproof.review.graph import differ
from budgetproof.review.protocol import Json
from budgetproof.terms import Bool, all_of, any_of, not_


class Way(NamedTuple):
    id: str
    words: str
    change: str
    weaker: bool
    test: Callable[[Json, Json], Bool]
    """Takes the old outcome and the new one."""
    implied_by: str | None = None
    """Another way, after which this one says nothing more."""


def _only_possible(one: Json, other: Json) -> Bool:
    return all_of(one["possible"], not_(other["possible"]))


def _only_accepted(one: Json, other: Json) -> Bool:
    return all_of(one["possible"], other["possible"], one["accepted"], not_(other["accepted"]))


def _alike(old: Json, new: Json) -> Bool:
    return all_of(old["possible"], new["possible"], old["accepted"] == new["accepted"])


def _other_rule(old: Json, new: Json) -> Bool:
    return _alike(old, new) & differ(old["refused_by"], new["refused_by"])


def _other_state(old: Json, new: Json) -> Bool:
    return _alike(old, new) & differ(old["after"], new["after"])


def _other_attempt(old: Json, new: Json) -> Bool:
    return all_of(_alike(old, new), not_(old["accepted"]), differ(old["attempt"], new["attempt"]))


def _judged_otherwise(old: Json, new: Json) -> Bool:
    same_rule = not_(differ(old["refused_by"], new["refused_by"]))
    told = any_of(old["size"] != new["size"], same_rule & (old["for_room"] != new["for_room"]))
    return _alike(old, new) & told


WAYS = (
    Way("accepted", "now accepted", "looser", True, lambda old, new: _only_accepted(new, old)),
    Way("possible", "now possible", "looser", True, lambda old, new: _only_possible(new, old)),
    Way("refused", "now refused", "stricter", False, _only_accepted),
    # Every proof then covers fewer schedules, as if it had one more assumption.
    Way("impossible", "no longer possible, so not covered", "stricter", True, _only_possible),
    Way("state", "followed by another state", "changed effect", False, _other_state),
    Way("rule", "refused by another rule", "changed effect", False, _other_rule),
    Way("attempt", "checked on another state", "changed effect", False, _other_attempt, "state"),
    Way("judged", "judged otherwise by guarantees", "changed effect", True, _judged_otherwise),
)
"""If none of these can happen, the event is equivalent."""
