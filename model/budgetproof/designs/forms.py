"""The forms that a value can take. Each both reads a value and gives its JSON Schema."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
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
    flag,
    positive,
    quoted,
    require,
    shortened,
    shown,
)
from budgetproof.vocabulary import MODES, InputError, Mode, Range, suggestion

_DIGITS = r"[0-9]+(?:_[0-9]+)*|[1-9][0-9]{0,2}(?:[, \u00a0\u202f][0-9]{3})+"
_FIGURE = rf"^\s*((?:{_DIGITS})(?:\.[0-9]+)?)\s?([kKmM]?)\s*$"
_PERCENT = r"^\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s?%\s*$"
_MONEY = re.compile(r"[$€£]|USD")
_EXPONENTS = {"": 0, "k": 3, "m": 6}
_POINT_OR_SEPARATOR = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


@dataclass(frozen=True, slots=True)
class Form:
    """What one key accepts."""

    read: Reader
    schema: Mapping[str, object]

    def means(self, description: str) -> "Form":
        """This form, with the text that an editor shows for the key."""
        return replace(self, schema={"description": description, **self.schema})


def _figure(value: object, place: Place) -> int:
    number = value
    if isinstance(value, str | Decimal) and _POINT_OR_SEPARATOR.fullmatch(str(value).strip()):
        thousands = str(value).strip().replace(".", "_")
        raise error_at(
            place, f"{shown(value)} is ambiguous; write {thousands}, or leave out the decimals"
        )
    if isinstance(value, str) and (parts := re.match(_FIGURE, value)):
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


_positive = positive(_figure)


def _range(value: object, place: Place) -> Range:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2:
        raise expected("a figure or [least, most]", value, place)
    least, most = (_figure(end, place) for end in ends)
    if least > most:
        raise error_at(place, f"the range is reversed; write [{most:_}, {least:_}]")
    return Range(least, most)


def _fraction(value: object, place: Place) -> Fraction:
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        raise expected("a number from 0 to 1", value, place)
    if value != value or not 0 <= value <= 1:
        raise expected("a number from 0 to 1", value, place)
    if (rounded := round(Decimal(value), limits.DECIMALS)) != value:
        raise error_at(place, f"more decimals than the limit of {limits.DECIMALS}")
    return Fraction(rounded)


class Dollars(int):
    """A `spend` that was written in dollars, as picodollars."""


def _spend(value: object, place: Place) -> int:
    if not (isinstance(value, str) and _MONEY.search(value)):
        return _figure(value, place)
    try:
        return Dollars(parse_dollars(value))
    except InputError as error:
        raise error_at(place, str(error)) from error


def _fee(value: object, place: Place) -> int:
    if not (isinstance(value, str) and _MONEY.search(value)):
        plain = re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,12})?", str(value))
        raise expected(f'dollars, such as "${value if plain else 0.012}"', value, place)
    return _spend(value, place)


def _rate(value: object, place: Place) -> int:
    """From dollars for a million tokens, to picodollars for one."""
    if isinstance(value, bool) or not isinstance(value, int | Decimal | str):
        raise expected("dollars per million tokens, such as 3 or 0.25", value, place)
    if isinstance(value, str):
        picodollars = Fraction(_spend(value if "$" in value else f"${value}", place))
    elif value == value and 0 <= value <= limits.PRICE:
        picodollars = Fraction(round(Decimal(value), limits.DECIMALS)) * DOLLAR
    else:
        raise expected(f"dollars per million tokens, from 0 to {limits.PRICE:,}", value, place)
    if picodollars % 10**6:
        raise error_at(
            place, "more than 6 decimals; give the price of a million tokens, not of one"
        )
    return picodollars // 10**6


def _trigger(value: object, place: Place) -> int | Fraction:
    """Tokens, or a share of the window."""
    if isinstance(value, str) and (percent := re.match(_PERCENT, value)):
        if not 0 < (share := Fraction(percent[1]) / 100) <= 1:
            raise expected("a share of the window, above 0% and at most 100%", value, place)
        return share
    if (isinstance(value, Decimal) and value == value and 0 < value < 1) or "%" in str(value):
        raise expected('tokens, or a share of the window such as "85%" or "87.5%"', value, place)
    return _positive(value, place)


def _shares(value: object, place: Place) -> tuple[Fraction, Fraction]:
    ends = value if isinstance(value, list) else [value, value]
    percents = [re.match(_PERCENT, end) if isinstance(end, str) else None for end in ends]
    if len(ends) != 2 or not all(percents):
        raise expected('a share such as "80%", or two such as ["50%", "100%"]', value, place)
    lowest, highest = (Fraction(percent[1]) / 100 for percent in percents if percent)
    if lowest > highest:
        raise error_at(place, "the range is reversed; write the lowest share first")
    if lowest < Fraction(1, 100):
        raise error_at(place, 'a share must be at least 1%; half of the tokens is "50%"')
    return lowest, highest


def _name(value: object, place: Place) -> str:
    if not isinstance(value, str) or not value:
        raise expected("a name in quotes", value, place)
    if len(value) > limits.NAME_LENGTH:
        raise error_at(place, f"a name is longer than the limit of {limits.NAME_LENGTH} characters")
    return unicodedata.normalize("NFC", value)


def _names(value: object, place: Place) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(_name(name, place) for name in names))


DEFINITIONS = {
    "figure": {
        "anyOf": [
            {"type": "integer", "minimum": 0, "maximum": limits.FIGURE},
            {"type": "string", "pattern": _FIGURE},
        ]
    },
    "range": {
        "anyOf": [
            {"$ref": "#/$defs/figure"},
            {"type": "array", "items": {"$ref": "#/$defs/figure"}, "minItems": 2, "maxItems": 2},
        ]
    },
    "name": {"type": "string", "minLength": 1, "maxLength": limits.NAME_LENGTH},
    "names": {
        "anyOf": [{"$ref": "#/$defs/name"}, {"type": "array", "items": {"$ref": "#/$defs/name"}}]
    },
}

FIGURE = Form(_figure, {"$ref": "#/$defs/figure"})
POSITIVE = Form(_positive, {**FIGURE.schema, "not": {"const": 0}})
RANGE = Form(_range, {"$ref": "#/$defs/range"})
FRACTION = Form(_fraction, {"type": "number", "minimum": 0, "maximum": 1})
SPEND = Form(_spend, {"anyOf": [FIGURE.schema, {"type": "string", "pattern": r"^\s*\$"}]})
RATE = Form(_rate, {"type": ["number", "string"], "minimum": 0, "maximum": limits.PRICE})
TRIGGER = Form(_trigger, {"anyOf": [POSITIVE.schema, {"type": "string", "pattern": _PERCENT}]})
FEE = Form(_fee, {"type": "string", "pattern": r"^\s*\$"})
_SHARE = {"type": "string", "pattern": _PERCENT}
SHARES = Form(
    _shares, {"anyOf": [_SHARE, {"type": "array", "items": _SHARE, "minItems": 2, "maxItems": 2}]}
)
FLAG = Form(flag, {"type": "boolean"})
NAME = Form(_name, {"$ref": "#/$defs/name"})
NAMES = Form(_names, {"$ref": "#/$defs/names"})


def one_of(*choices: str) -> Form:
    """One of some words, in which `-` and `_` are the same."""

    def read(value: object, place: Place) -> str:
        word = value.replace("_", "-") if isinstance(value, str) else ""
        if word not in choices:
            advice = suggestion(shortened(word).lower(), choices)
            raise expected(" or ".join(map(quoted, choices)), value, place, advice)
        return word

    return Form(read, {"enum": list(choices)})


def some_of(*choices: str) -> Form:
    """A list of some words, or one by itself."""
    one = one_of(*choices)

    def read(value: object, place: Place) -> frozenset[str]:
        return frozenset(
            one.read(x, place) for x in (value if isinstance(value, list) else [value])
        )

    return Form(read, {"anyOf": [one.schema, {"type": "array", "items": one.schema}]})


def mode(modes: tuple[Mode, ...]) -> Form:
    """True, false, or one of a rule's named modes."""
    named = [choice for choice in modes if isinstance(choice, str)]

    def read(value: object, place: Place) -> Mode:
        if isinstance(value, bool) or (isinstance(value, str) and value in named):
            return value
        choices = ", ".join([*map(quoted, named), "true or false"])
        raise expected(choices, value, place, suggestion(shown(value).strip('"').lower(), named))

    return Form(read, {"enum": [True, False, *named]}) if named else FLAG


