"""An agent's calls read as a loop: what each generated, and what was added between them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from budgetproof.audit.account import Account, Figure, Mark
from budgetproof.audit.record import Call, Compaction, Overflow, Return, Spawn, estimate_tokens

_FALL = 100_000
"""A context that falls by more than this was compacted, even if the log does not say so."""


class Compacted(NamedTuple):
    before: int
    summary: int
    after: int | None
    """The context of the next turn, if there was one."""
    manual: bool
    logged: bool = True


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
    own_peak: int | None = None
    """The most that it held besides its children's results."""
    refused_at: list[int] = field(default_factory=list)
    """For each call that was refused as too long, its history without the last tool results."""

    def figures(self, account: Account, inherits: bool) -> dict[str, list[Figure]]:
        """What each key of a design was. `--draft` writes these, and `--design` checks them."""
        if not self.turns:
            return {"returns": [account.result]}
        output: Mark = "exact" if all(turn.exact for turn in self.turns) else "lower-bound"
        first: Mark = "exact" if account.overhead.mark == "exact" else "estimate"
        added: Mark = "exact" if account.agent.complete and not self.estimated else "estimate"
        inherited = account.agent.parents_history if inherits else 0
        return {
            "overhead": [Figure(max(0, self.turns[0].usage.sent - inherited), first)],
            "calls": [Figure(len(self.turns) + len(self.refused_at), account.calls.mark)],
            "output": [Figure(turn.usage.output, output) for turn in self.turns],
            "tool_results": [Figure(size, added) for size in self.tool_results],
            "returns": [account.result],
        }

    def figures_if_no_loop(self, account: Account, resident: int) -> dict[str, list[Figure]]:
        """The same for a kind that does not loop. Its work is what passes `resident`."""
        paid = [call for call in account.agent.billed if call.has_input or call.has_output]
        exact = all(call.exact and call.purpose != "lump" for call in paid)
        work = self.own_peak and max(0, self.own_peak - resident)
        has_lumps = len(paid) > (account.calls.value or 0)
        return {
            "overhead": [account.overhead],
            "work": [Figure(work, "estimate" if self.batches else account.peak_context.mark)],
            "returns": [account.result],
            "calls": [Figure(len(paid), "lower-bound") if has_lumps else account.calls],
            "call_cost": [Figure(x.tokens, "exact" if exact else "lower-bound") for x in paid],
        }


def total_of(turns: list[Figure]) -> Figure:
    """An agent's figures of one key all have one mark, but for that of a refused call, the last."""
    return Figure(sum(each.value or 0 for each in turns), turns[-1].mark)


def loop_of(account: Account, accounts: Mapping[str, Account]) -> Loop:
    loop, known, received, exact = Loop(), 0, 0, True
    moved: dict[str, Counter[type]] = defaultdict(Counter)
    compacted = False

    def grow_to(history: int) -> None:
        if loop.turns and (not compacted or history > known):
            loop.tool_results.append(max(0, history - known))
            loop.estimated |= not exact

    summaries = account.agent.summaries
    used = set(summaries.values())  # A summary that was not used counts as a turn.
    for step in account.agent.steps:
        if isinstance(step, Call) and step.own_window and step.context is not None:
            loop.own_peak = max(loop.own_peak or 0, step.context - received)
        if isinstance(step, Spawn | Return):
            child = accounts[step.child].agent
            moved[child.kind][type(step)] += 1
            most = max(moved[child.kind].values())
            loop.batches[child.kind] = max(most, loop.batches.get(child.kind, 0))
            if isinstance(step, Return) and child.result:
                known, received, exact = known + child.result, received + child.result, False
        elif isinstance(step, Overflow) and loop.turns:
            loop.refused_at.append(known)
        elif isinstance(step, Compaction):
            call = summaries[step] or Call(0)
            if measured := max(step.before or 0, call.usage.sent):
                grow_to(measured)
            before = step.before or call.usage.sent or known
            summary = estimate_tokens(step.characters, [call]) or 0
            loop.compactions.append(Compacted(before, summary, None, step.manual))
            received, compacted = 0, True
        elif not isinstance(step, Call) or step in used or step.purpose in ("advice", "lump"):
            continue
        elif step.context is not None:
            if loop.turns and not compacted and loop.turns[-1].tokens - step.context > _FALL:
                loop.compactions.append(Compacted(known, 0, None, manual=False, logged=False))
                received, compacted = 0, True
            grow_to(step.context)
            if compacted:
                loop.compactions[-1] = loop.compactions[-1]._replace(after=step.context)
            loop.turns.append(step)
            known, exact, compacted = step.tokens, step.exact, False
            moved.clear()
    return loop
