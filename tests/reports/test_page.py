"""The page of `--html`, in a browser."""

import re
from dataclasses import replace

import pytest

from budgetproof.check.designs import Checker
from budgetproof.designs import load_design
from budgetproof.reports.answers import answer_of
from budgetproof.reports.html import Entry, entry_of, report_page
from budgetproof.reports.phrases import one_line
from budgetproof.reports.stories import gauges
from budgetproof.reports.verdicts import row_of
from budgetproof.vocabulary import ALL
from tests.command import ROOT
from tests.fixtures.scenarios import HOSTILE, every_event, large, rehydration, researchers
from tests.reports.browser import CHROMIUM, chromium
from tests.reports.findings import ADVICE, result, violation

PHONE = 390


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("page")) as opened:
        yield opened


def page(*results, title="check", answers=None):
    return report_page([entry_of(x, row_of(x)) for x in results], title=title, answers=answers)


@pytest.fixture
def checked(solvers, prover):
    """The page for one guarantee of each of some design files."""

    def check(*tasks):
        tasks = [(load_design(ROOT / path), name) for path, name in tasks]
        checker = Checker(solvers, tasks).run(prover, fixes=False)
        answers = {x.source: answer_of(x, checker.results) for x in checker.summaries}
        return page(*checker.results, answers=answers)

    return check


def bars(tab, row=1):
    """The parts of a row's first bar."""
    parts = tab.each(f".agent:nth-child({row}) .track i", "[e.className, e.style.width]")
    return dict(reversed(parts))


def test_the_page_is_small_and_asks_for_nothing():
    text = page(violation(large([10, 10, 9])), violation(large([999], distinct=True), source="b"))
    assert not re.search(r'\bsrc=|href="[^#]|url\(|@import|https?:', text)
    assert "default-src 'none'" in text
    assert len(text) < 800_000


def test_a_counterexample_opens_at_its_breach(tab):
    tab.open(page(violation(**ADVICE)))
    assert tab.texts("summary") == ["violated synthesis-fits lead: 220,000 of 200,000"]
    assert "Breaks synthesis-fits" in tab.texts(".steps .current")[0]
    assert tab.texts(".agent")[0] == "lead running window 220,000 of 200,000"
    assert tab.texts(".agent")[1].startswith("researcher × 7 7 done")
    assert bars(tab)["excess"].startswith("9.09")


def test_the_controls_move_through_the_schedule(tab):
    tab.open(page(violation())).click("[data-move='-1']")
    assert tab.texts(".agent")[0] == "lead running window 200,000 of 200,000"
    assert "excess" not in bars(tab)
    tab.value("document.querySelector('input').focus()")
    tab.press("ArrowLeft")
    assert tab.texts(".agent")[0] == "lead running window 180,000 of 200,000"
    tab.click("[data-move='-Infinity']")
    assert tab.texts(".agent")[0] == "lead running window 60,000 of 200,000"


def test_a_double_click_stays_on_its_event(tab):
    (event,) = tab.open(page(violation())).texts(".steps li:first-child")
    tab.click(".steps li:first-child", times=2)
    assert tab.texts(".steps .current") == [event]


def test_enter_unfolds_a_group_and_keeps_the_focus(tab):
    tab.open(page(violation())).value("document.querySelector('.who button').focus()")
    for rows in (9, 2):
        tab.press("Enter")
        assert len(tab.texts(".agent")) == rows
        assert tab.texts(":focus") == ["researcher × 7"]


def test_the_books_are_drawn_against_the_truth(tab):
    tab.open(page(violation(rehydration())))
    assert tab.texts(".agent")[0] == "lead running pool counted as 30,000 60,000 of 50,000"
    assert bars(tab).items() >= {"truth": "100%", "books": "50%"}.items()
    unlimited = [x for x in tab.each(".gauge", "[e.innerText, e.children.length]") if "no" in x[0]]
    assert {parts for _, parts in unlimited} == {1}


def test_a_run_without_a_breach_opens_at_its_first_refusal(tab):
    stopped = Entry(row_of(result("proved")), "", researchers().schedule, rules=ALL)
    tab.open(report_page([stopped], title="replay"))
    assert "Refused by reserve-synthesis" in tab.texts(".steps .current")[0]
    assert "promised 200,000" in tab.texts(".agent")[0]
    tab.open(page(result("proved", witness=every_event().schedule)))
    assert "Refused by wait-for-inputs" in tab.texts(".steps .current")[0]


