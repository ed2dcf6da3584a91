"""The switches of the machine."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from budgetproof.vocabulary.errors import InputError, suggestion

Mode = bool | str

_SWITCH = (False, True)

MODES: Mapping[str, tuple[Mode, ...]] = {
    "charge-on-materialize": _SWITCH,
    "charge-each-window": _SWITCH,
    "record-eviction": _SWITCH,
    "conservation": ("off", "completion", "turn", "operation"),
    "meter-handles": _SWITCH,
    "admit-by-floor": _SWITCH,
    "guard-draws": _SWITCH,
    "wait-for-inputs": _SWITCH,
    "reserve-synthesis": _SWITCH,
    "over-return": ("accept", "truncate", "claim"),
    "check-synthesis": _SWITCH,
    "breaker": ("off", "signature", "fuel"),
    "structured-handoff": _SWITCH,
    "isolate-failure": _SWITCH,
    "independent-grader": _SWITCH,
    "call-check": ("off", "settled", "reserve"),
    "inherit-limit": _SWITCH,
    "refund-unspent-only": _SWITCH,
    "release-on-cancel": _SWITCH,
    "cancel-descendants": _SWITCH,
}
"""Each rule's modes, from off to the strongest."""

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


@dataclass(frozen=True, kw_only=True, slots=True)
class Rules:
    """What an orchestrator enforces. A rule that is not named is off."""

    charge_on_materialize: bool = False
    charge_each_window: bool = False
    record_eviction: bool = False
    conservation: Literal["off", "completion", "turn", "operation"] = "off"
    meter_handles: bool = False
    admit_by_floor: bool = False
    guard_draws: bool = False
    wait_for_inputs: bool = False
    reserve_synthesis: bool = False
    over_return: Literal["accept", "truncate", "claim"] = "accept"
    check_synthesis: bool = False
    breaker: Literal["off", "signature", "fuel"] = "off"
    structured_handoff: bool = False
    isolate_failure: bool = False
    independent_grader: bool = False
    call_check: Literal["off", "settled", "reserve"] = "off"
    inherit_limit: bool = False
    refund_unspent_only: bool = False
    release_on_cancel: bool = False
    cancel_descendants: bool = False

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


NONE = Rules()
ALL = NONE.but(**dict.fromkeys(MODES, True))
