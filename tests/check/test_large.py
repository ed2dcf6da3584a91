"""Designs whose schedules are too long to list get their verdicts, bounds and fixes."""


def test_a_hundred_thousand_agents(checked):
    report = checked("slow/a-hundred-thousand", "no-overflow", "synthesis-fits")
    assert report.code == 0
    assert set(report.design["peaks"]["lead"].values()) == {10_079_900}


def test_two_hundred_thousand_calls(checked):
    report = checked("slow/many-calls", "spend-bounded", fixes=True)
    assert report.design["tokens"] == {"at_most": 120_000_000, "reached": 120_000_000}
    assert report.fixes("spend-bounded") == {
        "worker.count": 83,
        "worker.call_cost": 500,
        "worker.calls": 1_666,
        "lead.spend": 120_000_000,
    }


def test_a_million_calls_pass_the_spend_by_one_token(checked):
    worst = checked("undecided/8-a-million-calls", "spend-bounded").results["spend-bounded"][
        "worst"
    ]
    assert worst == {"agent": "lead", "tokens": 10_000_000, "limit": 9_999_999, "exact": True}


def test_a_thousand_items_are_not_named_one_by_one(checked):
    names = [f"doc{n}" for n in range(1_000)]
    items = "".join(f"[items.{name}]\ntokens = 10\n" for name in names)
    report = checked(f"[agents.a]\nwindow = 10_000\nreads = {names}\n{items}")
    assert {x["verdict"] for x in report.results.values() if x["id"] != "ledger-exact"} == {
        "proved"
    }
