"""Reading records that users wrote: designs, fixtures, saved keepers and an adapter's answers.

A reader takes a parsed value and its place. It returns what the value means, or raises an
`InputError` such as "events[3].tokens: expected a whole number, not true".
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from budgetproof.vocabulary import InputError, suggestion

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

Reader = Callable[[object, Place], Any]

_BARE = re.compile(r"[A-Za-z0-9_-]+")
_HUGE = 10**30


class JsonObject(dict[str, Any]):
    """An object in which no key is repeated. Messages call any other mapping a table."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        if len(self) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"the key {key!r} is given twice in one object")


@contextmanager
def in_file(source: object) -> Iterator[None]:
    """Put a file's name before any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def parse_json(text: str, noun: str, **hooks: Any) -> Any:
    """`noun` is what the text should be, such as "a fixture". `hooks` go to `json.loads`."""
    try:
        return json.loads(text, **hooks)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not JSON, or cut short: {error.msg}") from error
    except RecursionError as error:
        raise InputError(f"not {noun}: nested too deeply") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"not {noun}: {error}") from error


def quoted(text: str) -> str:
    """Text as a TOML or JSON string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def dotted(*place: str | int) -> str:
    """Such as `agents."a.b".count` or `events[3].agent`."""
    parts = (
        f"[{x}]" if isinstance(x, int) else f".{x if _BARE.fullmatch(x) else quoted(x)}"
        for x in place
    )
    return "".join(parts).removeprefix(".")


def shortened(text: str) -> str:
    """As much of a user's text as a message can hold."""
    return text if len(text) <= 80 else f"{text[:77]}..."


def shown(value: object) -> str:
    """A user's value in a message."""
    match value:
        case bool() | None:
            return json.dumps(value)
        case str():
            return quoted(shortened(value))
        case list():
            return f"a list of {len(value)}"
        case dict():
            return "an object" if isinstance(value, JsonObject) else "a table"
        case int() if abs(value) > _HUGE:
            return "a huge number"
    return shortened(str(value))


def error_at(place: Place, cause: str) -> InputError:
    """An error that names its place."""
    message = f"{dotted(*(shortened(x) if isinstance(x, str) else x for x in place))}: {cause}"
    return InputError(message.encode(errors="backslashreplace").decode())


def expected(what: str, value: object, place: Place, advice: str = "") -> InputError:
    return error_at(place, f"expected {what}, not {shown(value)}{advice}")


def flag(value: object, place: Place) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value, place)
    return value


def text(value: object, place: Place) -> str:
    if not isinstance(value, str) or re.search("[\ud800-\udfff]", value):
        raise expected("text", value, place)
    return value


def whole_number(value: object, place: Place) -> int:
    if isinstance(value, float) and value.is_integer() and value <= 2**53:
        value = int(value)
    if type(value) is not int or not 0 <= value <= _HUGE:
        raise expected(f"a whole number from 0 to {_HUGE:.0e}", value, place)
    return value


def positive(read: Callable[[object, Place], int]) -> Callable[[object, Place], int]:
    """A reader of numbers that refuses 0 too."""

    def read_positive(value: object, place: Place) -> int:
        if (number := read(value, place)) == 0:
            raise error_at(place, "must be at least 1")
        return number

    return read_positive


def known(value: object, place: Place, names: Collection[str], noun: str) -> str:
    """One of the `names` of some `noun`, such as "item"."""
    if (name := text(value, place)) not in names:
        raise error_at(place, f"no {noun} is called {name[:80]!r}{suggestion(name[:80], names)}")
    return name


def members(value: object, place: Place) -> Iterator[tuple[object, Place]]:
    """Each member of a list, with its place."""
    if not isinstance(value, list | tuple):
        raise expected("a list", value, place)
    return ((member, (*place, position)) for position, member in enumerate(value))


def entries(value: object, place: Place, noun: str = "an object") -> dict[str, Any]:
    """A mapping with any keys."""
    if not isinstance(value, dict):
        raise expected(noun, value, place)
    return value


def record(
    value: object, place: Place, readers: Mapping[str, Reader], required: Collection[str] = ()
) -> dict[str, Any]:
    """A mapping with fixed keys, in which each value is read by the reader of its key."""
    found = {}
    for key, entry in entries(value, place).items():
        if key not in readers:
            raise error_at((*place, key), f"no such key{suggestion(key[:80], readers)}")
        found[key] = readers[key](entry, (*place, key))
    require(found, place, required)
    return found


def require(found: Collection[str], place: Place, keys: Collection[str]) -> None:
    for key in keys:
        if key not in found:
            raise error_at((*place, key), "missing")
