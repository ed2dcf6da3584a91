"""The two ways in which a command ends without a verdict."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, an argument or a call is malformed. Commands exit with 2."""


class ContradictionError(RuntimeError):
    """The model and the reference disagree, or two solvers do. Commands exit with 4."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message that offers the nearest known word, if one is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
