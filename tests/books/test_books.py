"""Shared books and accounts. Two guards on one URL stand for two processes."""

import multiprocessing
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from budgetproof import BudgetError, InputError, SpendLimitError
from budgetproof.books import BooksError, sql
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from tests.books.postgres import MISSING, PROGRAMS

DAY = 86_400


def guard_of(url, lead="", more="", **options):
    """Each letter of a text is a token."""
    design = f"""
        [agents.lead]
        calls = 1_000
        output = 10
        {lead}
        [agents.child]
        parent = "lead"
        optional = true
        calls = 1_000
        output = 10
        {more}
    """
    options = {"count": len, "timeout": 20, **options}
    return Guard(parse_design(design, "design.toml"), books=url, **options)


def ask(guard, text="x" * 90):
    with guard.call(text) as call:
        call.used(len(text), 10)


def chats(guard, times=9, **options):
    """How many of so many runs, each of one call of 100 tokens, are paid for."""
    paid = 0
    for _ in range(times):
        with suppress(SpendLimitError), guard.agent("lead", **options):
            ask(guard)
            paid += 1
    return paid


@pytest.fixture
def clock(monkeypatch):
    now = [datetime(2027, 3, 3, 23, 59, tzinfo=UTC).timestamp()]  # A Wednesday.
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def test_a_named_run_goes_on_in_another_process(url):
    assert chats(guard_of(url, "spend = 500"), 3, run="chat") == 3
    guard = guard_of(url, "spend = 500")
    assert [chats(guard, run=name) for name in ("chat", "another", None)] == [2, 5, 9]
    with guard.agent("lead", run="chat") as run:
        assert run.spent == 500
    assert run.handoff().status == "degraded"


def test_an_account_is_limited_over_all_its_runs(url):
    first, second = (guard_of(url, more="[accounts]\nspend = 500") for _ in range(2))
    assert (chats(first, 2, account="ann"), chats(second, account="ann")) == (2, 3)
    assert (chats(first, account="bob'; --\0\ud800"), chats(second)) == (5, 5)
    with first.agent("lead", account="ann"), pytest.raises(BudgetError, match="account 'ann'"):
        ask(first)
    assert chats(guard_of(url, more="[accounts]\nspend = 700"), account="ann") == 2


@pytest.mark.parametrize(
    ("per", "renewed"), [("day", [1, 2, 4, 5]), ("week", [5]), ("month", [29]), (None, [])]
)
def test_a_period_renews_the_limit(clock, per, renewed):
    guard = guard_of(None, more="[accounts]\nspend = 200\n" + (f'per = "{per}"' if per else ""))
    start, paid = clock[0], []
    assert chats(guard) == 2
    for days in {"month": (1, 28, 29), None: (1, 400)}.get(per, (1, 2, 4, 5)):
        clock[0] = start + days * DAY
        paid += [days] * (chats(guard) == 2)
    assert paid == renewed


def test_a_call_across_the_end_of_a_period_is_billed_once(url, clock):
    guard, other = (
        guard_of(url, more='[accounts]\nspend = 300\nper = "day"', lease=DAY, timeout=0)
        for _ in "ab"
    )
    assert chats(guard, 2) == 2
    with guard.agent("lead") as run, guard.call("x" * 90) as call:
        clock[0] += 120
        assert chats(other) == 2
        call.used(1, 0)
    assert run.spent == 1
    assert other._books().turn(lambda x: x.machine.accounts["the account"].settled_subtree) == 201


def test_a_named_run_ends_after_thirty_idle_days(url, clock):
    guard = guard_of(url, "spend = 200")
    for days, paid in ((0, 2), (29, 0), (2, 2)):
        clock[0] += days * DAY
        assert chats(guard, run="chat") == paid


def test_a_dead_holders_call_is_billed_its_maximum_and_not_again(url, clock):
    silent, other = (guard_of(url, "slots = 1", lease=3_600) for _ in range(2))
    with silent.agent("lead", run="r"), silent.agent("child"), silent.call("x" * 90) as call:
        clock[0] += 3_601
        with other.agent("lead", run="r") as run, other.agent("child"):
            assert run.spent == 100
        call.used(50, 5)
    assert run.spent == 100


def test_a_long_call_keeps_its_holder_alive(url):
    slow = guard_of(url, lease=0.4)
    with slow.agent("lead") as run, slow.call("x" * 90):
        holders = slow._books().state.holders
        first, deadline = dict(holders), time.monotonic() + 20
        while holders == first and time.monotonic() < deadline:
            time.sleep(0.02)
        assert holders != first
    assert run.handoff().status == "ok"


