"""`audit` reads shared books like a log."""

import json
from contextlib import suppress
from decimal import Decimal

import pytest

from budgetproof import BudgetError, InputError
from budgetproof.designs import load_design
from budgetproof.guards import Guard
from budgetproof.vocabulary import Range
from tests.audit.logs import run as audit
from tests.guards.clients import guard_of


def call(guard, sent, output, **options):
    with guard.call("x" * sent, **options) as block:
        block.used(sent, output)


def research(guard, children, **options):
    with guard.agent("lead", **options) as run:
        call(guard, 1_000, 100)
        for n in range(children):
            with guard.agent("child") as child:
                call(guard, 2_000, 200)
                call(guard, 3_000 + n, 300)
                child.result("x" * 300)
        call(guard, 4_000, 400)
    return run


def shared(url, **design):
    return guard_of(child="", options={"books": url, "count": len}, **design)


def test_a_guarded_system_drafts_a_design_that_admits_its_runs(url, tmp_path):
    guard, draft = shared(url), tmp_path / "draft.toml"
    runs = [research(guard, 2, account="ann"), research(guard, 3, run="a named one")]
    found = json.loads(audit(url, "--json", "--draft", draft, "--spend", "$1").stdout)
    assert found["outcome"] == "within"
    for run, told in zip(runs, found["runs"], strict=True):
        assert (told["total_tokens"], Decimal(str(told["dollars"]))) == (run.tokens, run.spent)
        assert (told["format"], told["partial"]) == ("books", False)
    child = load_design(draft).stated("child")
    assert (child["count"], child["calls"]) == (3, Range(2, 2))
    assert (child["output"], child["tool_results"]) == (Range(200, 300), Range(800, 802))
    again = research(Guard(draft, count=len), 3)
    assert (again.spent, again.handoff().unresolved) == (runs[1].spent, ())


def test_a_call_with_no_usage_is_judged_at_its_maximum(url):
    guard = shared(url)
    with guard.agent("lead") as run:
        call(guard, 1_000, 100)
        with guard.call("x" * 1_000):
            pass
    done = audit(url, "--json")
    assert (json.loads(done.stdout)["total_tokens"], run.tokens) == (1_100, 4_100)
    assert "total is 4,100 tokens, but its calls add up to 1,100" in done.stderr
    assert audit(url, "--spend", 4_099).exit_code == 1
    assert audit(url, "--spend", 4_100).exit_code == 0


def test_a_summary_is_a_compaction_and_a_refusal_an_overflow(url):
    guard = shared(url, lead="window = 10_000")
    with guard.agent("lead"):
        call(guard, 7_000, 100)
        with suppress(BudgetError):
            call(guard, 9_000, 100)
        call(guard, 7_100, 100, summary=True)
        call(guard, 2_000, 100)
    (lead,) = json.loads(audit(url, "--json").stdout)["agents"]
    assert (lead["compactions"], lead["overflowed"], lead["calls"]) == (1, True, 3)


def test_the_file_may_be_named_by_its_path_and_is_never_overwritten(tmp_path):
    file = tmp_path / "books.db"
    run = research(shared(f"sqlite:///{file}"), 1)
    assert f"2 agents, {run.tokens:,} tokens" in audit(file, f"sqlite:///{file}").stdout
    with pytest.raises(InputError, match=r"books\.db"):
        audit(f"sqlite:///{file}", "--draft", file, "--force")
    assert audit(file).exit_code == 0


def test_books_that_cannot_be_read_are_named(tmp_path):
    url = f"sqlite:///{tmp_path}/books.db"
    with pytest.raises(InputError, match=r"books\.db: no such file"):
        audit(url)
    assert not list(tmp_path.iterdir())
    shared(url)
    with pytest.raises(InputError, match=r"books\.db: these books hold no call yet"):
        audit(url)
    with pytest.raises(InputError, match="books must be a URL such as"):
        audit("mysql://ann:secret@localhost/db")


def test_a_run_whose_first_call_overflows_is_audited(url):
    guard = shared(url, lead="window = 10_000")
    with guard.agent("lead"), suppress(BudgetError):
        call(guard, 20_000, 100)
    done = audit(url, "--json")
    (lead,) = json.loads(done.stdout)["agents"]
    assert (done.exit_code, lead["overflowed"], lead["calls"]) == (1, True, 0)
