"""Running solvers: each in a process of its own, which can be stopped and cannot take us down."""

from budgetproof.solver.pool import Solvers
from budgetproof.solver.session import Model, Obligation, Solver, UndecidedError

__all__ = ["Model", "Obligation", "Solver", "Solvers", "UndecidedError"]
