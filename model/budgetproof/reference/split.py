"""The depth split, which proposes the pools of a layer's children."""

from fractions import Fraction
from math import floor

from budgetproof.vocabulary import InputError


def split(
    pool: int, *, depth: int, fanout: int, keep: Fraction, decay: Fraction, minimum: int = 0
) -> tuple[int, int]:
    """What a layer keeps of its pool, and what each of its `fanout` children gets."""
    for name, value, least in (
        ("pool", pool, 0),
        ("depth", depth, 0),
        ("fanout", fanout, 1),
        ("minimum", minimum, 0),
    ):
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    for name, ratio in (("keep", keep), ("decay", decay)):
        if not isinstance(ratio, Fraction | int) or ratio < 0:
            raise InputError(f"{name} must be a Fraction of at least 0, not {ratio!r}")
    kept = min(max(floor(pool * keep * decay**depth), minimum), pool)
    return kept, (pool - kept) // fanout
