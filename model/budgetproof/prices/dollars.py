"""Sums of money, as users write and read them."""

import re

from budgetproof.vocabulary import InputError

DOLLAR = 10**12

_AMOUNT = re.compile(r"\$\s*([1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d{3})*|(?=\.))(?:\.(\d+))?", re.ASCII)
_MOST_DOLLARS = 10**9


def parse_dollars(text: str) -> int:
    """The picodollars in a sum such as "$10" or "$1,000.50"."""
    written = " ".join(text.split())
    amount = _AMOUNT.fullmatch(written) if len(written) < 40 else None
    if amount is None:
        raise InputError(f"{text[:40]!r} is not a sum of dollars: {_fault(written)}")
    whole, decimals = int(amount[1].replace(",", "") or 0), amount[2] or ""
    if decimals == "000" and 0 < whole < 1000:
        raise InputError(f'{text!r} is ambiguous: write "${whole}" or "${whole},000"')
    if len(decimals) > 12:
        raise InputError(f"{text!r} has more than the limit of 12 decimals")
    if whole > _MOST_DOLLARS:
        raise InputError(f"{text!r} is above the limit of ${_MOST_DOLLARS:,}")
    return whole * DOLLAR + int(decimals.ljust(12, "0"))


def dollars_text(picodollars: int, *, round_up: bool = False) -> str:
    """A sum to the cent, or to two significant digits below 10 cents. Round an upper bound up."""
    size = abs(picodollars)
    decimals = min(12, max(2, 14 - len(str(size)))) if size else 2
    unit = 10 ** (12 - decimals)
    units = abs(-(-picodollars // unit)) if round_up else (size + unit // 2) // unit
    whole, part = divmod(units, 10**decimals)
    digits = f"{part:0{decimals}}".rstrip("0").ljust(2, "0")
    return f"{'-' * (picodollars < 0)}${whole:,}.{digits}"


def dollars_json(picodollars: int) -> float:
    """A sum in dollars, as the nearest number that JSON can hold."""
    return picodollars / DOLLAR


def _fault(written: str) -> str:
    if re.match(r"[-\u2212]|\$ ?[-\u2212]", written):
        return "it cannot be negative"
    if re.fullmatch(r"\$ ?[\d.,]*,[\d.,]*", written):
        return 'a comma may only group thousands, and a point marks decimals, as in "$1,000.50"'
    return 'write a dollar sign and then the amount, as in "$10" or "$0.25"'
