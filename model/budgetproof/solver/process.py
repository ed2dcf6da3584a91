"""The pipe to one solver process."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock, Timer


class ProcessError(Exception):
    """The solver gave no answer."""


class Process:
    """Starts at once, and again if it has died, until it is closed."""

    def __init__(self, backend: str, seconds: float) -> None:
        self._command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), backend]
        self._seconds = seconds
        self._lock = Lock()
        self._closed = False
        self._cause = ""
        self._child = self._start()

    def _start(self) -> "subprocess.Popen[str]":
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        return subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=null, text=True)

    def ask(self, script: str) -> str:
        """The solver's output for some commands."""
        child = self._child
        assert child.stdin and child.stdout
        timer = Timer(self._seconds, self._kill, [f"no answer in {self._seconds:g} s"])
        timer.daemon = True
        timer.start()
        try:
            print(json.dumps(script), file=child.stdin, flush=True)
            return str(json.loads(child.stdout.readline()))
        except (OSError, ValueError):
            raise ProcessError(self._restart()) from None
        finally:
            timer.cancel()

    def close(self, cause: str = "interrupted") -> None:
        """Stop the solver, and fail the question that it is working on."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._kill(cause)
                self._release()

    def _kill(self, cause: str) -> None:
        self._cause = cause
        self._child.kill()

    def _release(self) -> None:
        self._child.wait()
        for stream in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                assert stream
                stream.close()

    def _restart(self) -> str:
        with self._lock:
            cause = self._cause or "the solver died"
            if not self._closed:
                self._kill("")
                self._release()
                self._child = self._start()
            return cause
