import pytest

from budgetproof.designs import parse_design
from budgetproof.editing.keys import with_value
from tests.audit.logs import agent, answer, audit, call, fan_out, line, span, subagent, task, write

DESIGN = parse_design(
    """
    [agents.lead]
    pool = 5_000
    overhead = 2_000
    work = [0, 690]
    calls = 3
    call_cost = [2_050, 3_040]

    [agents.Scout]
    parent = "lead"
    count = 2
    window = 3_000
    spend = 3_820
    overhead = 600
    work = [300, 2_400]
    returns = [100, 200]
    calls = 2
    call_cost = [520, 3_200]
    """,
    "design.toml",
)


def first_step(found):
    breach = found["breach"]
    return breach["guarantee"], breach["step"]["agent"], breach["step"]["call"], breach["tokens"]


def test_without_limits_nothing_is_judged(main):
    found = audit(fan_out(main))
    assert [found[key] for key in ("outcome", "breach", "departures")] == [None] * 3


def test_a_run_at_its_limits_has_no_room_left(main):
    found = audit(fan_out(main), window=3_000, spend=12_961)
    assert found["outcome"] == "within"
    assert [(room["key"], room["agent"], room["left"]) for room in found["room"]] == [
        ("window", "b", 0),
        ("spend", "main", 1),
    ]


@pytest.mark.parametrize(
    ("limits", "step"),
    [
        ({"window": 2_999}, ("no-overflow", "b", 2, 3_000)),
        ({"window": 2_400}, ("no-overflow", "b", 2, 3_000)),
        ({"spend": 12_959}, ("spend-bounded", "main", 3, 12_960)),
        ({"spend": 3_000}, ("spend-bounded", "b", 1, 3_190)),
        ({"design": with_value(DESIGN, "agents.lead.pool", 4_999)}, ("no-overflow", "b", 2, 5_000)),
        ({"design": with_value(DESIGN, "agents.lead.pool", 3_499)}, ("no-overflow", "a", 2, 3_500)),
        (
            {"design": with_value(DESIGN, "agents.Scout.spend", 3_819)},
            ("spend-bounded", "b", 2, 3_820),
        ),
        ({"design": DESIGN, "window": 1_999}, ("no-overflow", "main", 1, 2_000)),
    ],
)
def test_the_first_step_past_a_limit_is_named(main, limits, step):
    found = audit(fan_out(main), **limits)
    assert (found["outcome"], first_step(found)) == ("violated", step)


def test_compaction_gives_room_back(main):
    boundary = line("system", subtype="compact_boundary", compactMetadata={"preTokens": 900})
    write(main, call("m1", 900), boundary, call("m2", 100), call("m3", 900))
    assert audit(main, window=900)["outcome"] == "within"


def test_a_child_ends_before_the_next_begins_when_the_clock_stands_still(main):
    subagent(main, "a", call("a1", 500))
    subagent(main, "b", call("b1", 500))
    first = [call("m1", 100, 1, task("ta")), answer("ta", "a")]
    write(main, *first, call("m2", 200, 1, task("tb")), answer("tb", "b"))
    found = audit(main, design=parse_design("[agents.lead]\npool = 700", "design.toml"))
    assert (found["outcome"], found["room"][0]["left"]) == ("within", 0)


def test_what_the_log_lacks_is_undecided_unless_a_limit_is_passed(main):
    write(main, call("m1", 100, 10, task("t")), answer("t", "missing"))
    assert audit(main, window=100)["outcome"] == "unknown"
    assert audit(main, window=99)["outcome"] == "violated"
    write(main, [span("A", None, 0, 9, agent("lead", 300, 30))])
    assert audit(main, window=10)["outcome"] == audit(main, spend=330)["outcome"] == "unknown"
    assert first_step(audit(main, spend=329)) == ("spend-bounded", "A", None, 330)


def test_a_run_on_the_edge_of_every_range_is_within_the_design(main):
    found = audit(fan_out(main), design=DESIGN)
    assert (found["outcome"], found["departures"]) == ("within", [])
    assert [room["left"] for room in found["room"]] == [0, 0, 0]


@pytest.mark.parametrize(
    ("key", "value", "who", "observed"),
    [
        ("agents.Scout.count", 1, "main", 2),
        ("agents.Scout.count", 3, "main", 2),
        ("agents.Scout.overhead", 599, "b", 600),
        ("agents.Scout.work", 2_399, "b", 2_400),
        ("agents.Scout.returns", 199, "b", 200),
        ("agents.Scout.call_cost", 3_199, "b", 3_200),
        ("agents.lead.work", 689, "main", 690),
        ("agents.lead.calls", 2, "main", 3),
    ],
)
def test_a_figure_outside_its_range_is_a_departure(main, key, value, who, observed):
    first, *_ = audit(fan_out(main), design=with_value(DESIGN, key, value))["departures"]
    assert (first["key"], first["agent"], first["observed"]) == (key, who, observed)


@pytest.mark.parametrize(
    ("line", "departs"),
    [
        ("total_output = 30\ntotal_tool_results = 180", []),
        ("total_output = 29", ["total_output"]),
        ("total_tool_results = 179", ["total_tool_results"]),
        ("max_output = 9", ["output"]),
        ("compaction = { at = 200, lag = 2 }", []),
        ("compaction = { at = 200, lag = 1 }", ["compaction.at"]),
    ],
)
def test_totals_caps_and_a_lag_are_ranges_too(main, line, departs):
    write(main, call("m1", 100, 10), call("m2", 200, 10), call("m3", 300, 10))
    loop = "[agents.a]\noverhead = 100\ncalls = 3\noutput = [0, 50]\ntool_results = [0, 99]\n"
    found = audit(main, design=parse_design(loop + line, "design.toml"))["departures"]
    assert [each["key"].removeprefix("agents.a.") for each in found] == departs


def test_a_kind_that_the_design_lacks_is_a_departure(main):
    found = audit(fan_out(main), design=with_value(DESIGN, "agents.Scout.count", 0))
    assert [(each["key"], each["observed"], each["allowed"]) for each in found["departures"]] == [
        ("agents.scout.count", 2, (0, 0))
    ]
