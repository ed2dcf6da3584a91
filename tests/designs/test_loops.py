"""The keys of a loop, of its compaction and of its prices."""

import pytest

from budgetproof.designs import parse_design
from budgetproof.editing.keys import all_keys, with_value
from budgetproof.vocabulary import ALL, InputError, Range

LOOP = '[agents.a]\nwindow = "200k"\noverhead = 7\ncalls = [1, 4]\noutput = [10, 100]\n'
PRICED = LOOP + "price = { input = 3, output = 15, cache_read = 0.3, cache_write = 3.75 }\n"
CHILD = '[agents.b]\nparent = "a"\n'


def parse(text):
    return parse_design(text, "d.toml")


def root(design):
    return design.kinds[0].agent


def test_the_defaults_of_a_loop():
    agent = root(parse(LOOP))
    assert (agent.loops, agent.max_output, agent.floor, agent.compact_at) == (True, 100, 107, None)


@pytest.mark.parametrize(
    ("at", "tokens"),
    [('"85%"', 170_000), ('"85 %"', 170_000), ('" 33.3333%"', 66_666), ('"168k"', 168_000)],
)
def test_a_trigger_is_tokens_or_a_share_rounded_down(at, tokens):
    design = parse(LOOP + f'compaction = {{ at = {at}, counts = "last_call", keep = 5 }}')
    agent = root(design)
    assert (agent.compact_at, agent.counts_last_call, agent.keep) == (tokens, True, 5)
    assert all_keys(design)["agents.a.compaction.at"] == tokens


def test_a_share_follows_the_window_and_a_trigger_can_be_added():
    design = parse(LOOP + 'compaction.at = "50%"')
    assert root(with_value(design, "agents.a.window", 1_000)).compact_at == 500
    assert root(with_value(parse(LOOP), "agents.a.compaction.at", 90)).compact_at == 90


def test_what_is_needed_may_be_above_its_cap_and_no_default_is():
    capped = "calls = 1\noutput = [10, 100]\nmax_output = 40\n"
    design = parse(
        LOOP + CHILD + capped + "compaction.at = 90\ndelegates = {fanout = 1, depth = 1}"
    )
    child, delegate = (kind.agent for kind in design.kinds[1:])
    assert (child.output, child.max_output, child.summary) == (Range(10, 100), 40, Range(0, 40))
    assert child.returns == delegate.returns == Range(10, 40)
    assert root(parse(LOOP + "compaction = {at = 9, max_output = 30}")).summary == Range(0, 30)
    stated = root(parse(LOOP + "compaction = {at = 9, max_output = 30, summary = 50}"))
    assert (stated.summary, stated.max_summary) == (Range(50, 50), 30)


def test_on_overflow_alone_compacts_at_the_first_history_that_would_not_fit():
    design = parse(LOOP + "compaction.on_overflow = true")
    assert (root(design).compact_at, root(design).summary) == (199_901, Range(0, 100))
    assert root(with_value(design, "agents.a.max_output", 1_000)).compact_at == 199_001
    limited = '[agents.a]\ncalls = 1\noutput = 9\nmodel = "gpt-5"\ncompaction.on_overflow = true'
    assert root(parse(limited)).compact_at == 272_001


@pytest.mark.parametrize(
    ("estimate", "at", "early", "keep"),
    [
        ('["50%", "100%"]', 2_000, 1_000, 200),
        ('"30%"', 3_334, 0, 333),
        ('["90%", "150%"]', 1_112, 445, 111),
    ],
)
def test_an_estimate_is_turned_into_true_tokens(estimate, at, early, keep):
    design = parse(
        LOOP + f"compaction = {{at = 1000, keep = 100, sends = 70, estimate = {estimate}}}"
    )
    agent = root(design)
    assert (agent.compact_at, agent.early, agent.keep, agent.sends) == (at, early, keep, 70)
    stated = {"agents.a.compaction.at": 1_000, "agents.a.compaction.keep": 100}
    assert all_keys(design).items() >= stated.items()
    for key, value in stated.items():
        assert with_value(design, key, value).kinds == design.kinds


@pytest.mark.parametrize(
    ("lines", "most"),
    [
        ("total_output = 39", 3),
        ("total_output = 39\nmax_output = 9", 4),
        ("total_output = 39\nmay_cancel = true", 4),
        ("total_output = 39\n[rules]\nguard = true", 4),
        ("total_tool_results = 0", 4),
        ("total_tool_results = 9\ntool_results = [5, 50]", 2),
    ],
)
def test_totals_lower_the_most_calls(lines, most):
    design = parse(LOOP + lines)
    assert (root(design).calls, all_keys(design)["agents.a.calls"]) == (Range(1, most), 4)


