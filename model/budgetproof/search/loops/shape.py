"""The numbers that decide how a looping agent's history and bill can grow."""

from collections.abc import Iterable
from typing import NamedTuple

from budgetproof.vocabulary import Agent, Item, Range, Rules


class Children(NamedTuple):
    """One kind of child."""

    role: str
    copies: int
    per_turn: int | None
    result: Range
    inherits: bool = False
    """Whether it has calls that send its parent's history."""

    @staticmethod
    def of(agent: Agent, copies: int, rules: Rules) -> "Children":
        most = agent.returns.most
        most = min(most, agent.slice) if rules.over_return == "truncate" else most
        return Children(
            agent.name,
            copies,
            agent.per_turn,
            Range(min(agent.returns.least, most), most),
            agent.inherits and agent.calls.most > 0,
        )

    @property
    def at_once(self) -> int:
        """How many copies can be live together."""
        return min(self.per_turn or self.copies, self.copies)

    def landed(self, gaps: int) -> int:
        """The most tokens that can have landed after so many gaps between calls."""
        return min(self.copies, gaps * (self.per_turn or self.copies)) * self.result.most


class Rates(NamedTuple):
    """The most that a token can cost."""

    cached: int
    input: int
    output: int

    @property
    def premium(self) -> int:
        """How much more it costs to send a token that is not yet cached."""
        return max(self.input - self.cached, 0)


