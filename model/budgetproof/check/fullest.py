"""The fullest run of each loop, for the page to draw."""

from dataclasses import replace

from budgetproof.designs import Design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.runs import copies_of
from budgetproof.semantics.guarantees import peak
from budgetproof.vocabulary import Event, Schedule, Tree
from budgetproof.vocabulary.blocks import REPLAYED, Blocks

_MOST_LOOPS = 4


def fullest_runs(judge: DesignJudge) -> dict[str, Schedule]:
    """Of many loops, those that fill most of their window."""
    design = judge.design
    loops = [x.agent for x in design.kinds if x.agent.loops and x.agent.name == x.original]
    highs = {agent.name: judge.reached(peak, agent.name) for agent in loops}
    loops.sort(key=lambda x: -highs[x.name].amount / x.window if x.window else 0)
    drawn = {agent.name for agent in loops[:_MOST_LOOPS]}
    runs = {kind: high.schedule for kind, high in highs.items() if kind in drawn}
    return {kind: _in_dollars(design, run) for kind, run in runs.items() if run}


def _in_dollars(design: Design, run: Schedule) -> Schedule:
    """The same events at the design's prices. A run stays in tokens if it is too large to replay,
    or if it has a refusal, which may come from a limit in tokens."""
    priced, old = design.in_dollars(), copies_of(design)
    size = run.events.size if isinstance(run.events, Blocks) else len(run.events)
    if not priced or design.dollars or max(size, old.size) > REPLAYED:
        return run
    new = copies_of(priced)

    def repriced(event: Event) -> Event:
        """A declared cost keeps its share of the most that it can be."""
        if event.kind not in ("begin", "settle"):
            return replace(event, cost=None)
        before, after = (copies.named(event.agent).call_cost for copies in (old, new))
        share = event.tokens * after.most // max(before.most, 1)
        return replace(event, tokens=max(share, after.least))

    if any(event.refused for event in run.events):
        return run
    events = Blocks(tuple(map(repriced, run.events)), new)
    return replace(run, tree=Tree(new, run.tree.items), events=events)
