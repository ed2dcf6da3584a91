"""Runs the fixtures against other people's budget code. Loads no solver.

An adapter needs nothing from here but these three answers; `docs/conformance.md` has the protocol.
"""

from budgetproof.conformance.errors import Dropped, RefusedError, UnsupportedError

__all__ = ["Dropped", "RefusedError", "UnsupportedError"]
