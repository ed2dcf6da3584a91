"""The ledger: what is charged, to whom, and when it is checked."""

from budgetproof.claims import (
    ALL,
    CHARGED,
    DRAWS,
    NONE,
    OCCUPANCY,
    Bool,
    Bounds,
    Figures,
    Node,
    State,
    Step,
    all_of,
    always,
    each_step,
    implies,
    instead,
    ledger_exact,
    no_needless_refusal,
    no_overflow,
    not_,
    refuted,
    theorem,
)
from budgetproof.claims.measures import charged, occupancy, promised, resident

FOUR = NONE.but(
    charge_on_materialize=True, charge_each_window=True, record_eviction=True, conservation=True
)
ITEMS, HANDLES = ["items"], ["items", "handles"]
ONE_ITEM = Bounds(items=1)


def nothing_lands_unchecked(agent: Figures) -> Bool:
    """No results and no joins, which answer to the reassembly rules."""
    return (agent.returns_most == 0) & (agent.synthesis == 0)


def only_reads(agent: Figures) -> Bool:
    return nothing_lands_unchecked(agent) & (agent.overhead == 0) & (agent.work_most == 0)


def each_item_fits_alone(agent: Figures) -> Bool:
    return all_of(
        *(
            implies(has_limit, item.tokens <= limit)
            for item in agent.reads
            for has_limit, limit in ((agent.has_window, agent.window), (agent.has_pool, agent.pool))
        )
    )


def fits_alone(agent: Figures) -> Bool:
    """All that it ever holds fits its window, and its window fits its pool."""
    most = agent.overhead + agent.work_most + agent.read_tokens
    return (
        agent.has_window
        & (most <= agent.window)
        & implies(agent.has_pool, agent.window <= agent.pool)
    )


@always
def books_fit(state: State, agent: Node) -> Bool:
    return CHARGED.fits_window(state, agent) & CHARGED.fits_pool(state, agent)


@theorem(
    holds=[no_overflow, ledger_exact],
    rules=FOUR,
    traits=ITEMS,
    given=[nothing_lands_unchecked],
    lemmas=[books_fit],
)
def four_conditions_keep_the_ledger() -> None:
    """Charging on entry, in each window, with evictions recorded and a check at each operation,
    prevents overflow by what agents draw and keeps the books exact."""


@refuted(breaks=no_overflow, rules=FOUR, traits=[])
def four_conditions_do_not_cover_results() -> None:
    """The ledger's conditions check draws. A result or a join still lands unchecked."""


@refuted(
    breaks=no_overflow,
    rules=FOUR.but(charge_each_window=False),
    traits=ITEMS,
    given=[only_reads, each_item_fits_alone],
    bounds=ONE_ITEM,
)
def one_charge_is_not_enough() -> None:
    """An item that is stored once and charged once still fills every window that reads it."""


@refuted(
    breaks=no_overflow,
    rules=FOUR.but(charge_on_materialize=False),
    traits=ITEMS,
    given=[only_reads, each_item_fits_alone],
    bounds=ONE_ITEM,
)
def charging_for_storage_is_not_enough() -> None:
    """An item that the root paid for enters each window free."""


@refuted(breaks=ledger_exact, rules=FOUR.but(record_eviction=False), traits=ITEMS, bounds=ONE_ITEM)
def unrecorded_evictions_overcharge() -> None:
    """The books go on charging for an item that is gone."""


@refuted(
    breaks=no_needless_refusal, rules=FOUR.but(record_eviction=False), traits=ITEMS, bounds=ONE_ITEM
)
def unrecorded_evictions_refuse_what_fits() -> None:
    """The room that an eviction freed cannot be used again."""


@theorem(holds=no_overflow, rules=ALL.but(record_eviction=False))
def unrecorded_evictions_are_safe() -> None:
    """Books that overcharge waste room, and never overflow it."""


@refuted(
    breaks=no_overflow,
    rules=FOUR.but(conservation="off"),
    traits=[],
    given=[nothing_lands_unchecked, fits_alone],
)
def children_within_budget_overflow_the_parent() -> None:
    """Without conservation, agents that each keep to their own window overflow a shared pool."""


@refuted(breaks=ledger_exact, rules=FOUR, faults=["debit-twice"], traits=ITEMS, bounds=ONE_ITEM)
def debiting_the_ancestor_too_counts_twice() -> None:
    """An item debited to the window that reads it and to the ancestor is counted twice."""


@each_step("evict")
def evictions_hide_no_overflow(step: Step) -> Bool:
    agent = step.move.agent
    return implies(
        OCCUPANCY.fits_window(step.after, agent), OCCUPANCY.fits_window(step.before, agent)
    )


@refuted(
    breaks=no_overflow,
    rules=FOUR.but(conservation="turn"),
    traits=ITEMS,
    given=[only_reads, each_item_fits_alone],
    bounds=Bounds(agents=1),
)
def turn_checks_miss_a_peak() -> None:
    """Two items hydrated within one turn overflow a window that has room for one."""


