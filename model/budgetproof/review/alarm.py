"""Stopping solvers when the time is up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer


@contextmanager
def alarm_after(seconds: float, stop: Callable[[], None]) -> Iterator[Timer]:
    """Call `stop` unless the block ends first. The timer is alive until then."""
    timer = Timer(seconds, stop)
    timer.start()
    try:
        yield timer
    finally:
        timer.cancel()