class Loop(NamedTuple):
    turns: int
    overhead: int
    first: Range
    """Its history before its first turn, its children's results aside."""
    output: Range
    max_output: int
    least_room: int
    tools: Range
    children: tuple[Children, ...]
    total_output: int | None
    total_tools: int | None
    at: int | None
    early: int
    lag: int
    fits: int | None
    """The most that a turn's call can send, if it compacts rather than overflow."""
    stale: bool
    keep: int
    """The most that a compaction keeps, a whole last turn included."""
    summary: Range
    summary_cap: int
    sends: int | None
    short: Rates
    tier: int | None
    long: Rates
    fee: int
    refusals: bool
    """Whether it may have to go without an item or a tool result."""
    aborts: bool
    """Whether a call may be billed in full and add nothing to the history."""
    tries: int | None
    """How often it can start, or `None` if there is no end to that."""

    @staticmethod
    def of(
        agent: Agent,
        items: Iterable[Item],
        rules: Rules,
        children: Iterable[Children],
        tries: int | None,
        inherited: int,
    ) -> "Loop":
        read = [item for item in items if item.name in agent.reads]
        whole = agent.overhead + sum(item.tokens for item in read)
        handles = sum(item.handle or 0 for item in read)
        refusals, aborts = rules.conservation == "operation", agent.may_cancel
        short = Rates(agent.cached_price, agent.input_price, agent.output_price)
        long = Rates(agent.long_cached_price, agent.long_input_price, agent.long_output_price)
        # A restart after a compaction finds the items gone.
        lacks = refusals or (tries != 1 and agent.compact_at is not None)
        cap = agent.summary.most if agent.max_summary is None else agent.max_summary
        output = _at_most(agent.output, agent.max_output, agent.total_output)
        tools, summary = (
            _at_most(agent.tool_results, agent.total_tool_results),
            _at_most(agent.summary, cap),
        )
        first = whole + handles + agent.work.most + inherited
        loop = Loop(
            turns=agent.calls.most,
            overhead=agent.overhead,
            first=Range(agent.overhead if lacks else whole + agent.work.least, first),
            output=Range(0, output.most) if aborts else output,
            max_output=agent.max_output,
            least_room=agent.least_room,
            tools=Range(0, tools.most) if refusals else tools,
            children=tuple(children),
            total_output=agent.total_output,
            total_tools=agent.total_tool_results,
            at=agent.compact_at,
            early=agent.early,
            lag=agent.lag,
            fits=None,
            stale=agent.counts_last_call,
            keep=agent.keep,
            summary=Range(0, summary.most) if aborts else summary,
            summary_cap=cap,
            sends=agent.sends,
            short=short,
            tier=agent.tier,
            long=short if agent.tier is None else Rates(*map(max, short, long)),
            fee=agent.call_fee,
            refusals=refusals,
            aborts=aborts,
            tries=tries,
        )
        if agent.on_overflow and agent.window is not None and loop.at is not None:
            loop = loop._replace(fits=agent.window - loop.turn_room)
        if agent.keeps_last_turn:
            opening = loop.fullest(0) - loop.overhead if loop.may_compact(0, loop.fullest(0)) else 0
            loop = loop._replace(keep=max(loop.keep, output.most + tools.most + loop.wave, opening))
        return loop

    @property
    def to_the_end_of_its_totals(self) -> "Loop":
        """Once a total is used up, a turn adds less than its least."""
        all_output = self.generated(self.turns) == self.turns * self.output.most
        all_tools = self.fetched(self.turns - 1) == (self.turns - 1) * self.tools.most
        return self._replace(
            output=self.output if all_output else Range(0, self.output.most),
            tools=self.tools if all_tools else Range(0, self.tools.most),
        )

    def is_due(self, seen: int, history: int, early: int = 0) -> bool:
        """Whether its count has reached the trigger. `seen` is the history after its last call."""
        return self.at is not None and (seen if self.stale else history) >= self.at - early

    def overflows(self, history: int) -> bool:
        return self.fits is not None and history > self.fits

    def may_compact(self, seen: int, history: int) -> bool:
        return self.is_due(seen, history, self.early) or self.overflows(history)

    def generated(self, calls: int) -> int:
        return _at_most(Range(0, calls * self.output.most), self.total_output).most

    def fetched(self, gaps: int) -> int:
        return _at_most(Range(0, gaps * self.tools.most), self.total_tools).most

    @property
    def output_apart(self) -> int:
        """What a token of output is billed, if a bill counts its total apart from its turns."""
        return 0 if self.total_output is None or self.aborts else self.long.output

    @property
    def turn_room(self) -> int:
        return max(self.max_output, self.least_room)

    @property
    def summary_room(self) -> int:
        return max(self.summary_cap, self.least_room)

    @property
    def all_results(self) -> int:
        return sum(kind.copies * kind.result.most for kind in self.children)

    @property
    def wave(self) -> int:
        """The most tokens of results that can land between two calls."""
        return sum(kind.landed(1) for kind in self.children)

    def landed(self, gaps: int) -> int:
        """After a restart, the results of earlier tries are there from the first call on."""
        return (
            sum(kind.landed(gaps) for kind in self.children)
            if self.tries == 1
            else self.all_results
        )

    def fullest(self, calls: int) -> int:
        """The most history after so many calls and what follows each, if it has not compacted."""
        return self.first.most + self.generated(calls) + self.fetched(calls) + self.landed(calls)

    @property
    def unseen(self) -> int:
        """With a stale count, the most that a call can end with, its children's results aside."""
        left = self.overhead + self.keep + self.summary.most
        sent = max((self.at or 0) - 1 + self.tools.most, left, self.first.most)
        return sent + self.output.most + self.lag * (self.tools.most + self.output.most)

    def after_compaction(self, history: int) -> Range:
        kept = min(history, self.overhead + self.keep)
        return Range(self.overhead + self.summary.least, kept + self.summary.most)

    def summarised(self, history: int) -> int:
        """What the summariser is sent."""
        return history if self.sends is None else min(history, self.sends)

    def rates(self, sent: int) -> Rates:
        return self.long if self.tier is not None and sent > self.tier else self.short

    def call_cost(self, sent: int, generated: int) -> int:
        """The most that a turn's call costs if all that it sends is cached."""
        rates = self.rates(sent)
        generated = self.output.most if self.aborts else 0 if self.output_apart else generated
        return self.fee + rates.cached * sent + rates.output * generated

    def compaction_cost(self, history: int) -> int:
        return self.uncached(self.summarised(history), self.summary.most)

    def uncached(self, sent: int, generated: int) -> int:
        """What a call costs if nothing is cached."""
        rates = self.rates(sent)
        return self.fee + max(rates.input, rates.cached) * sent + rates.output * generated


def _at_most(amounts: Range, *caps: int | None) -> Range:
    most = min([amounts.most, *(cap for cap in caps if cap is not None)])
    return Range(min(amounts.least, most), most)