def test_the_new_figures_that_are_stated_can_be_tuned():
    totals = "total_output = 90\ntotal_tool_results = 90\n"
    design = parse(LOOP + totals + "compaction = {at = 9, lag = 90, max_output = 90}")
    for key in ("total_output", "total_tool_results", "compaction.lag", "compaction.max_output"):
        design = with_value(design, f"agents.a.{key}", 20)
    x = root(design)
    assert (x.total_output, x.total_tool_results, x.lag, x.max_summary) == (20, 20, 20, 20)
    assert x.calls == Range(1, 2)


@pytest.mark.parametrize(("lines", "inherits"), [("calls = 2\noutput = 1", True), ("", False)])
def test_a_delegate_inherits_only_from_a_loop(lines, inherits):
    design = parse(LOOP + CHILD + "inherits = true\ndelegates = {fanout = 1, depth = 1}\n" + lines)
    assert [kind.agent.inherits for kind in design.kinds] == [False, True, inherits]


def test_guard_stands_for_a_guards_rules_and_no_default_fuel():
    design = parse(LOOP + '[rules]\nguard = true\nover-return = "truncate"')
    assert design.rules == ALL.but(reserve_last_call=True, over_return="truncate", yield_slot=False)
    assert (design.guarded, root(design).fuel, design.warnings) == (True, None, ())
    assert design.with_rules(design.rules).guarded
    assert (design.with_rules(ALL).guarded, root(design.with_rules(ALL)).fuel) == (False, 3)
    assert root(parse(LOOP + "fuel = 7\n[rules]\nguard = true")).fuel == 7


def test_under_a_guard_nothing_limits_reruns():
    design = parse(LOOP + "may_fail = true\n" + CHILD + "calls = 1\n[rules]\nguard = true")
    assert (design.endless_reruns, root(design).fuel) == ({"b/again"}, None)


def test_a_rule_that_a_guard_overrules_is_warned_of():
    (warning,) = parse(LOOP + '[rules]\nguard = true\ncall-check = "settled"').warnings
    assert warning.endswith("overrules call-check")


def test_per_turn_can_be_tuned_where_the_parent_loops():
    design = parse(LOOP + CHILD + "count = 5")
    assert all_keys(design)["agents.b.per_turn"] == 5
    assert with_value(design, "agents.b.per_turn", 2).kinds[1].agent.per_turn == 2
    assert "agents.b.per_turn" not in all_keys(parse("[agents.a]\n" + CHILD))


@pytest.mark.parametrize(("line", "cached"), [("", 3_750_000), ("cache_hits = true", 300_000)])
def test_a_bound_assumes_the_worst_of_the_cache_unless_told(line, cached):
    design = parse(PRICED + line)
    agent = root(design.in_dollars())
    assert (agent.input_price, agent.cached_price) == (3_750_000, cached)
    assert (agent.output_price, root(design).output_price) == (15_000_000, 1)
    assert len(design.assumptions) == bool(line)


def test_each_unit_has_only_its_own_limits():
    design = parse(PRICED + 'spend = "$1,000.50"')
    assert (design.dollars, root(design).spend) == (True, 1_000_500_000_000_000)
    assert (root(design.in_tokens()).spend, root(design.in_tokens()).input_price) == (None, 1)
    assert root(with_value(design, "agents.a.spend", 5)).spend == 5
    assert root(parse(PRICED + "spend = 9").in_dollars()).spend is None


def test_there_are_no_dollars_unless_all_that_call_have_a_price():
    assert parse(LOOP).in_dollars() is None
    assert parse(PRICED + CHILD + "calls = 1").in_dollars() is None
    assert parse(PRICED + CHILD).in_dollars() is not None


def test_the_default_fuel_lets_every_agent_use_its_retries():
    design = parse("[agents.a]\nretries = 5\ndelegates = {fanout = 2, depth = 2}")
    assert (root(design).fuel, design.states_fuel) == (7 * 6, False)
    assert root(parse("[agents.a]\ndelegates = {fanout = 6}")).fuel == 7 * 3


def test_a_comma_that_could_mark_thousands_is_warned_of():
    (warning,) = parse("[agents.a]\n# [3,000]\nreturns = [2,500]\nwork = [2, 500]").warnings
    assert warning.startswith("line 3: [2,500] is read as the range from 2 to 500, not as")
    assert not parse("[agents.a]\nreturns = [0,500]\nwork = [100,2000]").warnings


