"""The switches of the machine."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal, get_args

from budgetproof.vocabulary.errors import InputError, suggestion

Mode = bool | str

FAULTS = (
    "debit-twice",
    "debit-then-raise",
    "recompute-grants",
    "admit-again",
    "pay-from-reserve",
    "count-slices-twice",
    "summarise-away",
    "keep-on-finish",
    "settle-twice",
)
"""Mistakes that are not the absence of a rule. Only claims and their fixtures switch them on."""


@dataclass(frozen=True, slots=True)
class Rule:
    """What declares a rule, besides its modes."""

    trait: str | None = None
    """What a tree needs for the rule to act on it. This guides searches; no proof reads it."""
    in_all: bool = True
    """False of a rule that `ALL` leaves off, as it would refuse what a release has accepted."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Rules:
    """What an orchestrator enforces. A rule that is not named is off.

    This is the one declaration of each rule. Its modes go from off to the strongest.
    """

    charge_on_materialize: Annotated[bool, Rule("items")] = False
    charge_each_window: Annotated[bool, Rule("items")] = False
    record_eviction: Annotated[bool, Rule("items")] = False
    conservation: Annotated[Literal["off", "completion", "turn", "operation"], Rule()] = "off"
    meter_handles: Annotated[bool, Rule("handles")] = False
    admit_by_floor: Annotated[bool, Rule()] = False
    guard_draws: Annotated[bool, Rule()] = False
    wait_for_inputs: Annotated[bool, Rule("inputs")] = False
    reserve_synthesis: Annotated[bool, Rule()] = False
    over_return: Annotated[Literal["accept", "truncate", "claim"], Rule("over-returns")] = "accept"
    check_synthesis: Annotated[bool, Rule()] = False
    breaker: Annotated[Literal["off", "signature", "fuel"], Rule()] = "off"
    structured_handoff: Annotated[bool, Rule()] = False
    isolate_failure: Annotated[bool, Rule("failure")] = False
    independent_grader: Annotated[bool, Rule("grading")] = False
    call_check: Annotated[Literal["off", "settled", "reserve"], Rule("calls")] = "off"
    inherit_limit: Annotated[bool, Rule("calls")] = False
    refund_unspent_only: Annotated[bool, Rule("calls")] = False
    release_on_cancel: Annotated[bool, Rule("cancellation")] = False
    cancel_descendants: Annotated[bool, Rule("cancellation")] = False
    yield_slot: Annotated[bool, Rule("slots")] = False
    detect_truncation: Annotated[bool, Rule("cut-offs")] = False
    release_on_failure: Annotated[bool, Rule("failure")] = False
    end_on_refusal: Annotated[bool, Rule("calls")] = False
    reserve_children: Annotated[bool, Rule(in_all=False)] = False
    reserve_calls: Annotated[bool, Rule("calls", in_all=False)] = False
    reserve_last_call: Annotated[bool, Rule("calls", in_all=False)] = False

    def __post_init__(self) -> None:
        for rule, modes in MODES.items():
            mode = self[rule]
            if mode not in modes or not isinstance(mode, bool | str):
                choices = ", ".join(str(choice).lower() for choice in modes)
                raise InputError(f"{rule} has no mode {mode!r}; its modes are {choices}")

    def __getitem__(self, rule: str) -> Mode:
        mode: Mode = getattr(self, rule.replace("-", "_"))
        return mode

    def but(self, **changes: Mode) -> "Rules":
        """These rules with some changed. `True` is a rule's strongest mode and `False` is off."""
        modes = {}
        for name, mode in changes.items():
            rule = name.replace("_", "-")
            if rule not in MODES:
                raise InputError(f"no rule is called {name!r}{suggestion(rule, MODES)}")
            chosen = MODES[rule][-1 if mode else 0] if isinstance(mode, bool) else mode
            modes[rule.replace("-", "_")] = chosen
        return replace(self, **modes)  # type: ignore[arg-type]

    def enforced(self) -> dict[str, Mode]:
        """The rules that are not off, by id: the `[rules]` table of a design."""
        return {rule: self[rule] for rule, modes in MODES.items() if self[rule] != modes[0]}

    @property
    def keeps_books(self) -> bool:
        """Whether any of these rules has an orchestrator count tokens."""
        return bool(self.enforced().keys() - _WITHOUT_BOOKS)


_WITHOUT_BOOKS = {
    *("wait-for-inputs", "breaker", "structured-handoff", "isolate-failure"),
    *("independent-grader", "cancel-descendants", "yield-slot"),
    *("detect-truncation", "release-on-failure", "end-on-refusal"),
}

_DECLARED = {field.name.replace("_", "-"): get_args(field.type) for field in fields(Rules)}

RULES: Mapping[str, Rule] = {name: rule for name, (_, rule) in _DECLARED.items()}

MODES: Mapping[str, tuple[Mode, ...]] = {
    name: get_args(modes) or (False, True) for name, (modes, _) in _DECLARED.items()
}
"""Each rule's modes, from off to the strongest."""

NONE = Rules()
ALL = NONE.but(**{name: rule.in_all for name, rule in RULES.items()})
