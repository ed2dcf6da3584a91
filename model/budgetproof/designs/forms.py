"""The forms that a value in a design file can take. Each is a `Reader`."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from budgetproof.designs import limits
from budgetproof.prices import DOLLAR, parse_dollars
from budgetproof.validation import (
    Place,
    Reader,
    dotted,
    entries,
    error_at,
    expected,
    positive,
    quoted,
    require,
    shortened,
    shown,
)
from budgetproof.vocabulary import MODES, InputError, Mode, Range, suggestion

_DIGITS = r"[0-9]+(?:_[0-9]+)*|[1-9][0-9]{0,2}(?:[, \u00a0\u202f][0-9]{3})+"
FIGURE_PATTERN = rf"^\s*((?:{_DIGITS})(?:\.[0-9]+)?)\s?([kKmM]?)\s*$"
PERCENT_PATTERN = r"^\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s?%\s*$"
_MONEY = re.compile(r"[$€£]|USD")
_EXPONENTS = {"": 0, "k": 3, "m": 6}
_POINT_OR_SEPARATOR = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


def figure(value: object, place: Place) -> int:
    number = value
    if isinstance(value, str | Decimal) and _POINT_OR_SEPARATOR.fullmatch(str(value).strip()):
        thousands = str(value).strip().replace(".", "_")
        raise error_at(
            place, f"{shown(value)} is ambiguous; write {thousands}, or leave out the decimals"
        )
    if isinstance(value, str) and (parts := re.match(FIGURE_PATTERN, value)):
        number = Decimal(f"{re.sub('[^0-9.]', '', parts[1])}e{_EXPONENTS[parts[2].lower()]}")
    if isinstance(number, bool) or not isinstance(number, int | Decimal) or number != number:
        raise expected('a whole number of 0 or more, such as 200_000 or "200k"', value, place)
    if number < 0:
        raise error_at(place, f"cannot be negative, but is {shown(value)}")
    if number > limits.FIGURE:
        raise error_at(place, f"above the limit of {limits.FIGURE:,}")
    if number != int(number):
        raise expected("a whole number", value, place)
    return int(number)


positive_figure = positive(figure)


def figure_range(value: object, place: Place) -> Range:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2:
        raise expected("a figure or [least, most]", value, place)
    least, most = (figure(end, place) for end in ends)
    if least > most:
        raise error_at(place, f"the range is reversed; write [{most:_}, {least:_}]")
    return Range(least, most)


def fraction(value: object, place: Place) -> Fraction:
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        raise expected("a number from 0 to 1", value, place)
    if value != value or not 0 <= value <= 1:
        raise expected("a number from 0 to 1", value, place)
    if (rounded := round(Decimal(value), limits.DECIMALS)) != value:
        raise error_at(place, f"more decimals than the limit of {limits.DECIMALS}")
    return Fraction(rounded)


class Dollars(int):
    """A `spend` that was written in dollars, as picodollars."""


def spend(value: object, place: Place) -> int:
    if not (isinstance(value, str) and _MONEY.search(value)):
        return figure(value, place)
    try:
        return Dollars(parse_dollars(value))
    except InputError as error:
        raise error_at(place, str(error)) from error


def fee(value: object, place: Place) -> int:
    if not (isinstance(value, str) and _MONEY.search(value)):
        plain = re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,12})?", str(value))
        raise expected(f'dollars, such as "${value if plain else 0.012}"', value, place)
    return spend(value, place)


def rate(value: object, place: Place) -> int:
    """From dollars for a million tokens, to picodollars for one."""
    if isinstance(value, bool) or not isinstance(value, int | Decimal | str):
        raise expected("dollars per million tokens, such as 3 or 0.25", value, place)
    if isinstance(value, str):
        picodollars = Fraction(spend(value if "$" in value else f"${value}", place))
    elif value == value and 0 <= value <= limits.PRICE:
        picodollars = Fraction(round(Decimal(value), limits.DECIMALS)) * DOLLAR
    else:
        raise expected(f"dollars per million tokens, from 0 to {limits.PRICE:,}", value, place)
    if picodollars % 10**6:
        raise error_at(
            place, "more than 6 decimals; give the price of a million tokens, not of one"
        )
    return picodollars // 10**6


def trigger(value: object, place: Place) -> int | Fraction:
    """Tokens, or a share of the window."""
    if isinstance(value, str) and (percent := re.match(PERCENT_PATTERN, value)):
        if not 0 < (share := Fraction(percent[1]) / 100) <= 1:
            raise expected("a share of the window, above 0% and at most 100%", value, place)
        return share
    if (isinstance(value, Decimal) and value == value and 0 < value < 1) or "%" in str(value):
        raise expected('tokens, or a share of the window such as "85%" or "87.5%"', value, place)
    return positive_figure(value, place)


def shares(value: object, place: Place) -> tuple[Fraction, Fraction]:
    ends = value if isinstance(value, list) else [value, value]
    percents = [re.match(PERCENT_PATTERN, end) if isinstance(end, str) else None for end in ends]
    if len(ends) != 2 or not all(percents):
        raise expected('a share such as "80%", or two such as ["50%", "100%"]', value, place)
    lowest, highest = (Fraction(percent[1]) / 100 for percent in percents if percent)
    if lowest > highest:
        raise error_at(place, "the range is reversed; write the lowest share first")
    if lowest < Fraction(1, 100):
        raise error_at(place, 'a share must be at least 1%; half of the tokens is "50%"')
    return lowest, highest


def name(value: object, place: Place) -> str:
    if not isinstance(value, str) or not value:
        raise expected("a name in quotes", value, place)
    if len(value) > limits.NAME_LENGTH:
        raise error_at(place, f"a name is longer than the limit of {limits.NAME_LENGTH} characters")
    return unicodedata.normalize("NFC", value)


def names(value: object, place: Place) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name(each, place) for each in _listed(value)))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


class OneOf:
    """One of some words, in which `-` and `_` are the same."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def __call__(self, value: object, place: Place) -> str:
        word = value.replace("_", "-") if isinstance(value, str) else ""
        if word not in self.choices:
            advice = suggestion(shortened(word).lower(), self.choices)
            raise expected(" or ".join(map(quoted, self.choices)), value, place, advice)
        return word


