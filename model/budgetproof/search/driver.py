"""Acting out a design, to propose schedules. Nothing here is trusted: the kernel replays them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from budgetproof.search.recorder import Recorder
from budgetproof.vocabulary import Agent, Phase, Stage

Plan = Callable[["Driver"], None]


class Driver(Recorder):
    """What agents do on a plain day. With `most` they take the upper end of each range."""

    _compactions = 0
    cuts_summaries_off = False
    discounts = False
    """Whether each call is billed its cheapest price, and so gets further under a `spend`."""

    @cached_property
    def needed(self) -> set[str | None]:
        """The kinds that a parent cannot finish without: those not optional, and their inputs."""
        kinds = sorted(self.family.first.values(), key=lambda kind: -self.family.stage[kind.role])
        needed = {kind.role for kind in kinds if not kind.optional}
        for kind in kinds if self.rules.wait_for_inputs else ():
            needed.update(kind.after if kind.role in needed else ())
        return needed

    def start(self, agent: Agent) -> bool:
        """Spawn an agent. A looping parent makes its first call before that."""
        parent = self.family.named[agent.parent] if agent.parent else None
        if parent and parent.loops and not self.state(parent)["calls"]:
            self.turn(parent, most=False)
        return self.do("spawn", agent)

    def start_line(self, last: Agent) -> None:
        """Spawn an agent's line, each once its inputs are done if it has to wait for them."""
        family, line = self.family, self.family.line(last)

        def before(agent: Agent, sibling: Agent) -> bool:
            return family.stage[sibling.role] < family.stage[agent.role]

        for parent, agent in zip([None, *line], line, strict=False):
            if parent and agent.after and self.rules.wait_for_inputs:
                for sibling in self.waves(parent, wanted=partial(before, agent)):
                    self.finish(sibling)
            self.start(agent)

    def spawn(self, agents: Iterable[Agent]) -> None:
        for agent in agents:
            self.start(agent)

    def spawn_subtree(self, top: Agent) -> None:
        """A looping parent calls before its first child, so that all its copies go alike."""
        for agent in self.subtree(top):
            self.start(agent)
            if agent.loops and self.family.kinds(agent) and not self.state(agent)["calls"]:
                self.turn(agent, most=False)

    def draw(self, agent: Agent, *, most: bool) -> None:
        """Take what it needs, or all that it can get."""
        for item in agent.reads:
            if not (most and self.do("take-handle", agent, item=item)):
                self.do("hydrate", agent, item=item)
            self.do("resolve", agent, item=item)
        if agent.work.most:
            done = self.state(agent)["work"]
            refused = len(self.refusals)
            wanted = agent.work[most] - done
            if not self.do("work", agent, wanted) and most and len(self.refusals) > refused:
                # Take what there is. Each refusal names one limit, and there may be more.
                while (wanted := wanted - (self.refusals[-1][1].excess or wanted)) > 0:
                    if self.do("work", agent, wanted):
                        break
        if agent.loops and most:
            self.call(agent, most=True)

    def begin(self, agent: Agent, *, most: bool) -> bool:
        """Begin a call. A looping agent first reads, runs its tools and compacts, as is due."""
        if not agent.loops:
            return self.do("begin", agent, agent.call_cost.most)
        if (agent.reads or agent.work.most) and self.state(agent)["stage"] == Stage.OPENING:
            self.do("work", agent, agent.work[most] - self.state(agent)["work"])
            self.draw(agent, most=False)
        self.tools(agent, agent.tool_results[most])
        return self.begin_turn(agent, most=most)

    def tools(self, agent: Agent, tokens: int) -> bool:
        """So many tool results, or what is left of their total."""
        if agent.total_tool_results is not None:
            tokens = min(tokens, agent.total_tool_results - self.state(agent)["fetched"])
        return self.do("tools", agent, tokens)

    def begin_turn(self, agent: Agent, *, most: bool) -> bool:
        """Begin a turn's call, after a compaction only if it must."""
        before = self.length, len(self.refusals)
        if self.do("call", agent, agent.max_output):
            return True
        if agent.compact_at is None or before != (self.length, len(self.refusals)):
            return False
        compacted = self.compact(agent, agent.keep if most else 0, agent.summary[most])
        return compacted and self.do("call", agent, agent.max_output)

    def compact(self, agent: Agent, keep: int, summary: int) -> bool:
        """A whole compaction."""
        return self.begin_compaction(agent, keep) and self.summarise(agent, summary)

    def begin_compaction(self, agent: Agent, keep: int) -> bool:
        """It keeps as near to so much as it may."""
        now = self.state(agent)
        rest = now["occupancy"] - agent.overhead
        last_turn = min(rest, now["occupancy"] - now["cached"]) if agent.keeps_last_turn else 0
        begun = self.do("compact", agent, max(min(keep, agent.keep, rest), last_turn, 0))
        self._compactions += begun
        return begun

    def summarise(self, agent: Agent, summary: int) -> bool:
        """End the summariser's call."""
        cap = agent.summary.most if agent.max_summary is None else agent.max_summary
        return self._answer(
            agent, min(summary, cap), cut_off=agent.summary[self.cuts_summaries_off] > cap
        )

    def end(self, agent: Agent, *, most: bool) -> bool:
        """End the call that `begin` began."""
        if agent.loops:
            return self.answer(agent, agent.output[most])
        cheapest = agent.cheapest_call if self.discounts else None
        return self.do("settle", agent, agent.call_cost[most] if cheapest is None else cheapest)

    def answer(self, agent: Agent, tokens: int) -> bool:
        """End a turn's call, which generated as near to so much as it may."""
        least, most = agent.output.least, min(tokens, agent.max_output)
        if agent.total_output is not None:
            left = agent.total_output - self.state(agent)["generated"]
            least, most = min(least, left), min(most, left)
        return self._answer(agent, most, cut_off=least > agent.max_output)

    def _answer(self, agent: Agent, tokens: int, *, cut_off: bool) -> bool:
        sent, generated, cost = agent.least_input_price, agent.least_output_price, None
        if self.discounts and sent is not None and generated is not None:
            cost = agent.call_fee + sent * self.state(agent)["sent"] + generated * tokens
        return self.do(
            "answer", agent, tokens, cost=cost, unresolved=int(cut_off and not self._clean)
        )

    def turn(self, agent: Agent, *, most: bool) -> bool:
        """One whole call."""
        return self.begin(agent, most=most) and self.end(agent, most=most)

    def turns(self, agent: Agent, count: int, *, most: bool) -> None:
        """So many calls, up to the first that does not happen.

        A loop's turns differ, as its history grows. What repeats is the cycle from one compaction
        to the next, so that is measured first.
        """
        cycle, compacted = 1, list[int]()
        while agent.loops and count > 0 and len(compacted) < 2:
            before, count = self._compactions, count - 1
            if self.full or not self.turn(agent, most=most):
                return
            compacted += [count] * (self._compactions > before)
        if len(compacted) == 2:
            cycle = compacted[0] - compacted[1]
        for _ in self.times(count // cycle):
            if not all(self.turn(agent, most=most) for _ in range(cycle)):
                return
        all(self.turn(agent, most=most) for _ in range(count % cycle))

    def call(self, agent: Agent, *, most: bool) -> None:
        """Make its calls. A looping agent's last call follows all that it has taken in."""
        if agent.calls.most:
            self.turns(agent, agent.calls[most] - self.state(agent)["calls"], most=most)
        if agent.loops and ((now := self.state(agent))["unread"] or now["stage"] == Stage.TOOLED):
            self.turn(agent, most=most)

    def waves(
        self,
        parent: Agent,
        *,
        most: bool = False,
        wanted: Callable[[Agent], object] = bool,
        key: Callable[[Agent], Any] | None = None,
    ) -> Iterator[Agent]:
        """The `wanted` children, for the caller to spawn and run one by one.

        A looping parent takes a turn before them, and another whenever a kind has had its
        `per_turn`. A child that could not start is given again after that.
        """
        if not parent.loops:
            yield from filter(wanted, self.children(parent, key))
            return
        kinds = [kind for kind in self.family.kinds(parent) if wanted(kind)]
        ahead = {kind.role: kind for kind in (sorted(kinds, key=key) if key else kinds)}
        if ahead and not self.state(parent)["calls"]:
            self.turn(parent, most=most)
        stalled = False
        while ahead:
            before = ahead.copy()
            for role, first in before.items():
                if not ahead.keys() & first.after:
                    del ahead[role]
                    for child in filter(wanted, self.each(first)):
                        yield child
                        if self.phase(child) == Phase.WAITING:
                            ahead[role] = child
                            break
            if ahead and ((stalled and ahead == before) or not self.turn(parent, most=most)):
                return
            stalled = True

    def prepare(self, agent: Agent, *, most: bool) -> None:
        """Do all that comes between an agent's children and its return."""
        self.draw(agent, most=False)
        self.call(agent, most=most)
        self.do("join", agent)

    def deliver(self, agent: Agent, *, most: bool = True) -> None:
        """End an agent in the best way that is left."""
        if not self.do("return", agent, agent.returns[most]) and not self.do("truncate", agent):
            self.do("drop", agent)

    def up_to_its_return(self, child: Agent) -> None:
        """Do the least that a child must before it returns."""
        self.finish(child, optional=False, deliver=False)

    def finish(self, top: Agent, *, optional: bool = True, deliver: bool = True) -> None:
        """Run a subtree to its end, one child after another."""

        def wanted(child: Agent) -> bool:
            return optional or not child.optional or self.phase(child) != Phase.WAITING

        self.start(top)
        if self.phase(top) == Phase.RUNNING:
            for child in self.waves(top, wanted=wanted):
                self.finish(child, optional=optional)
            if top.loops and self.state(top)["stage"] == Stage.HALTED:
                for child in self.children(top):
                    self.do("drop", child)
            self.prepare(top, most=False)
        if deliver:
            self.deliver(top)
