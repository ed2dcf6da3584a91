"""How threads and processes come to know which agent their code belongs to.

A task inherits its creator's context. A thread or a pool's worker does not, so its model calls
would pass by the books. `carry_into_workers` sees that a thread joins its starter's run, and that
another process knows that it works for a run whose books it does not have.
"""

import os
from collections.abc import Callable
from typing import Any

from wrapt import when_imported, wrap_function_wrapper

from budgetproof.guards.policy import Policy
from budgetproof.guards.runs import CURRENT, AgentRun, Elsewhere
from budgetproof.guards.tree import ended_error
from budgetproof.vocabulary import InputError


def running(what: str, policy: Policy | None = None) -> AgentRun | None:
    """The innermost agent around this code that has not ended, and has this policy if given."""
    run, ended = CURRENT.get(), None
    while run is not None:
        if isinstance(run, Elsewhere):
            raise _elsewhere_error(what)
        if policy is None or run.tree.policy is policy:
            if not run.ended and run.tree.books.process != os.getpid():
                raise _elsewhere_error(what)
            if not run.ended:
                return run
            ended = run
        run = run.outer
    if ended:
        raise ended_error(ended.name)
    return None


def _elsewhere_error(what: str) -> InputError:
    return InputError(
        f"{what} is in another process than its run, whose books it would pass by; use "
        "Guard(design, books=URL), hand the worker `run.place`, and open `guard.join(place)` there"
    )


class _Carried:
    """A function that runs as part of an agent, wherever it is called."""

    def __init__(self, function: Callable[..., Any], run: AgentRun | Elsewhere) -> None:
        self._function, self._run = function, run

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        token = CURRENT.set(self._run)
        try:
            return self._function(*args, **kwargs)
        finally:
            CURRENT.reset(token)

    def __reduce__(self) -> tuple[type, tuple[Callable[..., Any], Elsewhere]]:
        return _Carried, (self._function, Elsewhere())


def _submit(submit: Callable[..., Any], pool: object, args: Any, kwargs: Any) -> Any:
    if (run := CURRENT.get()) is None:
        return submit(*args, **kwargs)
    token = CURRENT.set(None)  # A worker that starts now will serve other runs too.
    try:
        if args:
            return submit(_Carried(args[0], run), *args[1:], **kwargs)
        return submit(**kwargs | {"func": _Carried(kwargs["func"], run)})
    finally:
        CURRENT.reset(token)


def _start(start: Callable[..., Any], worker: Any, args: Any, kwargs: Any) -> Any:
    if (run := CURRENT.get()) is None:
        return start(*args, **kwargs)
    work = worker.run

    class Once(_Carried):
        def __call__(self) -> Any:
            vars(worker).pop("run", None)  # It holds the worker, and the run's books.
            return super().__call__()

    worker.run = Once(work, run)
    return start(*args, **kwargs)


class _Marker:
    """Unpickled with a process that is spawned, it marks all that the process does."""

    def __reduce__(self) -> tuple[Callable[[Elsewhere], None], tuple[Elsewhere]]:
        return _mark, (Elsewhere(),)


def _mark(run: Elsewhere) -> None:
    CURRENT.set(run)


def _start_process(start: Callable[..., Any], process: Any, args: Any, kwargs: Any) -> Any:
    if CURRENT.get() is not None:
        process._budgetproof = _Marker()
    return start(*args, **kwargs)


_POOL = ("apply_async", "_map_async", "imap", "imap_unordered")
_HOOKS: dict[str, dict[str, Callable[..., Any]]] = {
    "threading": {"Thread.start": _start},
    "concurrent.futures.thread": {"ThreadPoolExecutor.submit": _submit},
    "concurrent.futures.process": {"ProcessPoolExecutor.submit": _submit},
    "multiprocessing.pool": {f"Pool.{method}": _submit for method in _POOL},
    "multiprocessing.process": {"BaseProcess.start": _start_process},
}


def hook(module: str, wrappers: dict[str, Callable[..., Any]]) -> None:
    """Wrap methods of a module once it is imported, which it may be already."""

    def wrap(imported: object) -> None:
        for name, wrapper in wrappers.items():
            wrap_function_wrapper(imported, name, wrapper)

    when_imported(module)(wrap)


def carry_into_workers() -> None:
    for module, wrappers in _HOOKS.items():
        hook(module, wrappers)
