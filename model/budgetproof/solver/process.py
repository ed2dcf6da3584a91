"""One solver process."""

import json
import sys
from pathlib import Path
from subprocess import DEVNULL
from threading import Lock

from budgetproof.subprocesses import Subprocess


class ProcessError(Exception):
    """The solver gave no answer."""


class Process:
    """Starts when it is first asked, and again if it has died, until it is closed."""

    def __init__(self, backend: str, seconds: float) -> None:
        worker = str(Path(__file__).with_name("worker.py"))
        self._command = [sys.executable, "-P", worker, backend, str(seconds)]
        self._seconds = seconds
        self._lock = Lock()
        self._closed = ""
        """Why it was closed, once it is."""
        self._child: Subprocess | None = None

    def ask(self, script: str) -> str:
        """The solver's output for some commands."""
        with self._lock:
            if self._closed:
                raise ProcessError(self._closed)
            child = self._child = self._child or Subprocess(self._command, stderr=DEVNULL)
        child.send(script)
        try:
            return str(json.loads(child.receive(self._seconds)))
        except TimeoutError as error:
            cause = str(error)
        except ValueError:
            cause = "the solver died"
        with self._lock:
            if not self._closed:
                child.close()
                self._child = None
            raise ProcessError(self._closed or cause)

    def close(self, cause: str = "interrupted") -> None:
        """Stop the solver, and fail the question that it is working on."""
        with self._lock:
            if not self._closed:
                self._closed = cause or "interrupted"
                if self._child:
                    self._child.close()
