"""Names as plain text.

A member of a `str` enum equals its value, but `str()` and messages give `Docs.SPEC` for it. The
books therefore hold only the values.
"""

from dataclasses import replace
from typing import Any, TypeVar

from budgetproof.vocabulary import FIGURES, Agent, Item

T = TypeVar("T")

_TEXTS = ("name", *(name for name, figure in FIGURES.items() if figure.form == "name"))
_LISTS = tuple(name for name, figure in FIGURES.items() if figure.form == "names")


def plain(name: T) -> T:
    """Anything but text is left for the checks to refuse."""
    return str.__str__(name) if isinstance(name, str) else name  # type: ignore[return-value]


def plain_item(item: Item) -> Item:
    return replace(item, name=plain(item.name)) if isinstance(item, Item) else item


def plain_agent(agent: Agent) -> Agent:
    if not isinstance(agent, Agent):
        return agent
    changes: dict[str, Any] = {}
    for figure in _TEXTS:
        if (name := getattr(agent, figure)) is not None and type(name) is not str:
            changes[figure] = plain(name)
    for figure in _LISTS:
        if (names := getattr(agent, figure)) != () and isinstance(names, tuple | list):
            changes[figure] = tuple(map(plain, names))
    return replace(agent, **changes) if changes else agent
