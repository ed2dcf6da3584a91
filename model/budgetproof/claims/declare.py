"""The decorators that turn a function's name and docstring into a claim."""

from collections.abc import Callable, Collection, Sequence
from inspect import getdoc
from textwrap import dedent
from typing import TypedDict, Unpack

from budgetproof.claims.claim import ArithmeticClaim, MachineClaim
from budgetproof.claims.witnesses import usual_witness
from budgetproof.designs import parse_design
from budgetproof.kernel.lemmas import Lemma
from budgetproof.kernel.obligations import Assumption
from budgetproof.results import Verdict
from budgetproof.search.smallest import Bounds
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.properties import Always, EachStep, Property, name_of
from budgetproof.semantics.world import TRAITS
from budgetproof.terms import Bool
from budgetproof.vocabulary import ALL, FAULTS, InputError, Rules, suggestion
from budgetproof.vocabulary.figures import ALL_TRAITS

Declaration = Callable[[Callable[[], None]], MachineClaim]


class Setting(TypedDict, total=False):
    """What a claim is about. By default: every tree, under all rules."""

    rules: Rules
    any_rules: bool
    """Prove it for every mode of every rule. `rules` are then only those of its witness."""
    traits: Collection[str]
    """What the trees may have besides work, such as "items" or "failure". Default: everything."""
    given: Sequence[Assumption]
    """Functions of an agent's figures, which hold of every agent."""
    design: str
    """The text of a design file, for a claim about one tree. `rules` replaces its rules."""
    bounds: Bounds
    """Where a counterexample or a witness is looked for. A proof has no bounds."""


def theorem(
    *,
    holds: Property | Sequence[Property],
    lemmas: Sequence[Lemma] = (),
    witness: Property | None = None,
    **setting: Unpack[Setting],
) -> Declaration:
    """Claim that properties hold.

    `lemmas` are proved by induction, together, and then used. Name an `always` property there too
    if it needs induction itself. `witness` is what some schedule must reach, lest it be vacuous.
    """
    goals = tuple(holds) if isinstance(holds, Sequence) else (holds,)
    if not goals:
        raise InputError("a theorem needs a property that holds")
    return _declare("proved", goals, setting, lemmas=lemmas, witness=witness)


def refuted(
    *, breaks: Property, faults: Collection[str] = (), **setting: Unpack[Setting]
) -> Declaration:
    """Claim that some schedule breaks a property."""
    return _declare("violated", (breaks,), setting, faults=faults)


def reachable(*, witness: Property, **setting: Unpack[Setting]) -> Declaration:
    """Claim that some schedule reaches a state or a step."""
    return _declare("proved", (), setting, witness=witness)


def arithmetic(holds: Callable[..., Bool]) -> ArithmeticClaim:
    """Claim that a function is true whenever its arguments are whole and not negative."""
    return ArithmeticClaim(id=name_of(holds), statement=_statement(holds), holds=holds)


def named(name: str, statement: str) -> Callable[[], None]:
    """A function to decorate, for claims that are made in a loop."""

    def claim() -> None: ...

    claim.__name__, claim.__doc__ = name, statement
    return claim


def _declare(
    expected: Verdict,
    goals: tuple[Property, ...],
    setting: Setting,
    *,
    faults: Collection[str] = (),
    lemmas: Sequence[Lemma] = (),
    witness: Property | None = None,
) -> Declaration:
    traits = setting.get("traits", TRAITS)
    _known("option", setting, Setting.__annotations__)
    _known("trait", traits, ALL_TRAITS)
    _known("fault", faults, FAULTS)
    if not all(isinstance(each, Always | EachStep) for each in (*goals, witness or goals[0])):
        raise InputError("a property is a guarantee, or a function under @always or @each_step()")
    if "design" in setting and (lemmas or setting.keys() & {"traits", "given", "bounds"}):
        raise InputError("a claim about a design takes no traits, given, bounds or lemmas")
    if "design" in setting and setting.get("any_rules"):
        raise InputError("a claim about a design is under its own rules, and not under any")
    if never_stuck in (*goals, witness) and (witness or faults or "design" not in setting):
        raise InputError("never_stuck is claimed of a design, without faults or a witness")

    def declare(function: Callable[[], None]) -> MachineClaim:
        name, design = name_of(function), None
        if "design" in setting:
            design = parse_design(dedent(setting["design"]), f"the design of {name}")
            design = design.with_rules(setting.get("rules", design.rules))
        return MachineClaim(
            id=name,
            statement=_statement(function),
            expected=expected,
            goals=goals,
            rules=design.rules if design else setting.get("rules", ALL),
            faults=frozenset(faults),
            traits=frozenset({"work", *traits, *(["calls"] if "loops" in traits else [])}),
            given=tuple(setting.get("given", ())),
            design=design,
            bounds=setting.get("bounds", Bounds()),
            any_rules=setting.get("any_rules", False),
            lemmas=tuple(lemmas),
            witness=witness or (None if design else usual_witness(goals[0])),
        )

    return declare


def _known(sort: str, names: Collection[str], known: Collection[str]) -> None:
    for name in [names] if isinstance(names, str) else names:
        if name not in known:
            raise InputError(f"no {sort} is called {name!r}{suggestion(name, known)}")
    if isinstance(names, str):
        raise InputError(f"give a list of {sort}s: [{names!r}]")


def _statement(function: Callable[..., object]) -> str:
    return " ".join((getdoc(function) or name_of(function).replace("-", " ")).split())
