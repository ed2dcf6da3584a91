"""What the harness may ask of an adapter, in Python or over JSON lines."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from budgetproof.conformance.errors import AdapterError
from budgetproof.strict_json import known, members
from budgetproof.validation import entries
from budgetproof.vocabulary import EVENT_KINDS, EVENTS, Tree

VERSION = 1
LIMITS = ("window", "pool", "spend", "fuel", "slots")
COUNTS = ("repeats", "retries")
"""Limits that every agent has. Code is held to one only if both it and the agent state it."""
FIELDS: Mapping[str, tuple[str, ...]] = {
    name: ("agent", *kind.fields, "cost") if kind.priced else ("agent", *kind.fields)
    for name, kind in EVENT_KINDS.items()
} | {"spawn": ("agent",), "answer": ("agent", "tokens", "cost")}
"""What an adapter is told of each event. `cost` is a call's maximum, or its bill in `answer`."""
CUT_OFF = "cut-off"
"""Tells an adapter that an agent's next `answer` was cut off."""
IMPLIED = frozenset({"spawn", "return"})
"""Events that need no method: without one, a spawn and a return of 0 tokens are accepted."""
STAND_INS: Mapping[str, str] = {"call": "begin", "compact": "begin", "answer": "settle"}
"""How an adapter without the loop's events is told of them, with the `cost` as `tokens`."""
_ABOUT_CONTEXT = ("work", "tools", "turn", "join", "return")
REPORTS: Mapping[str, type] = {
    "charged": int,
    "settled": int,
    "reserved": int,
    "ok": bool,
    "unresolved": int,
}
"""What an adapter may be asked about an agent, with the type of the answer."""


class Link(Protocol):
    """A way to an adapter."""

    def ask(self, op: str, **fields: Any) -> Any:
        """The adapter's answer, or else `RefusedError`, `UnsupportedError` or `AdapterError`."""


@dataclass(frozen=True)
class Abilities:
    """The events and reports that an adapter takes, and the limits that its code has."""

    ops: frozenset[str]
    limits: frozenset[str]
    about: str = ""

    def plus(self, names: Collection[str]) -> "Abilities":
        """These with more events, reports or limits."""
        limits = set(names) & set(LIMITS)
        return replace(self, ops=self.ops | set(names) - limits, limits=self.limits | limits)

    def played(self, tree: Tree) -> "Abilities":
        """These, with the events that can be played on this tree without a method of their own.

        If the code limits or reports nothing of context here, a loop's call is like any other.
        """
        limits = self.limits & limits_in(tree)
        if not limits or limits & {"window", "pool"} or self.ops & {"charged", "ok", "unresolved"}:
            return self
        plain = "begin" in self.ops and "call" not in self.ops
        return self.plus([*_ABOUT_CONTEXT, *(STAND_INS if plain else ())])

    def tailor(self, tree: Tree) -> Tree:
        """The tree without the limits that the code does not have."""
        absent: dict[str, Any] = dict.fromkeys(limits_in(tree) - self.limits)
        return Tree(tuple(replace(x, **absent) if absent else x for x in tree.agents), tree.items)


def limits_in(tree: Tree) -> set[str]:
    return {limit for limit in LIMITS for x in tree.agents if getattr(x, limit) is not None}


def says_dropped(answer: object) -> bool:
    """Whether an event was answered with `{"dropped": {"tokens": 2, "items": ["doc"]}}`."""
    return isinstance(answer, dict) and isinstance(answer.get("dropped"), dict)


def greet(link: Link) -> Abilities:
    """Ask an adapter what it can do."""
    answer = entries(link.ask("hello", version=VERSION), ("hello",))
    for key, names, noun in (
        ("ops", (*EVENTS, CUT_OFF, *REPORTS), "event or report"),
        ("limits", (*LIMITS, *COUNTS), "limit"),
    ):
        for name, place in members(answer.get(key), ("hello", key)):
            known(name, place, names, noun)
    ops = frozenset(answer["ops"])
    for first, second in (("begin", "settle"), ("call", "answer")):
        if (first in ops) != (second in ops):
            raise AdapterError(f"it must have both {first} and {second}, or neither")
    return Abilities(ops, frozenset(answer["limits"]), str(answer.get("about", "")))
