"""Running solvers: each in a process of its own, which can be stopped and cannot take us down."""

from budgetproof.solver.pool import SECONDS, Solvers
from budgetproof.solver.session import EFFORT, Model, Obligation, Solver
from budgetproof.solver.stopping import GaveUpError, StoppedError, UndecidedError, checkpoint

__all__ = [
    "EFFORT",
    "SECONDS",
    "GaveUpError",
    "Model",
    "Obligation",
    "Solver",
    "Solvers",
    "StoppedError",
    "UndecidedError",
    "checkpoint",
]
