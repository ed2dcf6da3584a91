"""Runs the fixtures against other people's budget code. Loads no solver.

An adapter needs nothing from here but these two errors; `docs/conformance.md` has the protocol.
"""

from budgetproof.conformance.errors import RefusedError, UnsupportedError

__all__ = ["RefusedError", "UnsupportedError"]
