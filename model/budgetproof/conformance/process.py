"""An adapter in a process of its own, asked over JSON lines and under a time limit."""

import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from budgetproof.conformance.adapters import locate
from budgetproof.conformance.errors import AdapterError, RefusedError, UnsupportedError
from budgetproof.subprocesses import Subprocess
from budgetproof.vocabulary import FIGURES, Agent, InputError, Unstated

TIMEOUT = 10.0
_LONGEST_LINE = 1_000_000
_ERRORS = {"refused": RefusedError, "unsupported": UnsupportedError, "error": AdapterError}


def command_line(adapter: str | None, command: str | None) -> list[str]:
    """The arguments that start a Python adapter, or a command. No shell reads them."""
    if adapter is not None and command is None:
        return [sys.executable, "-u", "-m", "budgetproof.conformance.serve", locate(adapter)]
    if adapter is not None or command is None:
        raise InputError("give either an adapter, such as reference or module:Class, or a command")
    try:
        arguments = list(_lexer(command))
    except ValueError as error:
        raise InputError(f"the command {command!r}: {str(error).lower()}") from error
    if not arguments:
        raise InputError("the command is empty")
    return arguments


def _lexer(command: str) -> shlex.shlex:
    """Splits at spaces outside quotes. On Windows a backslash is part of a path, not an escape."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape, lexer.quotes = "", '"'
    return lexer


def _figures(agent: Agent) -> dict[str, Any]:
    figures = {name: getattr(agent, name) for name in ("name", *FIGURES)}
    return figures | {"unstated": [name for name in figures if isinstance(figures[name], Unstated)]}


class Process:
    """A link to a command. `close` ends its whole process group."""

    def __init__(self, arguments: Sequence[str], timeout: float, path: Sequence[str] = ()) -> None:
        """`path`, if given, is where a Python adapter looks for modules."""
        try:
            self._child = Subprocess(
                arguments,
                longest_line=_LONGEST_LINE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(path)} if path else None,
                start_new_session=True,
            )
        except OSError as error:
            raise AdapterError(f"cannot run {arguments[0]}: {error.strerror}") from error
        self.timeout, self._asked, self._closed = timeout, 0, False

    def ask(self, op: str, **fields: Any) -> Any:
        if self._closed:
            raise AdapterError("it was stopped after an earlier failure")
        self._asked += 1
        if op == "start":
            tree = fields["tree"]
            fields = {"agents": [*map(_figures, tree.agents)], "items": [*map(asdict, tree.items)]}
        self._child.send({"id": self._asked, "op": op, **fields})
        try:
            line = self._child.receive(self.timeout)
        except TimeoutError:
            cause = self._exit(0) or f"it gave no answer in {self.timeout:g} s"
            raise self._stop(cause) from None
        if not line:
            raise self._stop(self._exit(1) or "it closed its input or output")
        key, value = self._parse(line)
        if key in _ERRORS:
            raise _ERRORS[key](f"{value!s:.500}")
        return value

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            self._child.close(patience=0.5)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._child.process.pid, signal.SIGKILL)

    def _parse(self, line: bytes) -> tuple[str, Any]:
        with suppress(ValueError, RecursionError):
            reply = json.loads(line)
            if isinstance(reply, dict) and reply.pop("id", None) == self._asked:
                [(key, value)] = reply.items()
                if key == "ok" or key in _ERRORS:
                    return key, value
        raise self._stop(
            f"it printed {line.decode(errors='replace').strip()[:80]!r}, not a JSON object with"
            f' "id": {self._asked} and one of ok, refused, unsupported and error'
        )

    def _exit(self, patience: float) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            code = self._child.process.wait(patience)
            return f"it exited with status {code}" if code >= 0 else f"signal {-code} ended it"
        return None

    def _stop(self, cause: str) -> AdapterError:
        self.close()
        return AdapterError(cause)
