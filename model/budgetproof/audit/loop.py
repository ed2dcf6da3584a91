"""An agent's calls read as a loop: what each generated, and what was added between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from budgetproof.audit.account import Account, Mark
from budgetproof.audit.record import Call, Compaction, Overflow, Return, Spawn, Step


class Observed(NamedTuple):
    """The values that one key of a design took."""

    least: int
    most: int
    mark: Mark
    total: int
    samples: int

    @property
    def mean(self) -> int:
        return round(self.total / self.samples)


def observed(values: list[int], mark: Mark) -> Observed:
    return Observed(min(values), max(values), mark, sum(values), len(values))


def merged(parts: Iterable[Observed]) -> Observed:
    least, most, marks, totals, samples = zip(*parts, strict=True)
    mark: Mark = "estimate" if "estimate" in marks else "lower-bound"
    exact = set(marks) == {"exact"}
    return Observed(min(least), max(most), "exact" if exact else mark, sum(totals), sum(samples))


class Compacted(NamedTuple):
    before: int
    summary: int
    after: int | None
    """The context of the next turn, if there was one."""
    manual: bool


@dataclass
class Loop:
    """Between two turns a context grows by the first one's output, by children's results, and by
    the rest, which counts as tool results: a log does not tell them from what a user types.
    """

    turns: list[Call] = field(default_factory=list)
    tool_results: list[int] = field(default_factory=list)
    estimated: bool = False
    """Whether an estimate or a placeholder went into `tool_results`."""
    batches: dict[str, int] = field(default_factory=dict)
    """By kind, the most children that started, or that returned, between two turns."""
    compactions: list[Compacted] = field(default_factory=list)
    refused_at: list[int] = field(default_factory=list)
    """For each call that was refused as too long, its history without the last tool results."""

    def figures(self, account: Account) -> dict[str, Observed]:
        """By key of a design."""
        if not self.turns:
            return {}
        outputs = [turn.output or 0 for turn in self.turns]
        final = all(turn.exact for turn in self.turns)
        seen = {
            "overhead": observed([self.turns[0].context or 0], account.overhead.mark),
            "calls": observed([len(self.turns) + len(self.refused_at)], account.calls.mark),
            "output": observed(outputs, "exact" if final else "lower-bound"),
        }
        if self.tool_results:
            exact = account.agent.complete and not self.estimated
            seen["tool_results"] = observed(self.tool_results, "exact" if exact else "estimate")
        return seen


def loop_of(account: Account, accounts: Mapping[str, Account]) -> Loop:
    loop, known, exact = Loop(), 0, True
    moved: dict[str, Counter[type]] = defaultdict(Counter)
    summariser: Call | None = None
    compacted = False

    def grow_to(history: int) -> None:
        if loop.turns and (not compacted or history > known):
            loop.tool_results.append(max(0, history - known))
            loop.estimated |= not exact

    summaries = _summaries(account.agent.steps)
    for step in account.agent.steps:
        if isinstance(step, Spawn | Return):
            child = accounts[step.child].agent
            moved[child.kind][type(step)] += 1
            most = max(moved[child.kind].values())
            loop.batches[child.kind] = max(most, loop.batches.get(child.kind, 0))
            if isinstance(step, Return) and child.result:
                known, exact = known + child.result, False
        elif isinstance(step, Overflow) and loop.turns:
            loop.refused_at.append(known)
        elif isinstance(step, Compaction):
            sent, written = (summariser.context, summariser.output) if summariser else (0, 0)
            if measured := max(step.before or 0, sent or 0):
                grow_to(measured)
            before = step.before or sent or known
            summary = max(step.summary or 0, written or 0)
            loop.compactions.append(Compacted(before, summary, None, step.manual))
            summariser, compacted = None, True
        elif isinstance(step, Call) and id(step) in summaries:
            summariser = step
        elif isinstance(step, Call) and step.purpose != "advice" and step.context is not None:
            grow_to(step.context)
            if compacted:
                loop.compactions[-1] = loop.compactions[-1]._replace(after=step.context)
            loop.turns.append(step)
            known, exact, compacted = step.tokens or 0, step.exact, False
            moved.clear()
    return loop


def _summaries(steps: list[Step]) -> set[int]:
    """The identities of the calls whose summary was used. Any other counts as a turn."""
    pairs = pairwise(step for step in steps if isinstance(step, Call | Compaction))
    return {
        id(step)
        for step, following in pairs
        if isinstance(step, Call)
        and step.purpose == "summary"
        and isinstance(following, Compaction)
    }
