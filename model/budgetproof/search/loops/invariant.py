"""A looping agent's bounds, with an invariant from which they follow.

The invariant speaks only of the kernel's memory of a loop, which keeps how things stood at the end
of the agent's last turn: the **mark**. It says what a mark can be, from `histories` and `bills`.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise

from budgetproof.kernel.turns import any_loop, for_wave
from budgetproof.search.loops.bills import Bill, bill
from budgetproof.search.loops.histories import histories
from budgetproof.search.loops.shape import Children, Loop
from budgetproof.semantics.figures import LoopBounds
from budgetproof.terms import Bool, Int, all_of, any_of, implies, ite, larger, smaller, total, when

_DONE = "memory.mark.wave_done"


class Invariant:
    def __init__(self, stated: Loop, *, with_bill: bool) -> None:
        self.stated = stated
        loop = stated.to_the_end_of_its_totals
        self.known = known = histories(loop)
        if loop.tier is not None and max(known.peaks.sent, known.peaks.compacted or 0) <= loop.tier:
            loop = loop._replace(tier=None, long=loop.short)  # No call reaches the dearer tier.
        self.loop = loop
        self.cost = cost = bill(loop, known) if with_bill and loop.tries else None
        sent, compacted, between = known.peaks
        calls, need = _calls(loop, sent, compacted), _need(loop, sent, compacted)
        self.bounds = LoopBounds(
            own=max(need, compacted) if compacted else need - loop.landed(loop.turns - 1),
            need=need,
            call=max(loop.uncached(asked, room) for asked, _, room in calls),
            has_bill=cost is not None,
            bill=cost.total * (loop.tries or 0) if cost else 0,
            compacts=bool(compacted),
            kept=min(loop.keep, max((compacted or 0) - loop.overhead, 0)),
            has_between=bool(loop.children),
            between=between if loop.children else 0,
        )

    def inherited_by(self, kind: Children) -> int:
        """The most history that a child can start with. Its own result has not landed by then."""
        return max(self.known.peaks.between - kind.result.most, 0)

    def pooled(self, peaks: Mapping[str, int]) -> int:
        """The most that it holds with its children, whose subtrees have these `peaks`."""
        return max(self.pooled_between_calls(peaks), self.pooled_in_a_call(peaks))

    def pooled_between_calls(self, peaks: Mapping[str, int]) -> int:
        """A wave is at its peak, in the place of the results that it has yet to return."""
        loop = self.loop
        history = max(self.known.peaks.between, loop.fullest(0) if loop.tries != 1 else 0)
        return history + sum(x.at_once * (peaks[x.role] - x.result.most) for x in loop.children)

    def pooled_in_a_call(self, peaks: Mapping[str, int]) -> int:
        """Only children that come in no wave can be live then, and not in the last call."""
        loop, (sent, compacted, between) = self.loop, self.known.peaks
        staying = [kind for kind in loop.children if kind.per_turn is None]
        if not staying or (loop.turns <= 2 and loop.tries == 1):
            return self.bounds.need
        results = sum(kind.landed(1) for kind in staying)
        if compacted is None:
            sent = loop.fullest(max(loop.turns - 2, 0)) - results
        else:
            compacted = max(compacted - results, 1)
            unseen = results if loop.stale and loop.fits is None else 0
            first = loop.fullest(0) - min(results, loop.landed(0))
            left = loop.after_compaction(compacted).most
            sent = max(min(sent - unseen, between - results), left, first)
        crowd = sum(kind.copies * peaks[kind.role] for kind in staying)
        return max(_need(loop, sent, compacted) + crowd, self.bounds.need)

    @cached_property
    def parts(self) -> list[Bool]:
        memory = any_loop().memory
        marked = all_of(*self._results(), *self._history())
        parts = [ite(memory.turns > 0, marked, memory.cached == 0)]
        if self.cost:
            parts += [all_of(*self._spent(self.cost)), all_of(*self._bill(self.cost))]
        return parts

    def _waves(self) -> list[tuple[Children, Int]]:
        """Each kind that has a `per_turn`, with how many of its copies were done at the mark."""
        kinds = (kind for kind in self.loop.children if kind.per_turn is not None)
        return [(kind, for_wave(n, [_DONE])[_DONE]) for n, kind in enumerate(kinds)]

    def _rest(self) -> Int:
        """What the other children can have returned by the mark."""
        in_waves = total(kind.result.most * done for kind, done in self._waves())
        return any_loop().memory.mark.landed - in_waves

    def _results(self) -> Iterator[Bool]:
        loop, memory = self.loop, any_loop().memory
        mark, gaps = memory.mark, memory.turns - 1
        others = sum(x.copies * x.result.most for x in loop.children if x.per_turn is None)
        yield (mark.received >= 0) & (mark.received <= mark.landed)
        yield (self._rest() >= 0) & (self._rest() <= others)
        yield loop.tries != 1 or implies(gaps == 0, mark.landed == 0)
        for kind, done in self._waves():
            yield (done >= 0) & (done <= kind.copies)
            yield loop.tries != 1 or done <= gaps * (kind.per_turn or 0)

    def _history(self) -> Iterator[Bool]:
        loop, known, memory = self.loop, self.known, any_loop().memory
        turns, gaps, size = memory.turns, memory.turns - 1, memory.mark.history
        yield (turns <= loop.turns) & (memory.mark.own >= loop.overhead)
        yield (memory.cached >= 0) & (memory.cached <= smaller(size, known.peaks.sent))
        yield memory.cached >= size - loop.output.most
        generated, fetched = turns * loop.output.most, gaps * loop.tools.most
        if loop.total_output is not None:
            yield memory.mark.generated <= smaller(generated, loop.total_output)
            generated = memory.mark.generated
        if loop.total_tools is not None:
            yield memory.mark.fetched <= smaller(fetched, loop.total_tools)
            fetched = memory.mark.fetched
        most = loop.first.most + generated + fetched
        yield (memory.mark.late >= 0) & (memory.mark.late <= loop.lag)
        yield self.bounds.compacts or memory.mark.own <= most
        yield size <= most + memory.mark.landed + known.swelling * larger(turns - known.ramp, 0)
        least = loop.first.least + turns * loop.output.least + gaps * loop.tools.least
        yield implies(turns <= known.ramp, size >= least)
        if known.sizes and loop.stale:
            most_waves = 1 + loop.lag
            waves = (
                x.result.most * smaller(n, most_waves * (x.per_turn or 0)) for x, n in self._waves()
            )
            unseen = total(waves) + self._rest() if loop.tries == 1 else memory.mark.landed
            yield size <= loop.unseen + unseen
        if known.sizes:
            within = (
                all_of(x.least <= size, size <= x.most, memory.mark.late == late, turns >= n)
                for x, late, n in known.sizes
            )
            yield any_of(*within)

    def _spent(self, cost: Bill) -> Iterator[Bool]:
        """Each start costs at most the total, and only a compaction is billed since the mark."""
        memory, loop = any_loop().memory, self.loop
        yield (memory.restarts >= 0) & (memory.spent_at_start <= memory.restarts * cost.total)
        yield memory.spent - memory.spent_at_start <= cost.total
        short, long = (
            loop.fee + max(x.input, x.cached) * memory.summarised + x.output * loop.summary.most
            for x in (loop.short, loop.long)
        )
        summary = short if loop.tier is None else ite(memory.summarised > loop.tier, long, short)
        yield memory.spent - memory.spent_at_mark <= ite(memory.summaries == 0, 0, summary)

    def _bill(self, cost: Bill) -> Iterator[Bool]:
        memory = any_loop().memory
        turns = memory.turns
        owed = memory.spent_at_mark - memory.spent_at_start - cost.premium * memory.cached
        owed -= when(turns > 0, self.loop.output_apart * memory.mark.generated)
        yield implies(turns == 0, owed <= 0)
        for start, end, before, first, rise in cost.ramp:
            # Twice 0 + 1 + ... + (n - 1), for n = turns - start.
            steps = memory.square - (2 * start + 1) * turns + start * (start + 1)
            twice = 2 * (before + first * (turns - start)) + rise * steps
            yield implies((start < turns) & (turns <= end), 2 * owed <= twice)
        if potential := cost.potential:
            unused = self.loop.all_results - memory.mark.landed
            allowed = (
                cost.ramp[-1].total + potential.credit + potential.rate * (turns - potential.start)
            )
            to_come = potential.result_price * unused
            to_come += potential.tool_price * ((self.loop.total_tools or 0) - memory.mark.fetched)
            left = (self.loop.total_output or 0) - memory.mark.generated
            to_come += potential.output_price * left
            spare, size = allowed - owed - to_come, memory.mark.history
            lines: list[Bool] = [spare >= min(value for _, value in potential.points)]
            for (low, at_low), (high, at_high) in pairwise(potential.points):
                above = (high - low) * spare >= at_low * (high - size) + at_high * (size - low)
                lines.append(implies((low <= size) & (size <= high), above))
            yield implies(turns >= potential.start, all_of(*lines))


def _calls(loop: Loop, sent: int, compacted: int | None) -> list[tuple[int, int, int]]:
    """For a turn's call and the summariser's: what it sends, holds, and has room for."""
    calls = [(sent, sent, loop.max_output)]
    if compacted:
        asked, kept = loop.summarised(compacted), min(compacted, loop.overhead + loop.keep)
        calls.append((asked, max(asked, kept), loop.summary_cap))
    return calls


def _need(loop: Loop, sent: int, compacted: int | None) -> int:
    return max(held + max(room, loop.least_room) for _, held, room in _calls(loop, sent, compacted))


@lru_cache(1_024)
def invariant_of(loop: Loop, *, with_bill: bool) -> Invariant:
    return Invariant(loop, with_bill=with_bill)
