"""A looping agent's bounds, with an invariant from which they follow.

The invariant remembers how things stood at the end of the agent's last call: the **mark**. It says
what a mark can be, from `histories` and `bills`, and how the state now can differ from the mark.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from budgetproof.search.loops.bills import Bill, bill
from budgetproof.search.loops.histories import Histories, histories
from budgetproof.search.loops.shape import Loop
from budgetproof.semantics.figures import LoopBounds
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.sums import history, resident, spent
from budgetproof.semantics.turns import price
from budgetproof.terms import (
    Bool,
    Int,
    all_of,
    any_of,
    implies,
    ite,
    larger,
    not_,
    smaller,
    total,
    when,
)
from budgetproof.vocabulary import Stage


class View(NamedTuple):
    """All of the state that the invariant can speak of."""

    me: AgentState
    live: tuple[Int, ...]
    """With `done`: how many copies of each kind of child are in that phase."""
    done: tuple[Int, ...]


class Mark(NamedTuple):
    calls: Int
    square: Int
    """`calls` times itself. With it the sum over the ramp needs no product of variables."""
    history: Int
    cached: Int
    bill: Int
    """Since the agent last started."""
    done: tuple[Int, ...]


class Memory(NamedTuple):
    """What the invariant keeps beside the state. It has no bearing on what can happen."""

    mark: Mark
    before: Int
    """The history at the start of this turn, before any compaction."""


class Invariant:
    def __init__(self, loop: Loop, known: Histories, cost: Bill | None) -> None:
        self.loop, self.known, self.cost = loop, known, cost
        sent, compacted = known.peaks
        calls = [(sent, sent, loop.max_output)]
        if compacted:
            asked, kept = loop.summarised(compacted), min(compacted, loop.overhead + loop.keep)
            calls.append((asked, max(asked, kept), loop.summary.most))
        need = max(held + max(room, loop.least_room) for _, held, room in calls)
        self.bounds = LoopBounds(
            own=max(need, compacted) if compacted else need - loop.landed(loop.turns - 1),
            need=need,
            call=max(loop.uncached(asked, room) for asked, _, room in calls),
            has_bill=cost is not None,
            bill=cost.total * (loop.tries or 0) if cost else 0,
            compacts=bool(compacted),
        )

    def memory(self, value: Callable[[str], Int]) -> Memory:
        """A memory in which each number is the value for its name."""
        done = tuple(value(f"done.{n}") for n in range(len(self.loop.children)))
        return Memory(Mark(*map(value, Mark._fields[:-1]), done), value("before"))  # type: ignore[call-arg, arg-type]

    def remember(self, memory: Memory, kind: str, before: View, after: View) -> Memory:
        """The memory after the agent's own event was accepted."""
        mark, compacted = memory.mark, before.me.stage == Stage.COMPACTED
        if kind in ("call", "compact"):
            first = _either(_fresh(before.me), self._mark(before, 0, 0), mark)
            return Memory(first, ite(compacted, memory.before, history(before.me)))
        if kind in ("answer", "abort"):
            ended = self._mark(after, mark.calls + 1, mark.square + 2 * mark.calls + 1)
            return Memory(_either(compacted, mark, ended), memory.before)
        return memory

    def parts(self, view: View, memory: Memory) -> dict[str, Bool]:
        """The invariant is all of these, and its `product`."""
        me, mark = view.me, memory.mark
        going = me.running & (me.stage != Stage.HALTED)
        marked = going & not_(_fresh(me))
        between = not_(me.flying) & (me.stage != Stage.COMPACTED)
        parts = {
            "always": all_of(*self._always(view)),
            "fresh": implies(going & _fresh(me), all_of(*self._at_first(view))),
            "marked": implies(marked, all_of(*self._since_mark(view, mark))),
            "between": implies(marked & between, all_of(*self._between(view, mark))),
            "in-turn": implies(marked & not_(between), all_of(*self._in_turn(view, memory))),
            "history": implies(marked, all_of(*self._history(mark))),
        }
        if self.cost:
            parts["bill"] = implies(marked, all_of(*self._bill(self.cost, mark)))
            parts["total"] = self._bill_so_far(me) <= self.cost.total
        return parts

    def product(self, memory: Memory) -> Bool:
        return not self.cost or memory.mark.square == memory.mark.calls * memory.mark.calls

    def _mark(self, view: View, calls: Int, square: Int) -> Mark:
        me = view.me
        return Mark(calls, square, history(me), me.cached, self._bill_so_far(me), view.done)

    def _landed(self, done: tuple[Int, ...]) -> Int:
        return total(kind.result.most * n for kind, n in zip(self.loop.children, done, strict=True))

    def _landed_since(self, view: View, mark: Mark) -> Int:
        return self._landed(view.done) - self._landed(mark.done)

    def _bill_so_far(self, me: AgentState) -> Int:
        """Each earlier start is taken to have cost all that one can."""
        return spent(me) - larger(me.starts - 1, 0) * self.cost.total if self.cost else 0

    def _always(self, view: View) -> Iterator[Bool]:
        me = view.me
        yield resident(me) <= self.bounds.own
        yield self.loop.refusals or me.shortfall == 0
        yield implies(me.starts == 0, spent(me) == 0)
        if self.loop.tries == 1:
            first_call = me.flying & (me.calls == 1) & (me.stage != Stage.COMPACTED)
            yield implies((me.calls == 0) | first_call, total((*view.live, *view.done)) == 0)
        if self.loop.tries != 1 and self.loop.first.least > self.loop.overhead:
            past_opening = me.live & (me.stage != Stage.OPENING)
            took_in = (me.item_tokens >= me.figures.read_tokens) & (
                me.work >= me.figures.work_least
            )
            yield implies(past_opening, took_in)

    def _at_first(self, view: View) -> Iterator[Bool]:
        me = view.me
        yield me.transcript + me.seen + me.cached == 0
        yield self._bill_so_far(me) <= 0
        yield (me.stage == Stage.OPENING) | ((me.stage == Stage.TOOLED) & (me.starts > 1))

    def _since_mark(self, view: View, mark: Mark) -> Iterator[Bool]:
        me, loop = view.me, self.loop
        in_call = when(me.flying & (me.stage != Stage.COMPACTED))
        yield (me.calls == mark.calls + in_call) & (me.stage != Stage.OPENING)
        yield from (now >= then for now, then in zip(view.done, mark.done, strict=True))
        if not self.bounds.compacts:
            gaps = me.calls - 1 + when(me.stage == Stage.TOOLED)
            grown = mark.calls * loop.output.most + gaps * loop.tools.most
            yield resident(me) - me.room <= loop.first.most + grown
            yield me.stage != Stage.COMPACTED

    def _between(self, view: View, mark: Mark) -> Iterator[Bool]:
        me, loop = view.me, self.loop
        tooled, added = me.stage == Stage.TOOLED, history(me) - mark.history
        yield (mark.calls >= 1) & (me.seen == mark.history) & (me.cached == mark.cached)
        yield self._bill_so_far(me) == mark.bill
        yield implies(tooled, mark.calls < loop.turns) & (added >= when(tooled, loop.tools.least))
        yield added <= when(tooled, loop.tools.most) + self._landed_since(view, mark)
        for kind, live, done, then in zip(loop.children, *view[1:], mark.done, strict=True):
            if kind.per_turn:
                started = me.started[kind.role]
                yield (live + done - then <= started) & (started <= kind.per_turn)

    def _in_turn(self, view: View, memory: Memory) -> Iterator[Bool]:
        me, loop, (mark, before) = view.me, self.loop, memory
        added, landed = before - mark.history, self._landed_since(view, mark)
        compacted = me.stage == Stage.COMPACTED
        yield mark.calls < loop.turns
        gap = (added >= loop.tools.least) & (added <= loop.tools.most + landed)
        yield ite(mark.calls == 0, (added == 0) & (landed == 0), gap)
        for kind, live, done, then in zip(loop.children, *view[1:], mark.done, strict=True):
            if kind.per_turn:
                yield (done - then <= kind.per_turn) & (live == 0)
                yield compacted | (me.started[kind.role] == 0)
        due: Bool = False
        if loop.at is not None:
            due = (mark.calls > 0) & (mark.history >= loop.at) if loop.stale else before >= loop.at
        asked = before if loop.sends is None else smaller(before, loop.sends)
        kept = smaller(before, loop.overhead + loop.keep)
        fee = price(me.but(sent=asked, cached=0), loop.summary.most)
        grown = self._bill_so_far(me) - mark.bill
        summarising = all_of(me.sent == asked, history(me) <= kept, me.cached == 0, grown == 0)
        summarising &= me.room == larger(asked - history(me), 0) + loop.summary_room
        summarised = all_of(
            history(me) >= loop.overhead + loop.summary.least,
            history(me) <= kept + loop.summary.most,
            me.cached == 0,
            not self.cost or grown <= fee,
        )
        as_before = all_of(history(me) == before, me.cached == mark.cached, grown == 0)
        yield ite(compacted & me.flying, summarising, ite(due, summarised, as_before))
        yield ite(compacted, due, (me.sent == history(me)) & (me.room == loop.turn_room))

    def _history(self, mark: Mark) -> Iterator[Bool]:
        loop, known, (calls, _, size, cached, _, done) = self.loop, self.known, mark
        gaps = larger(calls - 1, 0)
        yield (
            (calls >= 0) & (calls <= loop.turns) & (cached >= 0) & (cached <= when(calls > 0, size))
        )
        yield (cached <= known.peaks.sent) & implies(calls > 0, cached >= size - loop.output.most)
        for kind, copies in zip(loop.children, done, strict=True):
            in_time = copies <= gaps * (kind.per_turn or kind.copies)
            yield (copies >= 0) & (loop.tries != 1 or in_time)
        most = loop.first.most + calls * loop.output.most + gaps * loop.tools.most
        yield size <= most + self._landed(done) + known.swelling * larger(calls - known.ramp, 0)
        least = loop.first.least + calls * loop.output.least + gaps * loop.tools.least
        yield implies(calls <= known.ramp, size >= least)
        if known.sizes and loop.stale:
            pairs = zip(loop.children, done, strict=True)
            last_wave = tuple(smaller(n, kind.per_turn or kind.copies) for kind, n in pairs)
            yield size <= loop.unseen + self._landed(last_wave if loop.tries == 1 else done)
        if known.sizes:
            within = (all_of(x.least <= size, size <= x.most, calls >= n) for x, n in known.sizes)
            yield any_of(calls == 0, *within)

    def _bill(self, cost: Bill, mark: Mark) -> Iterator[Bool]:
        calls, owed = mark.calls, mark.bill - cost.premium * mark.cached
        yield implies(calls == 0, owed <= 0)
        for start, end, before, first, rise in cost.ramp:
            # Twice 0 + 1 + ... + (n - 1), for n = calls - start.
            steps = mark.square - (2 * start + 1) * calls + start * (start + 1)
            twice = 2 * (before + first * (calls - start)) + rise * steps
            yield implies((start < calls) & (calls <= end), 2 * owed <= twice)
        if potential := cost.potential:
            unused = self.loop.all_results - self._landed(mark.done)
            allowed = (
                cost.ramp[-1].total + potential.credit + potential.rate * (calls - potential.start)
            )
            spare, size = allowed - owed - potential.result_price * unused, mark.history
            lines: list[Bool] = [spare >= min(value for _, value in potential.points)]
            for (low, at_low), (high, at_high) in pairwise(potential.points):
                above = (high - low) * spare >= at_low * (high - size) + at_high * (size - low)
                lines.append(implies((low <= size) & (size <= high), above))
            yield implies(calls >= potential.start, all_of(*lines))


def needs_product(part: str, kind: str) -> bool:
    """Whether keeping a part through an event takes the `product`, with which solvers are slow."""
    return part == "product" or (
        part in ("bill", "total", "bounds") and kind in ("answer", "abort")
    )


def _fresh(agent: AgentState) -> Bool:
    """Whether it has not begun a turn since it last started."""
    return (agent.calls == 0) & (agent.stage != Stage.COMPACTED)


def _either(test: Bool, then: Mark, otherwise: Mark) -> Mark:
    numbers = (ite(test, x, y) for x, y in zip(then[:-1], otherwise[:-1], strict=True))
    done = tuple(ite(test, x, y) for x, y in zip(then.done, otherwise.done, strict=True))
    return Mark(*numbers, done)  # type: ignore[call-arg, arg-type]


@lru_cache(1_024)
def invariant_of(loop: Loop, *, with_bill: bool) -> Invariant:
    known = histories(loop)
    return Invariant(loop, known, bill(loop, known) if with_bill and loop.tries else None)
