"""Turns: how a looping agent's state can differ from what was remembered at its last turn's end.

With these, a design's peak and bill follow from a statement about the ends of its turns alone.
`budgetproof.kernel.turns` says what they can see.
"""

from budgetproof.kernel.ceilings import ceilings_of
from budgetproof.kernel.turns import Loop, Snapshot, of_loops
from budgetproof.semantics.last_call import keeps_books_for_it
from budgetproof.semantics.sums import history, spent
from budgetproof.semantics.turns import (
    earliest_trigger,
    price,
    reading_price,
    room_for,
    tool_results_due,
    would_overflow,
)
from budgetproof.terms import (
    Bool,
    Int,
    all_of,
    implies,
    ite,
    larger,
    not_,
    smaller,
    when,
)
from budgetproof.vocabulary import Stage


def _going(loop: Loop) -> Bool:
    return loop.me.running & (loop.me.stage != Stage.HALTED)


def _in_a_turn(loop: Loop) -> Bool:
    return _going(loop) & (loop.me.flying | (loop.me.stage == Stage.COMPACTED))


def _between_turns(loop: Loop) -> Bool:
    return _going(loop) & not_(loop.me.flying) & (loop.me.stage != Stage.COMPACTED)


def _may_be_refused(loop: Loop) -> Bool:
    refuses: Bool = loop.me.figures.ceilings.world.rule("conservation", "operation")
    return refuses


def _count(loop: Loop) -> Int:
    """When this turn began."""
    seen = when(loop.memory.turns > 0, loop.memory.mark.history)
    return ite(loop.me.figures.counts_last_call, seen, loop.memory.opening.history)


def _compacts_at(loop: Loop, trigger: Int, in_time: Bool = True) -> Bool:
    it = loop.me.figures
    overflows = would_overflow(it, loop.memory.opening.history)
    return it.has_compact_at & (overflows | (in_time & (_count(loop) >= trigger)))


def _least_tools(loop: Loop) -> Int:
    return tool_results_due(loop.me.but(fetched=loop.memory.mark.fetched))[0]


def _asked(loop: Loop) -> Int:
    """What this turn's summariser is sent."""
    it, whole = loop.me.figures, loop.memory.opening.history
    return ite(it.has_sends, smaller(whole, it.sends), whole)


def _follows_the_mark(loop: Loop, then: Snapshot) -> Bool:
    """One turn's tool results and its children's results have come. Or else it is the first."""
    it, mark = loop.me.figures, loop.memory.mark
    first = (
        (
            then.own
            <= it.overhead + it.work_most + it.read_tokens + it.handle_tokens + it.loop_inherited
        )
        & (then.own >= it.overhead)
        & all_of(then.generated == 0, then.fetched == 0, then.late == 0)
    )
    later = all_of(
        then.own >= mark.own,
        then.own <= mark.own + it.tool_results_most,
        then.received >= mark.received,
        (then.generated == mark.generated) & (then.late == mark.late),
        then.fetched == mark.fetched + when(it.has_total_tool_results, then.own - mark.own),
        then.received - mark.received <= then.landed - mark.landed,
    )
    results = (then.received >= 0) & (then.received <= then.landed)
    return results & ite(loop.memory.turns == 0, first, later)


@of_loops
def loop_numbers_are_in_range(loop: Loop) -> Bool:
    """No number is negative, and an agent holds no more work and items than it may."""
    me, it = loop.me, loop.me.figures
    numbers = ["work", "other_items", "other_handles", "received", "transcript", "room", "cached"]
    numbers += ["inherited", "generated", "fetched", "late"]
    return all_of(
        *(getattr(me, name) >= 0 for name in numbers),
        me.inherited <= it.loop_inherited,
        me.generated <= when(it.has_total_output, it.total_output),
        me.fetched <= when(it.has_total_tool_results, it.total_tool_results),
        (me.work <= it.work_most) & (me.stage >= 0) & (me.stage <= Stage.HALTED),
        (me.item_tokens <= it.read_tokens) & (me.handle_tokens <= it.handle_tokens),
        not_(me.joined)
        & (me.flying | ((me.room == 0) & (me.maximum == 0)))
        & implies(me.flying, _going(loop)),
        (loop.memory.turns >= 0) & (_may_be_refused(loop) | (me.shortfall == 0)),
    )


