"""Checks that what a caller declares is well formed, and the words for its amounts."""

from itertools import compress, count
from operator import attrgetter, is_not

from budgetproof.prices import dollars_text
from budgetproof.vocabulary import FIGURES, Agent, InputError, Item, Range, Unstated

_NUMBERS = [name for name, figure in FIGURES.items() if figure.form in ("limit", "number")]
_WHOLE = (int, Unstated)
_numbers = attrgetter(*_NUMBERS)
_DEFAULTS = [FIGURES[name].default for name in _NUMBERS]


def whole(value: object) -> bool:
    return type(value) is int and value >= 0


def not_whole(what: str, value: object) -> str:
    return f"{what} must be a whole number of at least 0, not {value!r}"


def spend_text(agent: Agent, amount: int, unit: str = "") -> str:
    """An amount of spend: in dollars, or else a number followed by `unit`."""
    return dollars_text(amount) if agent.dollars else f"{amount:,}{unit}"


def check_agent(agent: Agent) -> None:
    if not isinstance(agent, Agent) or not isinstance(agent.name, str):
        raise InputError(f"expected an Agent whose name is text, not {agent!r}")
    numbers = _numbers(agent)
    for position in compress(count(), map(is_not, numbers, _DEFAULTS)):  # Those that are given.
        if type(value := numbers[position]) not in _WHOLE or value < 0:
            raise InputError(not_whole(f"{agent.name}: {_NUMBERS[position]}", value))
    if not (isinstance(agent.summary, Range) and whole(agent.summary.most)):
        raise InputError(f"{agent.name}: summary must be a Range of sizes, not {agent.summary!r}")
    for figure, value in (("parent", agent.parent), ("role", agent.role), ("task", agent.task)):
        if not (value is None or isinstance(value, str)):
            raise InputError(f"{agent.name}: {figure} must be text or None, not {value!r}")
    if agent.after != () or agent.reads != ():
        check_texts(f"{agent.name}: after", agent.after)
        check_texts(f"{agent.name}: reads", agent.reads)


def check_item(item: Item) -> None:
    if not isinstance(item, Item) or not isinstance(item.name, str):
        raise InputError(f"expected an Item whose name is text, not {item!r}")
    if not whole(item.tokens):
        raise InputError(not_whole(f"{item.name}: tokens", item.tokens))
    if not (item.handle is None or whole(item.handle)):
        raise InputError(not_whole(f"{item.name}: handle", item.handle))


def check_texts(what: str, texts: object) -> None:
    """A lone string is refused, or it would be read as its letters."""
    if not isinstance(texts, tuple | list) or (
        texts and not all(isinstance(text, str) for text in texts)
    ):
        raise InputError(f"{what} must be a tuple or list of strings, not {texts!r}")
