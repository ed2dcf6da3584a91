"""The names and records that the model and the reference share. No transition logic lives here."""

from budgetproof.vocabulary.errors import ContradictionError, InputError, suggestion
from budgetproof.vocabulary.events import EVENT_KINDS, EVENTS, Event, Phase, Schedule, Stage
from budgetproof.vocabulary.figures import FIGURES
from budgetproof.vocabulary.guarantees import CAN_FINISH, GUARANTEES, NEVER_STUCK, Breach
from budgetproof.vocabulary.rules import ALL, FAULTS, MODES, NONE, Mode, Rules
from budgetproof.vocabulary.tree import Agent, Item, Range, Tree, Unstated

__all__ = [
    "ALL",
    "CAN_FINISH",
    "EVENTS",
    "EVENT_KINDS",
    "FAULTS",
    "FIGURES",
    "GUARANTEES",
    "MODES",
    "NEVER_STUCK",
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
    "Stage",
    "Tree",
    "Unstated",
    "suggestion",
]
