"""A subprocess that answers each line of JSON with a line: a solver, a revision or an adapter."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Thread
from typing import Any


class Subprocess:
    """Starts at once. `options` are those of `subprocess.Popen`."""

    def __init__(self, command: Sequence[str], *, longest_line: int = -1, **options: Any) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, **options)
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._exchange, args=(longest_line,), daemon=True).start()

    def send(self, request: object) -> None:
        """Returns at once, so that several subprocesses can work at the same time."""
        self._requests.put(json.dumps(request).encode() + b"\n")

    def receive(self, seconds: float = TIMEOUT_MAX) -> bytes:
        """The next reply, which is empty if the process has ended. Raises `TimeoutError`."""
        try:
            line = self._replies.get(timeout=min(TIMEOUT_MAX, seconds))
        except Empty:
            raise TimeoutError(f"no answer in {seconds:g} s") from None
        if not line:
            self._replies.put(line)  # For the next call, which would wait in vain.
        return line

    def close(self, patience: float = 0) -> None:
        """End its input, and kill it if it has not exited after `patience` seconds."""
        self._requests.put(b"")
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            self.process.kill()
            self.process.wait()

    def _exchange(self, longest_line: int) -> None:
        """Writing can block as well as reading, so a thread does both."""
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(OSError), replies, requests:
            while request := self._requests.get():
                with suppress(OSError):  # What it printed before it left is still worth reading.
                    requests.write(request)
                    requests.flush()
                self._replies.put(replies.readline(longest_line))
        self._replies.put(b"")
