"""Files as people write them read as clean ones do, and mistakes name their place."""

import pytest

from budgetproof.designs import load_design, parse_design
from budgetproof.vocabulary import ALL, NONE, Agent, InputError, Item, Range

ROOT = "[agents.lead]\n"
CHILD = ROOT + '[agents.worker]\nparent = "lead"\n'


def parse(text):
    return parse_design(text, "d.toml")


def line_of(levels, count=1):
    below = (f'[agents.a{n}]\nparent = "a{n - 1}"\ncount = {count}\n' for n in range(1, levels))
    return "[agents.a0]\n" + "".join(below)


def test_every_key_reaches_its_figure():
    design = parse(
        CHILD
        + """
        count = 2
        window = 1
        pool = 2
        spend = 3
        fuel = 4
        overhead = 5
        floor = 6
        priority = 7
        slice = 8
        synthesis = 9
        after = ["first"]
        optional = true
        task = "search"
        repeats = 10
        retries = 11
        work = [12, 13]
        reads = "brief"
        returns = 14
        calls = [15, 16]
        call-cost = [17, 18]
        grades = ["first"]
        may_fail = true
        may_cancel = true
        [agents.first]
        parent = "lead"
        [items.brief]
        tokens = 19
        handle = 20
        """
    )
    assert design.kinds[1].count == 2
    assert design.kinds[1].agent == Agent(
        **{"name": "worker", "role": "worker", "parent": "lead", "task": "search"},
        **{"window": 1, "pool": 2, "spend": 3, "fuel": 4, "overhead": 5, "floor": 6},
        **{"priority": 7, "slice": 8, "synthesis": 9, "repeats": 10, "retries": 11},
        **{"work": Range(12, 13), "returns": Range(14, 14)},
        **{"calls": Range(15, 16), "call_cost": Range(17, 18)},
        **{"after": ("first",), "reads": ("brief",), "grades": ("first",)},
        **{"optional": True, "may_fail": True, "may_cancel": True},
    )
    assert design.items == (Item("brief", 19, 20),)


@pytest.mark.parametrize(
    "written",
    [
        *("200000", "200_000", "200000.0", "2e5", '"200k"', '"200K"', '" 200 k "', '"0.2M"'),
        *('"200,000"', '"200 000"', '"200\u202f000"', '"200_000"', '"200000"', '"0.200m"'),
    ],
)
def test_spellings_of_a_figure(written):
    window = parse(f"{ROOT}window = {written}").kinds[0].agent.window
    assert (type(window), window) == (int, 200_000)


def test_a_decimal_figure_is_exact():
    assert parse(ROOT + 'window = "1.001k"').kinds[0].agent.window == 1_001


def test_byte_order_mark_and_crlf(tmp_path):
    text = CHILD + "count = 3\n"
    saved = "\ufeff" + text.replace("\n", "\r\n")
    (tmp_path / "d.toml").write_bytes(saved.encode())
    assert load_design(tmp_path / "d.toml").kinds == parse(saved).kinds == parse(text).kinds


def test_names_match_in_either_unicode_form():
    design = parse('[agents."cafe\u0301"]\n[agents."研究者"]\nparent = "caf\xe9"')
    assert [(kind.agent.name, kind.agent.parent) for kind in design.kinds] == [
        ("caf\xe9", None),
        ("研究者", "caf\xe9"),
    ]


@pytest.mark.parametrize(
    ("written", "rules"),
    [
        ("", NONE),
        ("all = false", NONE),
        ("all = true", ALL),
        ("breaker = false\nall = true", ALL.but(breaker="off")),
        ("conservation = true", NONE.but(conservation="operation")),
        ('over_return = "truncate"', NONE.but(over_return="truncate")),
        ("admit_by-floor = true", NONE.but(admit_by_floor=True)),
    ],
)
def test_rules(written, rules):
    assert parse(f"{ROOT}[rules]\n{written}").rules == rules


