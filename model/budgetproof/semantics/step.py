"""One event applied to one state. No record here is changed in place: freezing them is slow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from budgetproof.semantics.figures import ItemFigures
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.terms import Bool, Int, all_of, any_of, not_
from budgetproof.vocabulary import MODES, InputError, Mode, suggestion

NO_ITEM = ItemFigures("none", 0, False, 0)
NO_AGENT = Ref([])
SLOTS = "slots"
"""The name of the one check that is made under any rules."""


@dataclass(eq=False)
class SymbolicEvent:
    """An event whose fields are terms."""

    kind: str
    agent: Ref
    tokens: Int = 0
    item: ItemFigures = NO_ITEM
    subject: Ref = NO_AGENT
    unresolved: Int = 0
    cost: Int | None = None
    """What stands for the price of a loop's call. A proof for any tree makes it a variable."""
    priced: bool = True
    """False where only whether it can happen matters, and its `cost` stands for any that it has."""


@dataclass(eq=False)
class Check:
    rule: str
    fails: Bool
    for_room: bool
    applies: Bool = True
    """Whether the rules and the event call for it at all."""
    about: str = ""
    """What it compares, where a named fault has to tell it from the event's other checks."""


@dataclass(eq=False)
class Step:
    """An event's paragraph of SPEC.md: its needs, behaviour, checks and effect."""

    move: SymbolicEvent
    before: State
    attempt: State
    """The state if the event is accepted, on which its checks are made."""
    if_refused: State | None = None
    possible: Bool = True
    checks: tuple[Check, ...] = ()
    size: Int = 0
    """What a draw brings into the window."""
    below_floor: Bool = False
    """Whether a spawn is of an agent that has a limit below its floor."""

    def needs(self, *conditions: Bool) -> "Step":
        possible = all_of(self.possible, *conditions)
        return self if possible is self.possible else replace(self, possible=possible)

    behaviour = needs

    def refuse_unless(
        self,
        rule: str,
        passes: Callable[[], Bool],
        *,
        mode: Mode | tuple[Mode, ...] = True,
        only: Bool = True,
        for_room: bool = False,
        about: str = "",
    ) -> "Step":
        """Add a check, made when the rule is in that mode and `only` holds."""
        modes = mode if isinstance(mode, tuple) else (mode,)
        enforced = rule == SLOTS or any_of(*(self.before.world.rule(rule, x) for x in modes))
        applies = enforced & only
        if applies is False:
            return self
        check = Check(rule, applies & not_(passes()), for_room, applies, about)
        return replace(self, checks=(*self.checks, check))

    @cached_property
    def refused(self) -> Bool:
        return any_of(*(check.fails for check in self.checks))

    @property
    def accepted(self) -> Bool:
        return not_(self.refused)

    def refused_by(self, rule: str) -> Bool:
        if rule not in (*MODES, SLOTS):
            raise InputError(f"no rule is called {rule!r}{suggestion(rule, MODES)}")
        return self._first_failure(lambda check: check.rule == rule)

    @property
    def refused_for_room(self) -> Bool:
        return self._first_failure(lambda check: check.for_room)

    @cached_property
    def after(self) -> State:
        return self.attempt.where(self.refused, self.if_refused or self.before)

    def _first_failure(self, counts: Callable[[Check], bool]) -> Bool:
        found: Bool = False
        for check in reversed(self.checks):
            found = check.fails | found if counts(check) else not_(check.fails) & found
        return found


Transition = Callable[[State, SymbolicEvent], Step]

DEFINED: dict[str, Transition] = {}
"""The events that the files of this folder define. `machine.TRANSITIONS` has them all, in order."""


def event(transition: Transition) -> Transition:
    """Make a function the model's event of that name: `take_handle` is `take-handle`."""
    DEFINED[transition.__name__.strip("_").replace("_", "-")] = transition
    return transition
