"""Several solvers at once."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Self, TypeVar

from budgetproof.solver.process import Process, ProcessError
from budgetproof.solver.session import Obligation, Solver

Worker = TypeVar("Worker")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

SECONDS = 120.0
"""The wall-clock backstop for one question, since `rlimit` does not always stop Z3."""


class Solvers:
    """A context manager that leaves no process behind.

    After an interrupt every question is undecided at once, so a command can still report.
    """

    def __init__(
        self,
        jobs: int | None = None,
        *,
        seconds: float = SECONDS,
        seed: int = 0,
        record: bool = False,
    ) -> None:
        self.obligations: list[Obligation] = []
        self.interrupted = False
        self._seconds = seconds
        kept = self.obligations if record else None
        count = jobs or min(os.cpu_count() or 1, 8)
        self._solvers = [Solver(seconds=seconds, seed=seed, obligations=kept) for _ in range(count)]
        self._processes = [solver.process for solver in self._solvers]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.close()

    def map(self, work: Callable[[Solver, Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
        """Do each task with a solver to itself. The outcomes are in the order of the tasks."""
        return self._share(self._solvers, work, tasks)

    def run(self, work: Callable[[Solver], Outcome]) -> Outcome:
        return self.map(lambda solver, _: work(solver), [None])[0]

    def recheck(self, backend: str, advance: Callable[[], None]) -> list[str]:
        """Another solver's answer to each obligation, or the reason why it gave none."""

        def answer(process: Process, obligation: Obligation) -> str:
            try:
                return process.ask(obligation.script(status=False)).strip()
            except ProcessError as error:
                return str(error)
            finally:
                advance()

        processes = [Process(backend, self._seconds) for _ in self._solvers]
        self._processes += processes
        if self.interrupted:
            self.__exit__()
        return self._share(processes, answer, self.obligations)

    def _share(
        self,
        workers: list[Worker],
        work: Callable[[Worker, Task], Outcome],
        tasks: Iterable[Task],
    ) -> list[Outcome]:
        idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def do(task: Task) -> Outcome:
            worker = idle.get()
            try:
                return work(worker, task)
            finally:
                idle.put(worker)

        listed = list(tasks)
        futures: list[Future[Outcome]] = []
        with ThreadPoolExecutor(len(workers)) as threads:
            while True:
                try:
                    futures.extend(threads.submit(do, task) for task in listed[len(futures) :])
                    return [_outcome(future) for future in futures]
                except KeyboardInterrupt:
                    self.interrupted = True
                    self.__exit__()
                except BaseException:
                    self.__exit__()
                    threads.shutdown(cancel_futures=True)
                    raise


def _outcome(future: Future[Outcome]) -> Outcome:
    """Wakes now and then: Python sleeps through a signal that comes just before a wait."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
