"""What is fixed for a whole run: the rules, the faults, and what agents are able to do."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from budgetproof.terms import Bool, BoolTerm, IntTerm, all_of
from budgetproof.vocabulary import MODES, Mode, Rules
from budgetproof.vocabulary.figures import ALL_TRAITS
from budgetproof.vocabulary.figures import TRAITS as TRAITS

PREMISES = (
    "floors-honoured",
    "never-refused",
    "limits-hold-floors",
    "nobody-turned-away",
    "nothing-missed",
    "loops-within-bounds",
)
"""Properties of every step that some lemmas rest on. A proof uses one only after proving it."""


@dataclass(frozen=True)
class World:
    """Each switch is a constant, or a variable when lemmas are proved for all its values."""

    modes: Mapping[tuple[str, Mode], Bool]
    traits: Mapping[str, Bool]
    premises: Mapping[str, Bool]
    faults: frozenset[str] = frozenset()
    facts: Bool = field(default=True, compare=False)

    def rule(self, rule: str, mode: Mode = True) -> Bool:
        """Whether a rule is on, or is in the given mode."""
        return self.modes[rule, mode]

    def freeing(self, rules: Collection[str]) -> "World":
        """This world with some rules in any mode."""
        free = World.any()
        modes = {key: (free if key[0] in rules else self).modes[key] for key in self.modes}
        return replace(self, modes=modes, facts=free.facts) if rules else self

    @staticmethod
    def of(
        rules: Rules,
        traits: Collection[str] = TRAITS,
        faults: frozenset[str] = frozenset(),
        premises: Collection[str] = (),
    ) -> "World":
        return World(
            {(rule, mode): rules[rule] == mode for rule in MODES for mode in MODES[rule]},
            {trait: trait in traits for trait in ALL_TRAITS},
            {premise: premise in premises for premise in PREMISES},
            faults,
        )

    @staticmethod
    def any() -> "World":
        """Every combination of rules, traits and premises at once, without faults."""
        modes: dict[tuple[str, Mode], Bool] = {}
        facts = []
        for rule, choices in MODES.items():
            level = IntTerm(f"rule.{rule}")
            facts += [level >= 0, level < len(choices)]
            modes |= {(rule, mode): level == rank for rank, mode in enumerate(choices)}
        return World(
            modes,
            {trait: BoolTerm(f"trait.{trait}") for trait in ALL_TRAITS},
            {premise: BoolTerm(f"premise.{premise}") for premise in PREMISES},
            facts=all_of(*facts),
        )
