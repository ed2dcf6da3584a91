"""Several solvers at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from threading import Thread, Timer
from time import monotonic
from typing import Self, TypeVar

from budgetproof.solver.process import Process, ProcessError
from budgetproof.solver.session import Obligation, Solver
from budgetproof.solver.stopping import STOP, Stop, StoppedError
from budgetproof.vocabulary import ContradictionError

Worker = TypeVar("Worker")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

SECONDS = 120.0
"""The wall-clock backstop for one question, since `rlimit` does not always stop Z3."""

_GRACE = 0.7
"""The seconds for which a stopped run waits for a task, before it goes on without it."""


class Solvers:
    """A context manager that leaves no process behind.

    An interrupt stops the run, and so does the end of the seconds that it must be done `within`.
    Every question is then undecided at once, so a command can still report.
    """

    def __init__(
        self,
        jobs: int | None = None,
        *,
        seconds: float = SECONDS,
        within: float | None = None,
        seed: int = 0,
        record: bool = False,
    ) -> None:
        self.obligations: list[Obligation] = []
        self._stop = Stop()
        self._seconds = seconds
        kept = self.obligations if record else None
        count = jobs or min(os.cpu_count() or 1, 8)
        self._solvers = [Solver(seconds=seconds, seed=seed, obligations=kept) for _ in range(count)]
        self._processes = [solver.process for solver in self._solvers]
        self._timer = None
        if within is not None:
            self._timer = Timer(within, self.stop, [f"out of time after {within:g} s (--within)"])
            self._timer.daemon = True
            self._timer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object = None, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
        for process in self._processes:
            process.close()
        if kind is StoppedError:  # Nobody caught it, so there is nothing to report.
            raise KeyboardInterrupt

    @property
    def stopped(self) -> str:
        """Why the run was stopped. Empty if it was not."""
        return self._stop.cause

    def stop(self, cause: str = "interrupted") -> None:
        self._stop.cause = self._stop.cause or cause
        for process in self._processes:
            process.close(self._stop.cause)

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """A block that a stop may end anywhere. What follows it still runs."""
        try:
            yield
        except (KeyboardInterrupt, StoppedError):
            self.stop()

    def map(
        self,
        work: Callable[[Solver, Task], Outcome],
        tasks: Iterable[Task],
        *,
        instead: Callable[[Task, str], Outcome] | None = None,
    ) -> list[Outcome]:
        """Do each task with a solver to itself. The outcomes are in the order of the tasks.

        Once the run is stopped, a task that has not begun or does not end has the outcome that
        `instead` makes of it and the cause. Without `instead` every task is begun, and one that
        does not end raises `StoppedError`.
        """
        return self._share(self._solvers, work, tasks, instead)

    def run(self, work: Callable[[Solver], Outcome]) -> Outcome:
        return self.map(lambda solver, _: work(solver), [None])[0]

    def recheck(self, backend: str, advance: Callable[[], None]) -> list[tuple[str, str]]:
        """The obligations that a second solver leaves undecided, each with what it said."""

        def answer(process: Process, obligation: Obligation) -> str:
            try:
                return process.ask(obligation.script(status=False)).strip()
            except ProcessError as error:
                return str(error)
            finally:
                advance()

        processes = [Process(backend, self._seconds) for _ in self._solvers]
        self._processes += processes
        answers = self._share(processes, answer, self.obligations, lambda _, cause: cause)
        undecided = []
        for each, said in zip(self.obligations, answers, strict=True):
            if said in ("sat", "unsat") and said != each.answer:
                cause = f"Z3 says {each.answer}, {backend} says {said}"
                raise ContradictionError(f"{each.name}: {cause}")
            if said != each.answer:
                undecided.append((each.name, said))
        return undecided

    def _share(
        self,
        workers: Sequence[Worker],
        work: Callable[[Worker, Task], Outcome],
        tasks: Iterable[Task],
        instead: Callable[[Task, str], Outcome] | None,
    ) -> list[Outcome]:
        pairs = [(task, Future[Outcome]()) for task in tasks]
        waiting = deque(pairs)

        def serve(worker: Worker) -> None:
            STOP.set(self._stop)
            with suppress(IndexError):
                while True:
                    task, future = waiting.popleft()
                    try:
                        if instead and self.stopped:
                            raise StoppedError(self.stopped)
                        future.set_result(work(worker, task))
                    except BaseException as error:
                        future.set_exception(error)

        def outcome(task: Task, future: Future[Outcome]) -> Outcome:
            # Wakes now and then: Python sleeps through a signal that comes just before a wait.
            while not future.done() and (not self.stopped or monotonic() < patience()):
                wait([future], timeout=0.05)
            if future.done() and not isinstance(future.exception(), StoppedError):
                return future.result()
            if instead is None:
                raise StoppedError(self.stopped)
            return instead(task, self.stopped)

        patience = cache(lambda: monotonic() + _GRACE)
        # They are daemons, so that one which misses every checkpoint cannot hold up the exit.
        threads = [Thread(target=serve, args=[each], daemon=True) for each in workers[: len(pairs)]]
        while True:
            try:
                while threads:
                    threads.pop().start()
                return [outcome(*pair) for pair in pairs]
            except KeyboardInterrupt:
                self.stop()
            except BaseException:
                waiting.clear()
                self.stop()
                raise