MISTAKES = [
    ("", "agents: missing"),
    ("[agent.lead]", "agent: unknown key; did you mean 'agents'?"),
    ("[[agents]]", "agents: expected a table, not a list of 1"),
    ("[agents]\nwindow = 5", "agents.window: expected a table, not 5"),
    ('[agents.""]', 'agents."": expected a name'),
    (ROOT + "windw = 1", "agents.lead.windw: unknown key; did you mean 'window'?"),
    (ROOT + "all = true", "agents.lead.all: belongs under a line that says [rules]"),
    ("guard_draws = true\n" + ROOT, "guard_draws: belongs under a line that says [rules]"),
    (ROOT + "POOL = 1", "did you mean 'pool'?"),
    (ROOT + "zzz = 1", "the keys here are count, parent"),
    (ROOT + "call_cost = 1\ncall-cost = 1", "agents.lead.call-cost: call_cost is given twice"),
    ('[agents."\xe9"]\n[agents."e\u0301"]', "given twice, in two Unicode spellings"),
    ('[agents."a.b"]\npool = -1', 'agents."a.b".pool: cannot be negative'),
    (ROOT + "pool = 1.5", "agents.lead.pool: expected a whole number, not 1.5"),
    (ROOT + 'pool = "1.2345k"', "expected a whole number"),
    (ROOT + "pool = 1e-999999999", "expected a whole number"),
    (ROOT + "pool = true", "agents.lead.pool: expected a whole number of 0 or more"),
    (ROOT + "pool = nan", "not NaN"),
    (ROOT + "pool = 2026-01-01", "not 2026-01-01"),
    (ROOT + 'pool = "1,5M"', 'not "1,5M"'),
    (ROOT + 'pool = "0,500M"', 'not "0,500M"'),
    (ROOT + "pool = 200.000", "200.000 is ambiguous; write 200_000"),
    (ROOT + 'pool = "200.000"', "is ambiguous"),
    (ROOT + "work = [9, 2]", "agents.lead.work: the range is reversed; write [2, 9]"),
    (ROOT + "work = [1, 2, 3]", "expected a figure or [least, most], not a list of 3"),
    (ROOT + "may_fail = 1", "agents.lead.may_fail: expected true or false, not 1"),
    (ROOT + "count = 2", "agents.lead.count: must be 1"),
    (CHILD + "count = 0", "agents.worker.count: must be at least 1"),
    (ROOT + "[agents.b]", "agents.b.parent: missing; only one agent can be the root, and 'lead'"),
    (ROOT + '[agents.b]\nparent = "leed"', "no agent is called 'leed'; did you mean 'lead'?"),
    (ROOT + '[agents.b]\nparent = "LEAD"', "did you mean 'lead'?"),
    (ROOT + "pool =\xa01", "replace the no-break space"),
    (ROOT + 'parent = "lead"', "agents.lead.parent: a cycle: 'lead' -> 'lead'; there is no root"),
    (ROOT + '[agents.b]\nparent = "b"', "give it a delegates table"),
    (
        ROOT + '[agents]\na.parent = "b"\nb.parent = "c"\nc.parent = "a"',
        "agents.a.parent: a cycle: 'a' -> 'b' -> 'c' -> 'a'",
    ),
    (CHILD + 'after = ["lead"]', "agents.worker.after: 'lead' is not its sibling"),
    (CHILD + 'after = ["worker"]', "agents.worker.after: a cycle"),
    (CHILD + 'after = "b"\n[agents.b]\nparent = "lead"\nafter = "worker"', "after: a cycle"),
    (CHILD + 'grades = ["wroker"]', "agents.worker.grades: no agent is called 'wroker'; did"),
    (ROOT + 'reads = ["brif"]\n[items.brief]\ntokens = 1', "'brif'; did you mean 'brief'?"),
    (ROOT + "[items.brief]", "items.brief.tokens: missing"),
    (ROOT + "delegates = {}", "agents.lead.delegates.fanout: missing"),
    (ROOT + "delegates = {fanout = 2, keep = 35}", "keep: expected a number from 0 to 1"),
    (ROOT + "delegates = {fanout = 2, keep = nan}", "keep: expected a number from 0 to 1"),
    (ROOT + "[rules]\nbraker = true", "rules.braker: unknown key; did you mean 'breaker'?"),
    (ROOT + '[rules]\nbreaker = "feul"', "did you mean 'fuel'?"),
    (ROOT + "[rules]\nbreaker = 1", 'rules.breaker: expected "off", "signature", "fuel", true'),
    (ROOT + '[rules]\nguard-draws = "on"', "rules.guard-draws: expected true or false"),
    (ROOT + "[rules]\nover-return = true\nover_return = true", "over-return is given twice"),
    (ROOT + "pool = 200k", "line 2: not valid TOML"),
    (ROOT + "pool = 200,000", "put such a figure in quotes"),
    (ROOT + "may_fail = True", "write true or false"),
    (ROOT + "task = “a”", "use straight quotes"),
    (ROOT + "task = search", "put text in quotes"),
    (ROOT + "work = [1,\n\n", "line 2: not valid TOML"),
    ("[agents.研究者]", "put such a name in quotes"),
]

