"""What `prove`, `check` and `replay` find out, for the reports to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from budgetproof.vocabulary import Mode, Schedule

Verdict = Literal["proved", "violated", "bounded", "unknown"]
Minimal = Literal["shortest", "irreducible"]


@dataclass(frozen=True, kw_only=True)
class Worst:
    """The largest true excess over a limit that a replayed schedule reaches."""

    agent: str
    tokens: int
    limit: int
    exact: bool
    """Whether the solver proved that no schedule has a larger excess."""
    dollars: bool = False
    """Whether `tokens` and `limit` are picodollars."""


@dataclass(frozen=True, kw_only=True)
class Fix:
    """The nearest value of one key of a design at which a guarantee is proved."""

    key: str
    value: int
    raises: bool
    """Whether the value is above the present one: a limit to raise, not a figure to lower."""
    nearest: bool
    """Whether the next value towards the present one was shown to be violated."""
    can_finish: Verdict
    both_ends: bool = False
    """Whether the key is a range whose lower end must fall to the value too."""
    dollars: bool = False
    """Whether the value is in picodollars."""
    starts_compacting: bool = False
    """Whether the key is the trigger of an agent that has no compaction yet."""


@dataclass(frozen=True, kw_only=True)
class RuleFix:
    """A smallest set of rules to add to a design, with which a guarantee is proved."""

    rules: dict[str, Mode]
    can_finish: Verdict
    breaks: tuple[str, ...] = ()
    """The guarantees that the counterexample's events break with these rules, and not without."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """One setting of a remedy. Of a range, the values are its upper end."""

    key: str
    old: int | None
    """`None` if there was no limit."""
    value: int
    both_ends: bool = False
    """Whether the lower end of its range falls to the value too."""


@dataclass(frozen=True, kw_only=True)
class Wait:
    """An agent of a stuck run, and the limit that refuses its next step."""

    agent: str
    owner: str
    limit: str
    """The owner's `slots`, `pool`, `window`, `spend` or `fuel`."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The verdict on one guarantee or claim."""

    id: str
    statement: str
    verdict: Verdict
    scope: str
    """`any-tree`, `design`, or the bounds of the search in words."""
    expected: Verdict = "proved"
    evidence: tuple[str, ...] = ()
    """What the kernel accepted for a `proved` or a `violated`, such as a theorem or a run."""
    source: str = ""
    """The file that it comes from: a design, a file of claims or a fixture."""
    reason: str = ""
    """Why it is undecided, or why a design cannot finish."""
    guarantee: str | None = None
    """The guarantee that the counterexample breaks, if it is one of SPEC.md's."""
    counterexample: Schedule | None = None
    """Replayed on the reference."""
    minimal: Minimal | None = None
    """No shorter counterexample is in scope; or none of its events can be removed."""
    witness: Schedule | None = None
    """A replayed schedule that reaches what a theorem speaks of, or in which a design finishes."""
    worst: Worst | None = None
    waits: tuple[Wait, ...] = ()
    """Who waits for what, if the counterexample ends stuck."""
    fixes: tuple[Fix, ...] = ()
    rule_fixes: tuple[RuleFix, ...] = ()
    notes: tuple[str, ...] = ()
    """Further lines for the reader, such as the order in which children take turns."""
    applies: bool = True
    """False if the design gives the guarantee nothing to judge."""
    waived: bool = False
    """Whether the design's owner accepts any verdict."""

    @property
    def counts(self) -> bool:
        """Whether the verdict bears on the exit code."""
        return self.applies and not self.waived

    @property
    def decided(self) -> bool:
        return self.verdict in ("proved", "violated")

    @property
    def passed(self) -> bool:
        return self.verdict == self.expected

    @property
    def failed(self) -> bool:
        """Whether the opposite of the expected verdict was shown."""
        return self.decided and self.verdict != self.expected


@dataclass(frozen=True, kw_only=True)
class Bound:
    """The most that an amount can be, from both sides: it lies from `reached` to `at_most`."""

    at_most: int | None = None
    """Proved for every schedule. `None` if no bound is proved."""
    reached: int = 0
    """In a schedule that the kernel replayed."""

    @property
    def exact(self) -> bool:
        return self.at_most == self.reached


@dataclass(frozen=True, kw_only=True)
class Peak(Bound):
    """The most that one agent of a kind needs of its window, its pool or its spend."""

    limit: int | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a design needs and costs, whether or not anything is violated."""

    source: str
    peaks: Mapping[str, Peak]
    """Of windows, by kind, parents first."""
    pools: Mapping[str, Peak] = field(default_factory=dict)
    spends: Mapping[str, Peak] = field(default_factory=dict)
    spends_in_dollars: bool = False
    """Whether the `spends` are in picodollars."""
    fullest: Mapping[str, Schedule] = field(default_factory=dict, compare=False)
    """For some looping kinds, a run that reaches the peak."""
    tokens: Bound
    """The bill of one whole run."""
    dollars: Bound | None = None
    """The same in picodollars (10^-12), so that money stays exact. `None` without prices."""
    warnings: tuple[str, ...] = ()
    """Figures of the design that are probably mistakes."""
    assumptions: tuple[str, ...] = ()
    """What the verdicts rest on that the design does not state, such as a model's price."""
    reason: str = ""
    """Why the bounds are incomplete, such as that time ran out."""
    remedy: tuple[Change, ...] | None = None
    """Changes with which the design passes, if it fails and some were found."""
    rule_remedy: Mapping[str, Mode] | None = None
    """Rules with which it passes at its present settings."""


def exit_code(results: Sequence[Result], summaries: Sequence[Summary] = ()) -> int:
    """0 only if every verdict that counts is as expected, and no peak or bill is missing."""
    counted = [result for result in results if result.counts]
    if any(result.failed for result in counted):
        return 1
    complete = all(result.decided for result in counted) and not any(x.reason for x in summaries)
    return 0 if complete else 3
