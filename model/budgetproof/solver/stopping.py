"""How work ends without an answer: a solver gives up, time runs out, or the user interrupts.

Python delivers a signal to the main thread only. So a long loop in a task of `Solvers.map` calls
`checkpoint`, and ends by the same exception as a question that the solver did not decide.
"""

from contextvars import ContextVar
from dataclasses import dataclass


class UndecidedError(Exception):
    """The solver did not decide an obligation."""

    def __init__(self, obligation: str, cause: str) -> None:
        super().__init__(f"{obligation}: {cause}" if obligation else cause)


class GaveUpError(UndecidedError):
    """The solver used up the effort that it was given. Another way may still decide the goal."""


class StoppedError(UndecidedError):
    """The whole run was interrupted, or is out of time."""

    def __init__(self, cause: str) -> None:
        super().__init__("", cause)


@dataclass
class Stop:
    """Shared by the threads of one run."""

    cause: str = ""
    """Empty while the run goes on."""


STOP: ContextVar[Stop | None] = ContextVar("stop", default=None)


def checkpoint() -> None:
    """Raise `StoppedError` if this thread's run has been stopped. Cheap enough for any loop."""
    if (stop := STOP.get()) and stop.cause:
        raise StoppedError(stop.cause)