def test_a_thousand_agents_take_a_few_rows(tab):
    tab.open(page(violation(large([10, 10, 9]))))
    assert [row.split()[2] for row in tab.texts(".agent")[1:]] == ["10", "100", "900"]
    tab.click(".who button")
    assert 4 < len(tab.texts(".agent")) <= 32


def test_the_agent_that_acts_is_never_folded_away(tab):
    fixture = large([999], distinct=True)
    tab.open(page(violation(fixture)))
    assert tab.texts(".agent")[-1].startswith("991 agents 991 done")
    tab.click("[data-move='-1']")
    assert tab.texts(".agent.current .who > span") == [fixture.schedule.events[-2].agent]


def test_several_designs_have_an_index_and_spend_shows_who_spent(tab, checked):
    calls, seven = "examples/parallel-calls.toml", "examples/seven-researchers.toml"
    tab.open(checked((calls, "spend-bounded"), (seven, "no-overflow")))
    first, second = tab.texts("nav a")
    assert first.endswith(f"{calls}: can overspend. One run costs at most 3,200 tokens.")
    assert tab.each("nav a", "document.querySelector(e.hash).innerText") == [first, second]
    assert tab.texts(".agent")[1].endswith("spend, together 1,200")
    assert bars(tab, row=2)["truth"] == bars(tab)["truth"]


def test_a_loop_has_its_picture(tab, checked):
    tab.open(checked(("tests/cases/loops/late-compaction.toml", "no-overflow")), PHONE)
    assert tab.value("document.title").endswith("late-compaction.toml · budgetproof")
    assert tab.texts(".result .plot span") == ["window 200,000", "trigger 168,000"]
    (window,), (excess,), (history,) = (
        tab.boxes(f".result .plot path.{name}") for name in ("window", "excess", "call")
    )
    assert excess["height"] / history["height"] == pytest.approx(12_799 / 180_799, rel=0.01)
    assert excess["bottom"] == pytest.approx(window["y"], abs=1)
    assert tab.value("document.documentElement.scrollWidth") == PHONE


def test_a_phone_shows_the_excess_and_the_fixes(tab):
    tab.open(page(violation(**ADVICE)), PHONE)
    assert "20,000 over Fix any one of these: researcher.count <= 6" in tab.texts(".advice")[0]
    assert set(tab.each("html, pre", "e.scrollWidth - e.clientWidth")) == {0}
    assert tab.boxes(".advice")[0]["bottom"] < 844


def test_a_name_from_right_to_left_leaves_the_figures_in_order(tab):
    name = "\u05d0\u05d1\u05d2"
    fix = replace(ADVICE["fixes"][1], key=f"agents.{name}.window")
    worst = replace(ADVICE["worst"], agent=name)
    tab.open(page(violation(researchers(name), worst=worst, fixes=(fix,))))
    assert f"  {name}.window >= 220,000" in tab.each(".advice", "e.textContent")[0]
    left_of = """((word) => {
        const texts = [...e.childNodes].map((node) => node.firstChild ?? node);
        const text = texts.find((each) => each.data.includes(word));
        const range = new Range(), at = text.data.indexOf(word);
        range.setStart(text, at), range.setEnd(text, at + word.length);
        return range.getBoundingClientRect().x;
    })"""
    (places,) = tab.each("summary .muted", f"['{name}', '220,000', '200,000'].map({left_of})")
    assert places == sorted(places)


def test_names_stay_text(tab):
    hostile = violation(researchers(HOSTILE), statement=HOSTILE, notes=(HOSTILE,))
    tab.open(page(hostile, result("unknown", reason=HOSTILE, source=HOSTILE), title=HOSTILE))
    assert tab.value("document.scripts.length") == 1
    assert tab.value("document.title").startswith(one_line(HOSTILE))
    assert tab.texts(".agent")[0].startswith(one_line(HOSTILE))


def test_the_index_tells_passing_designs_from_failing_ones(tab):
    tab.open(page(violation(source="a"), result("proved", source="b"), result("unknown")))
    assert tab.texts("nav .badge") == ["failed", "passed", "undecided"]