def table(forms: Mapping[str, Form], *, required: tuple[str, ...] = ()) -> Form:
    """A table with fixed keys, in which `-` and `_` are the same."""
    spellings = {
        spelling: key
        for key in forms
        for spelling in (key, key.replace("_", "-"), key.replace("-", "_"))
    }

    def read(value: object, place: Place) -> dict[str, Any]:
        result = {}
        for written, entry in entries(value, place, "a table").items():
            key = spellings.get(written.replace("_", "-"))
            if key is None:
                raise error_at((*place, written), _unknown(written, entry, place, forms))
            if key in result:
                raise error_at((*place, written), f"{key} is given twice, in two spellings")
            result[key] = forms[key].read(entry, (*place, written))
        require(result, place, required)
        return result

    schema = {
        "type": "object",
        "properties": {spelling: forms[key].schema for spelling, key in spellings.items()},
        "additionalProperties": False,
    }
    return Form(read, {**schema, "required": list(required)} if required else schema)


def _unknown(key: str, entry: object, place: Place, known: Collection[str]) -> str:
    """Why a key is not known here, as far as can be guessed."""
    if key.replace("_", "-") in ("all", "guard", *MODES):
        return "belongs under a line that says [rules]"
    if key == "waive":
        return "belongs at the top of the file, before the first line in square brackets"
    if nearest := suggestion(shortened(key).lower(), known):
        return f"unknown key{nearest}"
    if isinstance(entry, dict) and len(place) == 2:
        name = dotted(place[0], shortened(f"{place[1]}.{key}"))
        return f"unknown table; if the name has a dot in it, put it in quotes: [{name}]"
    listed = textwrap.shorten(", ".join(known), 200, placeholder=" and more")
    return f"unknown key; the keys here are {listed}"


def by_name(form: Form) -> Form:
    """A table whose keys are the user's own names."""

    def read(value: object, place: Place) -> dict[str, Any]:
        result = {}
        for written, entry in entries(value, place, "a table").items():
            name = _name(written, (*place, written))
            if name in result:
                raise error_at((*place, name), "given twice, in two Unicode spellings")
            result[name] = form.read(entry, (*place, name))
        return result

    return Form(
        read, {"type": "object", "propertyNames": NAME.schema, "additionalProperties": form.schema}
    )