@of_loops
def starts_are_remembered(loop: Loop) -> Bool:
    """The memory counts the restarts, of which there are no more than the ceilings say."""
    me, most = loop.me, ceilings_of(loop.me.figures)
    counted = loop.memory.restarts == larger(me.starts - 1, 0)
    capped = most.unbounded | (me.starts <= most.tries)
    return counted & capped & implies(me.failed | me.held, most.restarts)


@of_loops
def bills_are_remembered(loop: Loop) -> Bool:
    """The memory has all that was spent."""
    return spent(loop.me) == loop.memory.spent


@of_loops
def waiting_loops_remember_nothing(loop: Loop) -> Bool:
    """The memory of an agent that has not started is blank."""
    memory = loop.memory
    blank = (memory.turns == 0) & (memory.summaries == 0) & (memory.cached == 0)
    return implies(
        loop.me.waiting,
        blank & (loop.me.generated + loop.me.fetched + loop.me.late == 0) & (loop.landed == 0),
    )


@of_loops
def the_square_is_of_the_turns(loop: Loop) -> Bool:
    """The remembered square is that of the number of turns."""
    return loop.memory.square == loop.memory.turns * loop.memory.turns


@of_loops
def calls_are_the_turns(loop: Loop) -> Bool:
    """An agent has begun one call for each turn, and begins a turn only if it has a call left."""
    me, turns, most = loop.me, loop.memory.turns, loop.me.figures.calls_most
    begun = when(me.flying & (me.stage == Stage.CALLED))
    more = _in_a_turn(loop) | ((me.stage == Stage.TOOLED) & (turns > 0))
    stages = ite(
        turns == 0,
        implies(me.stage == Stage.TOOLED, me.starts > 1)
        & implies(me.stage == Stage.CALLED, me.flying),
        me.stage != Stage.OPENING,
    )
    flies = implies(me.flying, (me.stage == Stage.CALLED) | (me.stage == Stage.COMPACTED))
    counted = all_of(me.calls == turns + begun, implies(more, turns < most), stages, flies)
    return implies(_going(loop), counted)


@of_loops
def no_child_comes_before_the_first_turn(loop: Loop) -> Bool:
    """Unless it was restarted, an agent has had no child by the end of its first call."""
    me = loop.me
    first = _going(loop) & (loop.memory.turns == 0) & (me.starts <= 1)
    return implies(first, (me.live_children == 0) & (loop.landed == 0))


@of_loops
def no_child_outlasts_the_last_call(loop: Loop) -> Bool:
    """No child is live once the last turn has begun, so no result follows that turn."""
    me = loop.me
    begun = me.calls + when(me.stage == Stage.COMPACTED)
    last = _going(loop) & (begun >= me.figures.calls_most) & (begun >= 1)
    counted = implies(me.live_children == 0, (loop.coming == 0) & (loop.crowd == 0))
    quiet = implies(_between_turns(loop), me.received == loop.memory.mark.received)
    return implies(last, (me.live_children == 0) & quiet) & counted


@of_loops
def the_opening_takes_in_its_least(loop: Loop) -> Bool:
    """If nothing can be refused or compacted away, a first turn has its least work and items."""
    me, it, memory = loop.me, loop.me.figures, loop.memory
    whole = (me.item_tokens >= it.read_tokens) & (me.work >= it.work_least)
    first = _in_a_turn(loop) & (memory.turns == 0) & ((me.starts <= 1) | not_(it.has_compact_at))
    return _may_be_refused(loop) | (
        implies(me.live & (me.stage != Stage.OPENING) & not_(it.has_compact_at), whole)
        & implies(first, memory.opening.own >= it.overhead + it.work_least + it.read_tokens)
    )


@of_loops
def between_turns_little_is_added(loop: Loop) -> Bool:
    """Between turns, the history is that of the mark, one turn's tool results and new results."""
    me, memory = loop.me, loop.memory
    tools = loop.now.own - memory.mark.own
    later = (me.seen == memory.mark.history) & ite(
        me.stage == Stage.TOOLED, tools >= _least_tools(loop), tools == 0
    )
    return implies(
        _between_turns(loop),
        all_of(
            _follows_the_mark(loop, loop.now),
            ite(memory.turns == 0, me.transcript + me.seen == 0, later),
            (me.cached == memory.cached) & (memory.summaries == 0),
        ),
    )


