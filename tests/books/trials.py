"""Seeded trials in which eight processes share books, and are killed at random.

    python -m tests.books.trials sqlite|postgresql TRIALS

In each the database is restarted too: PostgreSQL is stopped with no checkpoint, and SQLite loses
all its processes at once. A worker "sends" a call by appending its true bill to a file. Workers
that come afterwards spend what is left, and the file is then compared with the books.
"""

import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

import sqlalchemy

from budgetproof import BudgetError
from budgetproof.books import BooksError, sql
from budgetproof.books.entries import Close, Open
from budgetproof.books.state import State
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.tree import EndedError
from tests.books.postgres import Postgres

LIMIT, RUN_LIMIT, LEASE = 30_000, 12_000, 0.3
DESIGN = parse_design(
    f"""
    [accounts]
    spend = {LIMIT}
    [agents.lead]
    spend = {RUN_LIMIT}
    [agents.child]
    parent = "lead"
    calls = 99
    output = 100
    """,
    "trials",
)


def work(url, bills, rng):
    """Until the account's money has gone. Half the blocks go on with one named run."""
    guard = None
    while True:
        name = rng.choice(["shared", None])
        try:
            guard = guard or Guard(DESIGN, books=url, lease=LEASE, count=len, timeout=60)
            with guard.agent("lead", run=name), guard.agent("child"):
                for _ in range(rng.randrange(1, 4)):
                    sent, output = rng.randrange(50, 300), rng.randrange(1, 101)
                    with guard.call("x" * sent) as call:
                        os.write(bills, f"{call._id} {sent + output} {name}\n".encode())
                        time.sleep(rng.choice([0, 0.002, 0.02] * 30 + [2 * LEASE]))
                        call.used(sent, output)
        except BudgetError as refusal:
            if isinstance(refusal, TimeoutError):
                raise
            if refusal.ancestor == "the account":
                return
        except (BooksError, EndedError):
            time.sleep(0.02)


def fork(url, bills, rng):
    seed = rng.random()
    if pid := os.fork():
        return pid
    try:
        work(url, bills, random.Random(seed))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) in (0, -signal.SIGKILL)


def trial(seed, folder, postgres):
    rng, ledger = random.Random(seed), folder / f"{seed}.bills"
    url = postgres.new_url() if postgres else f"sqlite:///{folder}/{seed}.db"
    bills = os.open(ledger, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    workers = [fork(url, bills, rng) for _ in range(8)]
    marks = sorted(rng.sample(range(1, 70), 5))
    restart = rng.choice(marks)
    for mark in marks:  # Each comes after so many calls, however busy the machine is.
        deadline = time.monotonic() + 20
        while ledger.read_bytes().count(b"\n") < mark and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(rng.random() * 0.005)
        places = [rng.randrange(8)]
        if mark == restart and postgres:
            postgres.crash()
            postgres.start()
        elif mark == restart:
            places = range(8)
        for place in places:
            kill(workers[place])
        for place in places:
            workers[place] = fork(url, bills, rng)
    assert [os.waitpid(pid, 0)[1] for pid in workers] == [0] * 8
    os.close(bills)
    return check(url, [line.split() for line in ledger.read_text().splitlines()])


def check(url, bills):
    """The books must hold each call once: at its true bill, or else at its maximum."""
    books = sql.SharedBooks(url, LEASE)
    while books.turn(lambda state: state.machine.root.reserved_subtree):
        time.sleep(0.05)
    booked = books.state.machine.accounts["the account"].settled_subtree
    books.close()
    entries = [entry for _, entry in sql.Database(url).entries()]
    most = {entry.call: entry.most for entry in entries if isinstance(entry, Open)}
    true = {call: int(bill) for call, bill, _ in bills}
    assert len(true) == len(bills)
    assert true.keys() <= most.keys(), "a call was sent with no reservation"
    assert sum(true.values()) <= booked <= LIMIT
    assert sum(int(bill) for _, bill, run in bills if run == "shared") <= RUN_LIMIT
    assert booked > LIMIT - 1_000, "money was held back for good"
    billed = replayed(url, most)
    for call, bill in billed.items():
        assert bill in (true.get(call, 0), most[call]), call
    assert sum(billed.values()) == booked
    closed = {entry.call for entry in entries if isinstance(entry, Close)}
    return Counter(calls=len(true), billed_their_maximum=len(most.keys() - closed))


def replayed(url, most):
    """What each call adds to the account when it ends, with every entry applied afresh."""
    database, state, billed = sql.Database(url), State(lambda *_: None), {}
    close = state._close

    def watched(entry):
        account = state.machine.accounts["the account"]
        before = account.settled_subtree
        close(entry)
        billed[entry.call] = billed.get(entry.call, 0) + account.settled_subtree - before

    state._close = watched
    with database.engine.connect() as connection:
        for seq, at, holder, text in connection.execute(
            sqlalchemy.select(sql._ENTRIES).order_by("seq")
        ):
            state.apply(database.read(seq, text), at, holder)
    return {call: billed[call] for call in most}


def main(database, trials):
    sql._ENTRIES_PER_SNAPSHOT = 20  # So that workers often open the books from one.
    with suppress(ImportError):
        import psycopg  # noqa: F401 (each worker would load it anew)
    import sqlalchemy.dialects.postgresql
    import sqlalchemy.dialects.sqlite  # noqa: F401

    totals = Counter()
    server = Postgres() if database == "postgresql" else nullcontext()
    with server as postgres, tempfile.TemporaryDirectory() as folder:
        for seed in range(trials):
            try:
                totals += trial(seed, Path(folder), postgres)
            except AssertionError as error:
                error.add_note(f"seed {seed}")
                raise
    print(f"{database}: {trials} trials passed:", dict(totals))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