def test_waive():
    assert parse('waive = ["no-leak", "never_stuck"]\n[agents.a]').waive == {
        "no-leak",
        "never-stuck",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOOP + "work = 1", "agents.a.work: cannot go with output"),
        (LOOP + "call_cost = 1", "agents.a.call_cost: cannot go with output"),
        (LOOP + "synthesis = 1", "agents.a.synthesis: cannot go with output"),
        (LOOP + "max_output = 0", "a.max_output: must be at least 1"),
        (LOOP + "compaction = {at = 1, summary = 1, max_output = 0}", "n.max_output: must be at"),
        (LOOP + "total_output = 9", "total_output: is below what its least calls need, 1 x 10"),
        (
            "[agents.a]\noutput = 1\ncalls = 3\ntool_results = 5\ntotal_tool_results = 9",
            "total_tool_results: is below what its least calls need, 2 x 5 = 10",
        ),
        (LOOP + "total_output = 19\n" + CHILD, "has at most 1; raise its totals"),
        ("[agents.a]\ntotal_output = 1", "total_output: only an agent that loops"),
        (LOOP + "inherits = true", "a.inherits: the root has no parent"),
        ("[agents.a]\n" + CHILD + "inherits = true", "b.inherits: only a parent that loops"),
        (LOOP + CHILD + "inherits = true\ncalls = 1", "give it an output, or a call_cost"),
        ("[agents.a]\noutput = 1\ncalls = 1\ncompaction.on_overflow = true", "needs a window"),
        (LOOP + "compaction = {}", "compaction.at: missing"),
        (LOOP + "compaction.on_overflow = false", "compaction.at: missing"),
        (LOOP + "compaction = {on_overflow = true, lag = 1}", "compaction.lag: needs an at"),
        (LOOP + 'compaction = {on_overflow = true, counts = "current"}', "counts: needs an at"),
        (LOOP + 'compaction = {on_overflow = true, estimate = "9%"}', "estimate: needs an at"),
        (LOOP + "compaction = {at = 1, estimate = [0.5, 1]}", 'such as ["50%", "100%"]'),
        (LOOP + 'compaction = {at = 1, estimate = ["9%", "5%"]}', "the range is reversed"),
        (LOOP + 'compaction = {at = 1, estimate = "0%"}', "must be at least 1%"),
        (LOOP + "guard = true", "belongs under a line that says [rules]"),
        ("[agents.a]\noutput = 1", "agents.a.calls: an agent that loops needs its turns"),
        ("[agents.a]\ntool_results = 1", "tool_results: only an agent that loops"),
        ("[agents.a]\ncompaction.at = 1", "agents.a.compaction: only an agent that loops"),
        ("[agents.a]\n" + CHILD + "per_turn = 1", "per_turn: only a parent that loops"),
        (LOOP + CHILD + "count = 7\nper_turn = 2", "per_turn: its parent needs 5 calls"),
        ('[agents.a]\noutput = 1\ncalls = 1\ncompaction.at = "5%"', "percentage needs a window"),
        (LOOP + "compaction.keep = 1", "compaction.at: missing"),
        (LOOP + "compaction.at = 0.85", 'a share of the window such as "85%"'),
        (LOOP + 'compaction.at = "185%"', "at most 100%"),
        (LOOP + "compaction.at = 85%", "put dollars and percentages in quotes"),
        (LOOP + 'compaction = {at = 1, counts = "last"}', '"current" or "last-call"'),
        (LOOP + 'spend = "$10"', "agents.a.price: missing; the spend of 'a' is in dollars"),
        (PRICED + 'spend = "$1"\n' + CHILD + "calls = 1", "agents.b.price: missing"),
        (PRICED + 'spend = "$1"\n' + CHILD + "spend = 5", "a tree counts spend in one unit"),
        (PRICED + 'spend = "$1,5"', "a comma may only group thousands"),
        (PRICED + 'spend = "€5"', "write a dollar sign"),
        (LOOP + "price = {input = 0.0000003, output = 1}", "a million tokens, not of one"),
        (LOOP + "price = {input = -1, output = 1}", "dollars per million tokens"),
        (LOOP + "cache_hits = true", "needs a price with a cache_read"),
        (LOOP + 'model = "claude-sonet-4-5"', 'did you mean "claude-sonnet-4-5"'),
        ("[agents.gpt-4.1]\nwindow = 1", 'put it in quotes: [agents."gpt-4.1"]'),
        ('[agents.a]\nwaive = ["no-leak"]', "belongs at the top of the file"),
        ('waive = ["no-overfow"]\n[agents.a]', "did you mean 'no-overflow'?"),
    ],
)
def test_a_bad_combination_names_its_place_and_cause(text, message):
    with pytest.raises(InputError, match=r"^d\.toml: ") as refusal:
        parse(text)
    assert message in str(refusal.value)