@of_loops
def a_turn_opens_on_what_was_added(loop: Loop) -> Bool:
    """A turn begins with such a history, and nothing lands until it ends."""
    memory = loop.memory
    tools = memory.opening.own - memory.mark.own
    enough = _may_be_refused(loop) | (memory.turns == 0) | (tools >= _least_tools(loop))
    opened = _follows_the_mark(loop, memory.opening) & (memory.opening.landed == loop.landed)
    same = (loop.me.generated == memory.opening.generated) & (
        loop.me.fetched == memory.opening.fetched
    )
    return implies(_in_a_turn(loop), opened & enough & same)


@of_loops
def a_turn_compacts_if_that_is_due(loop: Loop) -> Bool:
    """A turn sends the history that it opened on, or else what a compaction has left of that."""
    me, it, memory = loop.me, loop.me.figures, loop.memory
    opening, compacting = memory.opening, me.stage == Stage.COMPACTED
    last_turn = when(it.keeps_last_turn, opening.history - larger(memory.cached, it.overhead))
    least = it.overhead + larger(last_turn, 0)
    most = smaller(opening.history, it.overhead + larger(it.keep, last_turn))
    summarising = all_of(
        (me.sent == _asked(loop)) & (memory.summaries == 0),
        (least <= history(me)) & (history(me) <= most),
        me.room == larger(me.sent - history(me), 0) + room_for(it, it.summary_cap),
    )
    summarised = all_of(
        history(me) >= least + when(not_(it.may_cancel), smaller(it.summary_least, it.summary_cap)),
        history(me) <= most + smaller(it.summary_most, it.summary_cap),
        (memory.summaries == 1) & (memory.summarised == _asked(loop)),
    )
    compacted = all_of(
        _compacts_at(loop, earliest_trigger(it)),
        (me.received == 0) & (me.cached == 0) & (me.late == 0),
        ite(compacting & me.flying, summarising, summarised),
    )
    puts_off = it.has_compact_at & (it.lag > 0) & (_count(loop) >= it.compact_at)
    as_it_was = all_of(
        not_(_compacts_at(loop, it.compact_at, (it.lag == 0) | (opening.late >= it.lag))),
        (loop.now.own == opening.own) & (me.received == opening.received),
        (me.cached == memory.cached) & (me.late == opening.late + when(puts_off)),
    )
    calling = (me.sent == history(me)) & (me.room == room_for(it, it.max_output))
    either = ite(compacting | (memory.summaries != 0), compacted, as_it_was)
    return implies(_in_a_turn(loop), either & (compacting | calling))


@of_loops
def what_is_kept_back_is_the_price_of_the_plan(loop: Loop) -> Bool:
    """A loop keeps back the reading price of what it has planned to send."""
    me = loop.me
    priced = me.kept_back == reading_price(me.figures, me.planned)
    return implies(me.kept_back > 0, keeps_books_for_it(me.figures.ceilings.world) & priced)


@of_loops
def a_call_reserves_its_price(loop: Loop) -> Bool:
    """The maximum of a call in flight is its price at the most output."""
    me, it = loop.me, loop.me.figures
    dearest = ite(me.stage == Stage.COMPACTED, price(me, it.summary_cap), price(me, it.max_output))
    return implies(me.flying, me.maximum == dearest)


@of_loops
def one_wave_is_live(loop: Loop) -> Bool:
    """The live copies of a kind have all started since their parent's last call."""
    wave = loop.wave
    return (wave.live <= wave.started) & (wave.started <= wave.per_turn)


@of_loops
def loops_keep_pace_with_their_waves(loop: Loop) -> Bool:
    """A loop has calls enough left for the mandatory children that it starts in waves."""
    me, wave = loop.me, loop.wave
    this_wave = ite(me.stage == Stage.COMPACTED, wave.per_turn, wave.started)
    in_time = wave.still_to_start + this_wave <= wave.per_turn * (me.figures.calls_most - me.calls)
    return implies(me.calls >= 1, in_time)


@of_loops
def one_wave_lands_in_a_turn(loop: Loop) -> Bool:
    """No more copies have become done since the mark than have started since, which is a wave."""
    me, wave, memory = loop.me, loop.wave, loop.memory
    since = wave.done - memory.mark.wave_done
    quiet = (wave.live == 0) & ((me.stage == Stage.COMPACTED) | (wave.started == 0))
    marked = _going(loop) & (memory.turns > 0)
    return all_of(
        implies(marked, (since >= 0) & (since <= wave.per_turn)),
        implies(marked & _between_turns(loop), wave.live + since <= wave.started),
        implies(_in_a_turn(loop), quiet),
        implies(
            me.waiting | (_going(loop) & (memory.turns == 0) & (me.starts <= 1)), wave.done == 0
        ),
    )
