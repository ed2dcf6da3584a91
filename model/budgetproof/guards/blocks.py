"""What a `with` block needs to survive Ctrl-C, and to share an event loop with thousands."""

import asyncio
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Protocol

_ARRIVALS, _ARRIVALS_AT_ONCE = threading.local(), 100


class _Block(Protocol):
    entered: bool
    held_exit: "weakref.ref[partial[None]] | None"


class WatchedExit:
    """An `__exit__` that shows whether its `with` statement is still running.

    Ctrl-C can land on the first instruction of `__exit__`, where no `try` catches it. But the
    statement holds what it looked up for as long as it runs, and no longer.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function

    def __get__(self, block: _Block | None, owner: type) -> Callable[..., None]:
        if block is None:
            return self._function
        bound = partial(self._function, block)  # A method object is dropped as its call begins.
        if not block.entered:
            block.held_exit = weakref.ref(bound)
        return bound


async def pace() -> None:
    """A `gather` of thousands of children must not hold up the event loop while they arrive."""
    loop: asyncio.AbstractEventLoop | None = asyncio._get_running_loop()
    if loop is None:
        return
    if vars(_ARRIVALS).get("loop") != loop:
        _ARRIVALS.loop, _ARRIVALS.gate = loop, asyncio.Semaphore(_ARRIVALS_AT_ONCE)
    await (gate := _ARRIVALS.gate).acquire()
    loop.call_soon(gate.release)


def worker() -> tuple[int, int | None]:
    """The running thread and task."""
    loop = asyncio._get_running_loop()
    return threading.get_ident(), id(asyncio.current_task(loop)) if loop else None