def test_a_phone_shows_that_a_verdict_opens_and_keeps_a_story_out_of_its_numbers(tab):
    tab.open(page(violation(researchers("orchestrator", "literature_researcher"))), PHONE)
    assert tab.each("summary", "getComputedStyle(e, '::after').display") == ["block"]
    starts = """{
        const range = new Range();
        range.selectNodeContents(e);
        const rows = Object.groupBy([...range.getClientRects()], (box) => Math.round(box.y));
        return Object.values(rows).map(([box]) => box.x - e.getBoundingClientRect().x);
    }"""
    wrapped = [x for first, *later in tab.each(".story > span", starts)[:-1] for x in later]
    assert wrapped and min(wrapped) > 30


def test_a_folded_run_counts_every_agent_and_agrees_with_its_story(tab, checked):
    tab.open(checked(("tests/cases/loops/many-results.toml", "no-overflow")))
    (story,) = tab.texts(".story")
    assert "This is not the worst run: another reaches 276,000." in story
    assert tab.texts(".steps .current")[0].startswith("1831 lead calls")
    assert "1831 lead calls" in story
    assert tab.texts(".agent")[1].startswith("worker × 1,200 900 done, 300 waiting")
    assert "ledger-exact" not in tab.value("JSON.stringify(RUNS)")


def test_a_run_too_large_to_list_shows_only_what_is_known(tab, checked, monkeypatch):
    monkeypatch.setattr(gauges, "REPLAYED", 0)
    tab.open(checked(("tests/cases/loops/many-results.toml", "no-overflow")))
    assert tab.texts(".steps .current")[0].startswith("1831 lead calls")
    assert tab.texts(".result .sum")[0].startswith("call 16 sends 201,000")
    tab.click("[data-move='-1']")
    assert tab.texts(".steps .current")[0].startswith("1711-1830 120 events")
    assert tab.texts(".who > span") == ["lead", "worker[900]"]


@pytest.mark.parametrize(
    ("case", "full", "waiter"),
    [
        ("slots", "host running slots 3 of 3", "child[1.1] waits for host's slots"),
        ("floors", "lead running pool promised 100,000", "worker[1] waits for lead's pool"),
    ],
)
def test_a_deadlock_shows_what_is_full_and_who_waits(tab, checked, case, full, waiter):
    tab.open(checked((f"tests/cases/stuck/{case}.toml", "never-stuck")))
    rows, (owner, _, limit, *_) = tab.texts(".agent"), full.split()
    assert rows[0].startswith(full) and waiter in rows[-1]
    assert tab.texts(".player .chart-title") == [f"{limit} of {owner}, over the run"]
    assert "fuel" not in tab.texts(".player")[0]
    tab.click("[data-move='-1']")
    assert "waits for" not in tab.texts(".tree")[0]


def test_a_story_starts_with_the_first_copy(checked):
    text = checked(("examples/coding-agent.toml", "no-overflow"))
    assert "spawns explorer[1]" in text and "spawns explorer[2]" not in text.split("<script>")[0]


def test_a_passing_loop_is_drawn_with_its_figures_and_its_cost(tab, checked, tmp_path):
    (file := tmp_path / "passing.toml").write_text(
        """
        [agents.literature_researcher]
        window = "200k"
        overhead = "20k"
        calls = [1, 3]
        output = [100, "4k"]
        max_output = "32k"
        tool_results = [0, "6k"]
        price = { input = 10, output = 50 }
        compaction = { at = "150k", keep = "20k", summary = ["1k", "4k"] }
        """,
        encoding="utf-8",
    )
    tab.open(checked((file, "no-overflow"), (file, "no-leak")), PHONE)
    assert tab.texts(".fullest .plot span") == ["window 200,000", "trigger 150,000"]
    assert tab.texts(".fullest .needs b") == ["52K", "62K", "72K"]
    assert tab.texts(".fullest .sum") == ["call 3 sends 40,000 + 32,000 for output = 72,000"]
    assert tab.texts(".fullest .chart-title")[0].endswith("has cost $1.50 so far")
    lines_of_name = """{
        const range = new Range();
        range.setStart(e.firstChild, 0), range.setEnd(e.firstChild, e.innerText.indexOf("'"));
        return range.getClientRects().length;
    }"""
    assert tab.each(".answer td:first-child", lines_of_name) == [1]
    assert set(tab.each("html, .answer", "e.scrollWidth - e.clientWidth")) == {0}
    assert tab.texts(".idle") == ["Nothing to judge in this design for 1 guarantee"]
    tab.click(".idle summary")
    assert tab.texts(".idle p") == ["no-leak"]
