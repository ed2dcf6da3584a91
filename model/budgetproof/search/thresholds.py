"""How hard each engine tries. A poor number here costs time or leaves a verdict open, no more.

All effort is counted and not timed, so the load on a machine never changes a verdict.
"""

from collections.abc import Sequence

HUGE = 10**30
"""Stands for an amount without a limit. A design's figures are at most 10**12."""

# Acting out plans

AIMS = 2
"""Each sort of plan is aimed at so many kinds, so that more kinds do not mean more plans."""
AIMED_KINDS = 50
"""Look for a peak run of its own for at most so many kinds: each may run the whole tree."""
RERUNS = 50
"""A plan starts an agent's children again so often at most, since no block can repeat that."""
WRITTEN_STEPS = 20_000
"""A plan stops repeating itself at so many steps, which take the kernel seconds to replay."""
BRIEF_TRIES = 3_000
"""The events that the plans may try on a candidate for a fix, of which there are dozens."""
LONG_RUN = 150
"""A shorter run is played event by event: proposing and confirming blocks would take longer."""
BLOCK_GAIN = 8
"""Blocks must make a run so many times shorter, to repay the model's slower events."""
TRIAL_BLOCK_GAIN = 30
"""The same for a trial. Few of those are replayed, so being short saves less."""
MODEL_EVENT_COST = 5
"""To change to the model in mid-run, it replays each event, at about this cost in events."""
LEAPT_EVENTS = 2_000
"""Beyond that cost, the change has to save so many events, since all later ones are slower."""

# Shrinking

SHORT_RUN = 40
"""A story of so many events can be read whole, so a run is worth shrinking to that length."""
SHRINKING_EVENTS = 30_000
"""The events that may be replayed to shrink one run: enough to try each of 170 alone."""
SHRINKING_STUCK_EVENTS = 600
"""The same for a stuck run, each try of which is on the model and has to go on to its end."""
BLOCK_EVENT_COST = 15
"""How many of those an event costs in a run with blocks, whose leaps are tried anew each time."""
SHRUNK_PARTS = 8
"""A run too long to be made irreducible is left once no part of so many can go."""
SHRUNK_STEPS = 300
"""A run with blocks that still has so many written events takes seconds to cut, and stays long."""
BLOCK_CUTS = 30
"""The sorts of event that a long run is tried without. A few kinds have no more than that."""

# The general engines

LISTED_AGENTS = 40
"""Above this, naming every agent in a formula takes longer than the engines could repay."""
LISTED_ITEMS = 100
"""Formulas that name each item grow with the square of their number."""
SEARCHED_TURNS = 10
"""A longer loop has more states than a search can visit, or an invariant be learnt from."""
FULL_EFFORT_AGENTS = 8
"""A state or a question costs more in a tree of more agents, so such a tree gets fewer."""
BILL_GAP = 10
"""A bill that a run reaches to within one part in so many is not worth the engines' time."""

Steps = Sequence[tuple[str, int]]
"""Engines, each with how much it may do: `visit` and `exhaust` in states, `induct` in the solver's
effort, and `learn` in questions to it. One that comes again goes on from where it stopped."""

BRIEF_EFFORT = 5_000_000
"""For a proof that is only tried in passing."""
BRIEF: Steps = (("visit", 3_000), ("induct", BRIEF_EFFORT))
"""Each takes a fraction of a second, and most small trees need no more."""
QUICK: Steps = (*BRIEF, ("learn", 40))
"""For a question that is asked many times, as of each candidate for a fix."""
LONGER: Steps = (*QUICK, ("exhaust", 2_000), ("learn", 100))
"""For a figure, which is worth less than a verdict."""
FOR_DEADLOCKS: Steps = (*LONGER, ("visit", 30_000))
"""A question about a deadlock holds every finishing step, so further learning is too slow."""
THOROUGH: Steps = (*FOR_DEADLOCKS, ("learn", 400), ("visit", 150_000), ("learn", 1_500))
"""For a verdict, within the two minutes that a design has by default."""