def worker(url, place, guard=None):
    guard = guard or guard_of(url, "spend = 1_000")
    with guard.join(place), suppress(BudgetError), guard.agent("child"):
        while True:
            ask(guard)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_in_other_processes_share_the_runs_limit(url, method):
    guard, context = guard_of(url, "spend = 1_000"), multiprocessing.get_context(method)
    with guard.agent("lead") as run:
        arguments = (url, run.place, guard if method == "fork" else None)
        count = 8 if method == "fork" else 1
        workers = [context.Process(target=worker, args=arguments) for _ in range(count)]
        for each in workers:
            each.start()
        for each in workers:
            each.join()
    assert {each.exitcode for each in workers} == {0}
    assert 0 < run.spent <= 1_000
    with pytest.raises(InputError, match="no agent is running at"):
        guard.join(run.place)


def test_books_open_from_a_snapshot_as_from_their_entries(url, monkeypatch):
    monkeypatch.setattr(sql, "_ENTRIES_PER_SNAPSHOT", 5)
    guard = guard_of(url, "price = { input = 1, output = 2 }", "price = { input = 3, output = 4 }")
    with guard.agent("lead", account="ann"), guard.agent("child"), guard.call("x"):
        with guard.unmetered():
            chats(guard, 40, run="chat")
        kept, opened = guard._books(), sql.SharedBooks(url, 30)
        assert opened._snapshot_seq > 0
        assert opened.state.keeper.to_json() == kept.state.keeper.to_json()
        assert opened.state.seats == kept.state.seats


def test_nothing_is_sent_while_the_books_are_locked_and_no_bill_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "_PATIENCE", 0.01)
    guard = guard_of(f"sqlite:///{tmp_path}/books.db")
    with closing(sqlite3.connect(tmp_path / "books.db")) as other, guard.agent("lead") as run:
        with guard.call("x" * 90) as call:
            other.execute("BEGIN IMMEDIATE")
            call.used(7, 0)
        with pytest.raises(BooksError, match=r"books\.db: the books cannot be reached"):
            ask(guard)
        other.rollback()
    assert run.spent == 7


@pytest.mark.services
def test_nothing_is_sent_while_postgresql_is_down_and_no_bill_is_lost(postgres):
    guard = guard_of(postgres.new_url().replace("tests@", "tests:hunter2@"))
    with guard.agent("lead") as run:
        with guard.call("x" * 90) as call:
            postgres.crash()
            call.used(7, 0)
        try:
            with pytest.raises(BooksError) as caught:
                ask(guard)
        finally:
            postgres.start()
        ask(guard)
    assert (run.spent, "hunter2" in str(caught.value)) == (107, False)


def test_no_prompt_and_no_result_is_stored(url):
    guard = guard_of(url)
    with guard.agent("lead"):
        guard.subagent("child")(lambda: (ask(guard, "SECRET"), "SECRET")[1])()
        with suppress(ValueError), guard.agent("child"):
            raise ValueError("SECRET")
    stored = str(list(sql.Database(url).entries()))
    assert "ValueError" in stored
    assert "SECRET" not in stored


def test_books_of_another_version_are_refused_untouched(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "books.db")) as database, database:
        database.execute("CREATE TABLE budgetproof_schema AS SELECT 2 AS version")
    before = file.read_bytes()
    with pytest.raises(InputError, match="of version 2, and this budgetproof reads only 1"):
        guard_of(f"sqlite:///{file}")
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


def test_bad_books_are_named(tmp_path):
    for url in ("books.db", "sqlite://", "mysql://host/db"):
        with pytest.raises(InputError, match="books must be a URL such as"):
            guard_of(url)
    (notes := tmp_path / "notes.txt").write_text("My notes. " * 99)
    with pytest.raises(BooksError, match=r"notes\.txt.*not a database"):
        guard_of(f"sqlite:///{notes}")
    assert notes.read_text() == "My notes. " * 99
    chats(guard_of(url := f"sqlite:///{tmp_path}/books.db"), 1)
    price = "price = { input = 1, output = 1 }"
    with pytest.raises(InputError, match="count in tokens and the design in dollars"):
        chats(guard_of(url, price, price))


@pytest.mark.parametrize(
    ("lead", "accounts", "message"),
    [
        ("spend = 5", 'spend = "$5"', "accounts.spend: one limit is in dollars and one in tokens"),
        ("", 'spend = "$5"', "agents.lead.price: missing"),
        ("", 'per = "day"', "accounts.spend"),
        ("", 'spend = 5\nper = "year"', "accounts.per"),
    ],
)
def test_a_bad_accounts_table_is_named(lead, accounts, message):
    with pytest.raises(InputError, match=f"design.toml: {message}"):
        guard_of(None, lead, f"[accounts]\n{accounts}")


@pytest.mark.services
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_killed_workers_pass_no_limit_and_lose_no_bill(database):
    if database == "postgresql" and not PROGRAMS:
        pytest.skip(MISSING)
    command = [sys.executable, "-m", "tests.books.trials", database, "20"]
    assert "trials passed" in subprocess.check_output(
        command, cwd=Path(__file__).parents[2], text=True
    )