@refuted(
    breaks=evictions_hide_no_overflow,
    rules=FOUR.but(conservation="turn"),
    traits=ITEMS,
    given=[only_reads, each_item_fits_alone],
    bounds=Bounds(agents=1),
)
def an_eviction_hides_the_peak() -> None:
    """If one of the two is evicted before the boundary, the turn's check sees nothing."""


@each_step("turn")
def turns_start_within_limits(step: Step) -> Bool:
    return implies(step.accepted, OCCUPANCY.fits(step.after, step.move.agent))


@each_step("turn")
def a_turn_is_refused(step: Step) -> Bool:
    return step.refused


@theorem(
    holds=turns_start_within_limits,
    rules=FOUR.but(conservation="turn"),
    traits=ITEMS,
    witness=a_turn_is_refused,
)
def no_turn_starts_over_budget() -> None:
    """What a check at each boundary does give: no turn begins with a limit passed."""


@refuted(
    breaks=turns_start_within_limits,
    rules=FOUR.but(conservation="completion"),
    traits=[],
    given=[nothing_lands_unchecked, fits_alone],
)
def completion_checks_let_turns_start_over_budget() -> None:
    """A check at completion does not even give that."""


@refuted(
    breaks=no_overflow,
    rules=FOUR.but(conservation="completion"),
    traits=[],
    given=[nothing_lands_unchecked, fits_alone],
)
def completion_checks_come_too_late() -> None:
    """The pool overflows before anyone completes."""


def handles_fit(agent: Figures) -> Bool:
    """Each handle is smaller than its item, and fits any limit."""
    return all_of(
        *(item.has_handle & (item.handle < item.tokens) for item in agent.reads),
        implies(agent.has_window, agent.handle_tokens <= agent.window),
        implies(agent.has_pool, agent.handle_tokens <= agent.pool),
    )


@refuted(
    breaks=no_overflow, rules=FOUR, traits=HANDLES, given=[only_reads, handles_fit], bounds=ONE_ITEM
)
def unmetered_handles_overflow() -> None:
    """A handle is cheap, and resolving it brings the whole item in unchecked."""


@each_step("resolve")
def resolutions_fit(step: Step) -> Bool:
    return implies(step.accepted, OCCUPANCY.fits(step.attempt, step.move.agent))


@refuted(
    breaks=resolutions_fit,
    rules=FOUR.but(meter_handles=True, conservation="off"),
    traits=HANDLES,
    given=[only_reads, handles_fit],
    bounds=ONE_ITEM,
)
def metered_handles_still_need_conservation() -> None:
    """A resolution that is charged but not checked overflows all the same."""


@each_step("resolve")
def a_resolution_is_refused(step: Step) -> Bool:
    return step.refused


@theorem(
    holds=[no_overflow, ledger_exact],
    rules=FOUR.but(meter_handles=True),
    traits=HANDLES,
    given=[nothing_lands_unchecked],
    lemmas=[books_fit],
    witness=a_resolution_is_refused,
    bounds=ONE_ITEM,
)
def metered_handles_are_safe() -> None:
    """With handles metered and the four conditions, nothing overflows and the books are exact."""


@always
def handles_cost_nothing_extra(state: State, agent: Node) -> Bool:
    it = agent.figures
    return resident(state[agent]) <= it.overhead + it.work_most + it.read_tokens


@refuted(
    breaks=handles_cost_nothing_extra,
    traits=HANDLES,
    given=[only_reads, handles_fit],
    bounds=ONE_ITEM,
)
def a_resolved_handle_costs_more() -> None:
    """An agent that resolves every handle holds more than one that read the items."""


@each_step("take-handle")
def a_handle_saves_the_difference(step: Step) -> Bool:
    agent, item = step.move.agent, step.move.item
    hydrated = instead(step, "hydrate").attempt
    return occupancy(hydrated[agent]) - occupancy(step.attempt[agent]) == item.tokens - item.handle


@theorem(holds=a_handle_saves_the_difference, bounds=ONE_ITEM)
def a_handle_saves_only_if_it_is_smaller() -> None:
    """Until it is resolved, a handle saves exactly the item's size less its own."""


@refuted(breaks=no_needless_refusal, faults=["debit-then-raise"], traits=[])
def debiting_before_raising_corrupts_the_books() -> None:
    """A refused draw that stays debited makes a later request, which fits, be refused."""


@each_step()
def refusals_leave_the_books(step: Step) -> Bool:
    agent, before, after = step.move.agent, step.before, step.after
    same = (
        after.value(who, measure) == before.value(who, measure)
        for who in (agent, agent.parent)
        for measure in (charged, promised, occupancy)
    )
    return implies(not_(step.accepted), all_of(*same))


@each_step(*DRAWS)
def a_draw_is_refused(step: Step) -> Bool:
    return step.refused


@theorem(holds=refusals_leave_the_books, witness=a_draw_is_refused)
def a_refusal_changes_no_books() -> None:
    """Checking first leaves what is charged, promised and held as it was."""