NARROW_RANGE = 16
"""Each amount of so narrow a range is tried. Larger constants are sizes, not phases or counts."""
SAMPLES = 6
"""The amounts that are tried inside a wider range. Each multiplies the states."""
FEW_VALUES = 7
"""A variable with at most so many values is a flag, a phase or a stage, and is told by cases."""
STATES_PER_QUESTION = 40
"""The states that are visited for each question, so that learning has examples to go by."""
ONWARD_STATES = 300
"""The states that are visited from one that the solver names. It may not even be reachable."""
MEASURES_TRIED = 40
"""The most promising measures from which a clause is chosen. Each costs a pass over the tests."""
STRAY_COST = 4
"""A variable that is no cause of a breach counts as so many tests, so that clauses avoid it."""
REFUTED_BOUNDS = 5
"""A measure with so many refuted bounds is taken to have none, like a count of endless restarts."""
LEARNING_EFFORT = 5_000_000
"""For each of up to 2,000 questions while learning, so no one of them may take long."""
LEARNED_EFFORT = 100_000_000
"""A learnt invariant has passed clause by clause, so the kernel's check of it is worth much."""
UNROLLED_EVENTS = 8
"""Bounded model checking of a design goes so far. Its time grows exponentially with the length."""

# Deadlocks

DEAD_END_EFFORT = 20_000_000
"""For each question of Houdini, which asks many of them for each run that seems stuck."""
ALL_COPIES_NAMED = 16
"""In a design of so few agents, a proof of no deadlock can name them all."""
QUICKLY_ACTED_AGENTS = 150
"""Acting out the plans on up to so many agents is quicker than a proof."""
QUICKLY_ACTED_TURNS = 12
"""The same for the turns of its looping kinds, added up. Each plan goes through them all."""
STUCK_TRIES = 30_000
"""The events that one plan may try, which take the model several seconds."""
QUICK_STUCK_TRIES = 1_500
"""The same for a larger design, as long as a proof is still to be tried."""
PLANS_TOO_LONG = 2
"""Once so many plans have run out of tries, the others are likely to as well."""
STARVED_KINDS = 4
"""The kinds that each get a plan in which they start last, so that more kinds add no plans."""
DEADLOCKS_TRIED = 6
"""Proposals of the general engines. A deadlock that an eviction ends usually has many like it."""

# Fixes and warnings

FIX_SEARCH_AGENTS = 12
"""Up to so many agents, a candidate for a fix is worth the general engines' time."""
FIXES = range(4, 24)
"""The least and the most keys for which a fix is worked out. More would not be read."""
AGENTS_IN_ALL_FIXES = 1_200
"""Each fix is confirmed by a run of the design. This many agents in all keeps that to seconds."""
KEYS_PER_FIX = 8
"""Most keys cannot fix a violation by themselves, so this many are tried for each fix."""
DEADLOCK_FIXES = 6
"""Each takes a dozen proofs or runs, where a fix of an overflow takes one."""
RULE_FIXES = 2
"""The smallest set of rules, and one other to choose."""
FIRST_CUT = 10
"""A remedy tries dearer settings before it cuts a size to less than this part of what it was."""
DEEPEST_CUT = 100
"""A size that is cut to less than this part is as good as gone, which no owner would choose."""
TRIGGER_MULTIPLES = (2, 1, 4, 100)
"""Of the lowest trigger that helps, to try in turn. The last leaves nearly any as it is."""
MANY_CHANGES = 3
"""In place of so many cheap changes, a remedy takes one to a number of calls or agents."""
SHARED_STEPS = 16
"""The steps in which a remedy's settings move back together. Each is then narrowed by itself."""
KINDS_IN_ALL_TRIES = 30_000
"""A try takes time for each kind. Past this a remedy is left larger than it need be."""
REMEDY_ATTEMPTS = 3
"""Each remedy that the kernel turns down puts one more guarantee to it, which slows each try."""
REAL_WINDOW = 10_000
"""A smaller window is a toy's, in which a trigger of a few tokens may be meant."""

# One loop

HISTORY_TURNS = 3_000
HISTORY_RANGES = 300
"""Past either of these, every size of history up to the largest is taken as possible. The ranges
all go into an invariant, which more of them would make slow to check."""
PLANNED_TURNS = 3_000
"""Of a longer loop only so many turns are planned, since each is played one by one."""
CYCLE_WITH_WAVES = 64
"""While children still return, later cycles are tried up to so many turns, as few are alike."""
LAST_TURNS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 28, 40, 60, 100)
"""In how many last turns a run may use up its totals. Each is one more pass over all turns."""
LOOP_MOVES = 2_500_000
"""Over the cube of the turns, the moves that are tried on a run that is short of its bound. That
is about a second at 30 turns."""
POTENTIAL_PIECES = 16
"""The straight pieces of a loop's potential. The linear program grows with their square."""
