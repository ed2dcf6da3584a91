"""Design files: one agent tree at its real numbers, and the rules that are enforced on it."""

from budgetproof.designs.design import Design
from budgetproof.designs.kinds import Kind
from budgetproof.designs.reader import load_design, parse_design

__all__ = ["Design", "Kind", "load_design", "parse_design"]
