"""The names and records that the model and the reference share. No transition logic lives here."""

from budgetproof.vocabulary.errors import ContradictionError, InputError, suggestion
from budgetproof.vocabulary.events import EVENTS, Event, Phase, Schedule
from budgetproof.vocabulary.guarantees import CAN_FINISH, GUARANTEES, Breach
from budgetproof.vocabulary.rules import ALL, FAULTS, MODES, NONE, Mode, Rules
from budgetproof.vocabulary.tree import Agent, Item, Range, Tree

__all__ = [
    "ALL",
    "CAN_FINISH",
    "EVENTS",
    "FAULTS",
    "GUARANTEES",
    "MODES",
    "NONE",
    "Agent",
    "Breach",
    "ContradictionError",
    "Event",
    "InputError",
    "Item",
    "Mode",
    "Phase",
    "Range",
    "Rules",
    "Schedule",
    "Tree",
    "suggestion",
]
