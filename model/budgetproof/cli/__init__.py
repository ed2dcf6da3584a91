"""The command line: its signals and streams, which are set up before anything slow is imported."""

import errno
import gc
import io
import os
import signal
import sys
from typing import Any, TextIO

_INTERRUPTED = 130
_BAD_OUTPUT = 2


class _Stream(io.FileIO):
    """A standard stream that remembers its first error, and from then on discards."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self.error else super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


def _guarded(stream: TextIO | None) -> tuple[TextIO, _Stream]:
    """Python gives `None` for a stream that is closed."""
    raw = _Stream(stream.fileno(), "w", closefd=False) if stream else _Stream(os.devnull, "w")
    raw.error = None if stream else OSError(errno.EBADF, "it is closed")
    encoding = stream.encoding if stream else None
    buffer = io.BufferedWriter(raw)
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True), raw


def main() -> None:
    """Run a command. A reader that leaves early, as `head` does, changes no exit code."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.stdout, output = _guarded(sys.stdout)
    sys.stderr, _ = _guarded(sys.stderr)
    gc.set_threshold(100_000)  # Terms are many and have no cycles, so looking for some is wasted.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or NumPy starts idle ones, which spin.
    try:
        from budgetproof.cli.application import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # Nor need Python look for cycles as it exits.
        sys.stdout.flush()
        if output.error and not isinstance(output.error, BrokenPipeError):
            cause = output.error.strerror
            print(f"budgetproof: standard output: cannot write: {cause}", file=sys.stderr)
            sys.exit(_BAD_OUTPUT)