class SomeOf:
    """A list of some words, or one by itself."""

    def __init__(self, *choices: str) -> None:
        self.one = OneOf(*choices)

    def __call__(self, value: object, place: Place) -> frozenset[str]:
        return frozenset(self.one(each, place) for each in _listed(value))


class RuleMode:
    """True, false, or one of a rule's named modes."""

    def __init__(self, modes: tuple[Mode, ...]) -> None:
        self.named = [choice for choice in modes if isinstance(choice, str)]

    def __call__(self, value: object, place: Place) -> Mode:
        if isinstance(value, bool) or (isinstance(value, str) and value in self.named):
            return value
        choices = ", ".join([*map(quoted, self.named), "true or false"])
        advice = suggestion(shown(value).strip('"').lower(), self.named)
        raise expected(choices, value, place, advice)


class ByName:
    """A table whose keys are the user's own names."""

    def __init__(self, form: Reader) -> None:
        self.form = form

    def __call__(self, value: object, place: Place) -> dict[str, Any]:
        result = {}
        for written, entry in entries(value, place, "a table").items():
            key = name(written, (*place, written))
            if key in result:
                raise error_at((*place, key), "given twice, in two Unicode spellings")
            result[key] = self.form(entry, (*place, key))
        return result


class ByKey:
    """A table with fixed keys, in which `-` and `_` are the same."""

    def __init__(self, forms: Mapping[str, Reader], *, required: tuple[str, ...] = ()) -> None:
        self.forms, self.required = forms, required
        self._keys = {key.replace("_", "-"): key for key in forms}

    def __call__(self, value: object, place: Place) -> dict[str, Any]:
        result = {}
        for written, entry in entries(value, place, "a table").items():
            key = self._keys.get(written.replace("_", "-"))
            if key is None:
                raise error_at((*place, written), _unknown(written, entry, place, self.forms))
            if key in result:
                raise error_at((*place, written), f"{key} is given twice, in two spellings")
            result[key] = self.forms[key](entry, (*place, written))
        require(result, place, self.required)
        return result


def _unknown(key: str, entry: object, place: Place, known: Collection[str]) -> str:
    """Why a key is not known here, as far as can be guessed."""
    if key.replace("_", "-") in ("all", "guard", *MODES):
        return "belongs under a line that says [rules]"
    if key == "waive":
        return "belongs at the top of the file, before the first line in square brackets"
    if nearest := suggestion(shortened(key).lower(), known):
        return f"unknown key{nearest}"
    if isinstance(entry, dict) and len(place) == 2:
        whole = dotted(place[0], shortened(f"{place[1]}.{key}"))
        return f"unknown table; if the name has a dot in it, put it in quotes: [{whole}]"
    listed = textwrap.shorten(", ".join(known), 200, placeholder=" and more")
    return f"unknown key; the keys here are {listed}"
