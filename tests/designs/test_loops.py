"""The keys of a loop, of its compaction and of its prices."""

import pytest

from budgetproof.designs import parse_design
from budgetproof.vocabulary import InputError, Range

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
    assert design.keys()["agents.a.compaction.at"] == tokens


def test_a_share_follows_the_window_and_a_trigger_can_be_added():
    design = parse(LOOP + 'compaction.at = "50%"')
    assert root(design.with_value("agents.a.window", 1_000)).compact_at == 500
    assert root(parse(LOOP).with_value("agents.a.compaction.at", 90)).compact_at == 90


def test_less_room_for_output_cuts_the_output():
    assert root(parse(LOOP).with_value("agents.a.max_output", 40)).output == Range(10, 40)


def test_per_turn_can_be_tuned_where_the_parent_loops():
    design = parse(LOOP + CHILD + "count = 5")
    assert design.keys()["agents.b.per_turn"] == 5
    assert design.with_value("agents.b.per_turn", 2).kinds[1].agent.per_turn == 2
    assert "agents.b.per_turn" not in parse("[agents.a]\n" + CHILD).keys()  # noqa: SIM118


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
    assert root(design.with_value("agents.a.spend", 5)).spend == 5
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
        (LOOP + "max_output = 99", "max_output: is below the most output, 100"),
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
