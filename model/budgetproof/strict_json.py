"""Readers for JSON in a format of ours: fixtures, saved keepers and an adapter's answers."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from budgetproof.validation import HUGE, Place, Reader, entries, error_at, expected, require
from budgetproof.vocabulary import InputError, suggestion


class JsonObject(dict[str, Any]):
    """An object in which no key is repeated."""

    noun = "an object"
    """What messages call it. Any other mapping is a table."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        if len(self) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"the key {key!r} is given twice in one object")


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


def text(value: object, place: Place) -> str:
    if not isinstance(value, str) or re.search("[\ud800-\udfff]", value):
        raise expected("text", value, place)
    return value


def whole_number(value: object, place: Place) -> int:
    if isinstance(value, float) and value.is_integer() and value <= 2**53:
        value = int(value)
    if type(value) is not int or not 0 <= value <= HUGE:
        raise expected(f"a whole number from 0 to {HUGE:.0e}", value, place)
    return value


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