BEYOND_LIMITS = [
    ("#" * 2_000_001, "larger than the limit of 2,000,000 bytes"),
    (ROOT + "pool = 1_000_000_000_001", "pool: above the limit of 1,000,000,000,000"),
    (
        ROOT + "[items]\n" + "".join(f"i{n}.tokens=1\n" for n in range(50_001)),
        "items: more items than the limit of 50,000",
    ),
    (ROOT + "pool = inf", "pool: above the limit"),
    (ROOT + "pool = 1e999999999", "pool: above the limit"),
    (ROOT + "pool = 1e" + "9" * 30, "far beyond the limit"),
    (ROOT + "pool = " + "9" * 5_000, "far beyond the limit"),
    (ROOT + "task = 0x" + "f" * 5_000, "not a huge number"),
    (ROOT + f'pool = "1{" " * 500_000}x"', "expected a whole number"),
    (ROOT + "delegates = {fanout = 2, keep = 1e-999999999}", "more decimals than the limit"),
    (f"[agents.{'a' * 201}]", "longer than the limit of 200 characters"),
    (CHILD + "count = 100_000", "worker.count: the tree has more agents than the limit"),
    (line_of(200, count=10**12), "a1.count: the tree has more agents"),
    (ROOT + "delegates = {fanout = 9, depth = 99}", "delegates: the tree has more agents"),
    (line_of(201), "agents.a200.parent: the tree has more levels than the limit of 200"),
    (ROOT + "delegates = {fanout = 1, depth = 200}", "depth: the tree has more levels"),
    (ROOT + "work = " + "[" * 100_000, "line 2: nested deeper than the limit of 16"),
    (ROOT + "a = " + "{a = " * 100_000, "nested deeper"),
    ('"a".' * 100_000 + "a = 1", "line 1: nested deeper"),
]


@pytest.mark.parametrize(
    ("text", "message"), [pytest.param(*case, id=case[1]) for case in MISTAKES + BEYOND_LIMITS]
)
def test_a_refusal_names_the_file_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=r"^d\.toml: ") as refusal:
        parse(text)
    assert message in str(refusal.value)
    assert len(str(refusal.value)) < 400


def test_the_limits_themselves_are_allowed():
    assert parse(CHILD + "count = 99_999").size == 100_000
    assert len(parse(line_of(200)).tree().agents) == 200
    assert parse(ROOT + "pool = 1e12").kinds[0].agent.pool == 10**12


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_punctuation_in_text_and_comments_is_not_nesting(quote):
    task = "[" * 20 + "." * 20
    assert parse(f"# {task}\n{ROOT}task = {quote}{task}{quote}").kinds[0].agent.task == task
