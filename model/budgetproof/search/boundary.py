"""The one search for the number at which something stops holding."""

from collections.abc import Callable, Collection


def boundary(
    good: int, bad: int, holds: Callable[[int], object], guesses: Collection[int] = ()
) -> int:
    """A number that `holds`, next to one on the side of `bad` that does not.

    It is taken to hold of `good` and not of `bad`, and neither is asked. If it changes more than
    once between them, any of those places may be found.

    Each guess is tried first, and then its neighbour, so a right one costs two questions. Where
    `bad` is the smaller, steps up from it double at most: a limit that has to rise is seldom far
    off, while `good` may be the largest number that a design can have.
    """
    ahead, reach = list(guesses), max(bad, 1)
    while abs(good - bad) > 1:
        ahead = [x for x in ahead if min(good, bad) < x < max(good, bad)]
        middle = (good + bad) // 2
        if ahead:
            middle = ahead.pop(0)
        elif bad < good:
            middle, reach = min(middle, bad + reach), 2 * reach
        guessed = middle in guesses
        good, bad = (middle, bad) if holds(middle) else (good, middle)
        if guessed:
            ahead.insert(0, middle + (1 if (middle == good) == (bad > good) else -1))
    return good
