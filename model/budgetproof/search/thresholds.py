"""How hard each engine tries. A poor number here costs time or leaves a verdict open, no more.

All effort is counted and not timed, so the load on a machine never changes a verdict.
"""

from collections.abc import Sequence

HUGE = 10**30
"""Above any amount that a design can state or reach."""

# The general engines

LISTED_AGENTS = 40
"""Above this, naming every agent in a formula takes longer than the engines could repay."""
LISTED_ITEMS = 100
"""Formulas that name each item grow with the square of their number."""
SEARCHED_TURNS = 10
"""A longer loop has more states than a search can visit, or an invariant be learnt from."""
FULL_EFFORT_AGENTS = 8
"""A state or a question costs more in a tree of more agents, so such a tree gets fewer."""

Steps = Sequence[tuple[str, int]]
"""Engines, each with how much it may do: `visit` in states, `induct` in the solver's effort, and
`learn` in questions to the solver. One that comes again goes on from where it stopped."""

FINDING: Steps = (("visit", 3_000),)
"""About a tenth of a second. A run that breaks a small tree is nearly always found in it."""
BRIEF: Steps = (*FINDING, ("induct", 5_000_000))
QUICK: Steps = (*BRIEF, ("learn", 40))
"""For a question that is asked many times, as of each candidate for a fix."""
LONGER: Steps = (*QUICK, ("learn", 100))
"""For a figure, which is worth less than a verdict."""
THOROUGH: Steps = (
    *LONGER,
    *(("visit", 30_000), ("learn", 400)),
    *(("visit", 150_000), ("learn", 1_500)),
)
"""For a verdict: up to about a minute."""

STATES_PER_QUESTION = 40
"""So many states take as long to visit as one question takes to answer."""
LEARNED_EFFORT = 100_000_000
"""A learnt invariant has passed clause by clause, so the kernel's check of it is worth much."""
UNROLLED_EVENTS = 8
"""Bounded model checking of a design takes seconds at this length, and minutes at twice it."""

# Deadlocks

DEAD_END_EFFORT = 20_000_000
"""For each question of Houdini. Those that are answered at all take a tenth of it."""
ALL_COPIES_NAMED = 16
"""In a design of so few agents, a proof of no deadlock can name them all."""
QUICKLY_ACTED_AGENTS = 150
"""Acting out the plans on up to so many agents is quicker than a proof."""
ACTED_AGENTS = 20_000
"""Above this, one plan takes many seconds."""

# What `check` asks

SHORT_RUN = 40
"""A story of so many events can be read whole, so a run is worth shrinking to that length."""
AIMED_KINDS = 50
"""Look for a peak run of its own for at most so many kinds."""
FIX_SEARCH_AGENTS = 12
"""Up to so many agents, a candidate for a fix is worth the general engines' time."""
FIXES = range(4, 24)
"""The least and the most keys for which a fix is worked out. More would not be read."""
AGENTS_IN_ALL_FIXES = 1_200
"""Runs of so many agents in all take about a second."""
KEYS_PER_FIX = 8
"""About one key in so many can fix a violation by itself."""
DEADLOCK_FIXES = 6
"""Each takes a dozen proofs or runs, where a fix of an overflow takes one."""
RULE_FIXES = 2
"""The smallest set of rules, and one other to choose."""
