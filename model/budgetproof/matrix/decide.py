"""One column of the matrix: a guarantee under each weakening, and a least set of rules for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from budgetproof.fixtures import replay
from budgetproof.kernel.evidence import FromLemmas, Question
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.judge import TreesJudge
from budgetproof.kernel.obligations import Assumption
from budgetproof.results import Result
from budgetproof.search.smallest import Bounds, smallest
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.world import TRAITS
from budgetproof.solver import Solver, UndecidedError
from budgetproof.terms import Bool, implies, not_
from budgetproof.vocabulary import ALL, MODES, Rules, Schedule
from budgetproof.vocabulary import GUARANTEES as STATEMENTS
from budgetproof.vocabulary.rules import RULES

LEDGER = ("charge-on-materialize", "charge-each-window", "record-eviction", "conservation")

CHECKS = "conservation"

IN_ALL = tuple(ALL.enforced())
CHANGES = [(rule, mode) for rule, modes in MODES.items() for mode in modes if mode != ALL[rule]]
"""Each weaker mode of a rule in `ALL`, and each other rule switched on."""
ALONE = [ALL.but(**{rule: mode}) for rule, mode in CHANGES]
LEDGERS = [
    ALL.but(**dict(zip(LEDGER, ons, strict=True))) for ons in product((True, False), repeat=4)
]

_BOUNDS = Bounds(agents=3, items=1)


def _compacts_below_its_trigger(it: Figures) -> Bool:
    below = it.overhead + it.keep + it.summary_most < it.compact_at - it.early
    return implies(it.has_compact_at, below & not_(it.keeps_last_turn))


GIVEN: dict[str, tuple[Assumption, str]] = {
    "compaction-helps": (
        _compacts_below_its_trigger,
        "`overhead` + `keep` + the most `summary` is below `compact_at - early`,"
        " without `keeps_last_turn`",
    ),
}
"""What a guarantee that no rule can give assumes of the figures, and the same in words."""


@dataclass(frozen=True)
class Column:
    guarantee: str
    cells: dict[Rules, Result]
    """For each of `ALONE` and `LEDGERS`, and for the next two, also with a rule weakened."""
    enough: Rules
    with_checks: Rules
    """Enough for an orchestrator that keeps the rule `CHECKS`, and so does refuse."""


def one_weaker(rules: Rules, kept: str = "") -> Iterator[tuple[str, Rules]]:
    """Each rule that is on, with the rules in which it is one mode weaker."""
    for rule, mode in rules.enforced().items():
        if rule != kept:
            yield rule, rules.but(**{rule: MODES[rule][MODES[rule].index(mode) - 1]})


def column(solver: Solver, prover: Prover, guarantee: str) -> Column:
    return _Decider(solver, prover, guarantee).column()


class _Decider:
    def __init__(self, solver: Solver, prover: Prover, name: str) -> None:
        self.solver, self.prover, self.name, self.goal = solver, prover, name, GUARANTEES[name]
        self.given = GIVEN[name][:1] if name in GIVEN else ()
        self.proofs: list[Trees] = []
        self.schedules: list[Schedule] = []
        self.cells: dict[Rules, Result] = {}

    def column(self) -> Column:
        try:
            enough = self._least()
            with_checks = enough.but(**{CHECKS: True})
            if not self._proves(with_checks):
                with_checks = self._least(CHECKS)
        except UndecidedError:
            enough = with_checks = ALL
        for rule, rules in (*one_weaker(enough), *one_weaker(with_checks, CHECKS)):
            self._decide(rules, [rule])
        for rules in (enough, with_checks, *ALONE, *LEDGERS):
            self._decide(rules, [rule for rule in MODES if rules[rule] != ALL[rule]])
        return Column(self.name, self.cells, enough, with_checks)

    def _proves(self, rules: Rules, free: frozenset[str] = frozenset()) -> bool:
        return self._is_proved(TreesJudge(self.prover, Trees(rules, given=self.given, free=free)))

    def _is_proved(self, judge: TreesJudge) -> bool:
        """An earlier proof may cover these trees too."""
        for trees in (*self.proofs, judge.trees):
            if judge.accept(self.solver, self.name, Question(self.goal), FromLemmas(trees=trees)):
                self.proofs += [] if trees in self.proofs else [trees]
                return True
        return False

    def _least(self, kept: str = "") -> Rules:
        """Switch off as many rules as can go, halving those that cannot; then weaken the rest."""
        free: frozenset[str] = frozenset()
        groups = [[rule for rule in IN_ALL if rule != kept]]
        while groups:
            group = groups.pop()
            if self._proves(ALL, free | set(group)):
                free |= set(group)
            elif half := len(group) // 2:
                groups += [group[half:], group[:half]]
        rules = ALL.but(**dict.fromkeys(free, False))
        while weaker := next((x for _, x in one_weaker(rules, kept) if self._proves(x)), None):
            rules = weaker
        return rules

    def _decide(self, rules: Rules, weakened: Sequence[str]) -> None:
        if rules in self.cells:
            return
        judge = TreesJudge(self.prover, Trees(rules, given=self.given))
        result = Result(
            id=self.name, statement=STATEMENTS[self.name], verdict="unknown", scope="any-tree"
        )
        try:
            schedule = self._known(rules)
            if not schedule and not self._is_proved(judge):
                schedule = self._search(rules, weakened)
                result = replace(result, verdict="bounded", scope=str(_BOUNDS))
            if schedule and judge.accept(self.solver, self.name, Question(self.goal), schedule):
                self.schedules.append(schedule)
                result = replace(result, expected="violated")
        except UndecidedError as error:
            result = replace(result, reason=str(error))
        self.cells[rules] = judge.result(result, [self.goal])

    def _known(self, rules: Rules) -> Schedule | None:
        """A schedule that was found under other rules, and breaks the guarantee under these."""
        for schedule in self.schedules:
            steps = replay(schedule, rules)
            broken = any(breach.guarantee == self.name for breach in steps[-1].breaches)
            if broken and not any(step.skipped for step in steps):
                return replace(schedule, rules=rules)
        return None

    def _search(self, rules: Rules, weakened: Sequence[str]) -> Schedule | None:
        """First in trees that have only what the weakened rules act on, which is quicker."""
        likely = {"work", *(RULES[rule].trait or "work" for rule in weakened)}
        likely |= {"items"} if "handles" in likely else set()
        for traits in (frozenset(likely), frozenset(TRAITS) - {"loops"}, frozenset(TRAITS)):
            arguments = (self.solver, self.name, self.goal, rules, _BOUNDS)
            if schedule := smallest(*arguments, traits=traits, given=self.given, canonical=False):
                return schedule
        return None
