"""Checks that what a caller declares is well formed, and the words for its amounts."""

from operator import attrgetter

from budgetproof.prices import dollars_text
from budgetproof.vocabulary import FIGURES, Agent, InputError, Item, Range, Unstated

_AMOUNTS = [name for name, figure in FIGURES.items() if figure.form == "number"]
_LIMITS = [name for name, figure in FIGURES.items() if figure.form == "limit"]
_RANGES = ("summary", "tool_results", "calls", "call_cost")
"""The ranges whose upper end the books read."""
_amounts, _limits = attrgetter(*_AMOUNTS), attrgetter(*_LIMITS)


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
    for value in _amounts(agent):
        if (type(value) is not int and type(value) is not Unstated) or value < 0:
            raise _bad_figure(agent, _AMOUNTS, value)
    for value in _limits(agent):
        if value is not None and (type(value) is not int or value < 0):
            raise _bad_figure(agent, _LIMITS, value)
    for figure in _RANGES:
        if not (isinstance(sizes := getattr(agent, figure), Range) and whole(sizes.most)):
            raise InputError(f"{agent.name}: {figure} must be a Range of sizes, not {sizes!r}")
    for figure, value in (("parent", agent.parent), ("role", agent.role), ("task", agent.task)):
        if not (value is None or isinstance(value, str)):
            raise InputError(f"{agent.name}: {figure} must be text or None, not {value!r}")
    if agent.after != () or agent.reads != ():
        check_texts(f"{agent.name}: after", agent.after)
        check_texts(f"{agent.name}: reads", agent.reads)


def _bad_figure(agent: Agent, figures: list[str], value: object) -> InputError:
    figure = next(figure for figure in figures if getattr(agent, figure) is value)
    return InputError(not_whole(f"{agent.name}: {figure}", value))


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
