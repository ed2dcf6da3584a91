"""One revision's answers about itself. `diff` runs this package of each revision that it compares.

Each function under `@answers` is a request of `protocol`.
"""

from collections.abc import Callable
from typing import TypeVar

from budgetproof.review import protocol

Answer = TypeVar("Answer", bound=Callable[..., object])
ANSWERS: dict[str, Callable[..., object]] = {"version": lambda: protocol.VERSION}


def answers(function: Answer) -> Answer:
    ANSWERS[function.__name__] = function
    return function
