"""Shared books and the gateway: calls a second, the time to open, latency and memory.

Run it as `python -m tests.benchmarks.books`, on a quiet machine with Linux: it takes wall time.
"""

import asyncio
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from budgetproof.books import sql
from budgetproof.books.entries import Close, Open, Used
from budgetproof.designs import parse_design
from budgetproof.guards import Guard

DESIGN = """
[accounts]
spend = "$1,000,000"
per = "day"
[agents.lead]
spend = "$1,000,000"
calls = 1_000_000
output = "4k"
price = { input = 3, output = 15 }
"""
SENTENCE = "The committee reviewed the figures and agreed to publish them. "


def guard_on(url):
    return Guard(parse_design(DESIGN, "benchmark"), books=url)


def make_calls(url, calls, ready):
    guard = guard_on(url)
    with guard.agent("lead"):
        ready.wait()
        for _ in range(calls):
            with guard.call("A question.") as call:
                call.used(10, 10)


def calls_a_second(url, each=500):
    """The rate, and the CPU time of a call."""
    context = multiprocessing.get_context("fork")
    ready, before = context.Barrier(9), children_seconds()
    workers = [context.Process(target=make_calls, args=(url, each, ready)) for _ in range(8)]
    for worker in workers:
        worker.start()
    ready.wait()
    started = time.perf_counter()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
    return 8 * each / (time.perf_counter() - started), (children_seconds() - before) / (8 * each)


def children_seconds():
    return os.times().children_user + os.times().children_system


def seconds_to_open(url, entries=1_000_000, runs=1_000):
    """With so many named runs live, and the next snapshot almost due."""
    guard = guard_on(url)
    names, books = [], guard._books()
    for n in range(runs):
        with guard.agent("lead", account=str(n % 100), run=str(n)) as run:
            names.append(run.name)

    def write(state, calls):
        for n in range(calls):
            call, name = books.new_id(), names[n % runs]
            books.write(Open(agent=name, call=call, most=99, tokens=99, dollars=99, context=99))
            books.write(Close(agent=name, call=call, used=Used(input=9, output=9, dollars=9)))

    while books._seq < entries:
        books.turn(lambda state: write(state, 500))
    while books._seq - books._snapshot_seq < books._snapshot_interval() - 200:
        books.turn(lambda state: write(state, 50))
    started, cpu = time.perf_counter(), time.process_time()
    opened = sql.SharedBooks(url, 30)
    taken = time.perf_counter() - started, time.process_time() - cpu
    assert opened.state.seats == books.state.seats
    return taken


@contextmanager
def program(*arguments, folder=None):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, text=True, **options
    ) as started:
        try:
            yield started.pid, started.stdout.readline().split()[-1]
        finally:
            started.kill()


@contextmanager
def gateway(folder, pause):
    (folder / "design.toml").write_text(DESIGN)
    with program("-m", "tests.guards.standin", str(pause)) as (_, upstream):
        serve = ("-m", "budgetproof", "serve", "design.toml", "--upstream", upstream, "--port", "0")
        with program(*serve, folder=folder) as (pid, url):
            yield pid, url, upstream


def message(sentences, **options):
    history = [{"role": "user", "content": SENTENCE * sentences}]
    return json.dumps(
        {"model": "claude-haiku-4-5", "max_tokens": 99, "messages": history} | options
    )


def milliseconds_added(folder):
    """At the median, for calls of 2,000 tokens made by turns with and without the gateway."""
    with gateway(folder, 0) as (_, *urls), httpx.Client(trust_env=False, timeout=60) as client:
        taken = {url: [] for url in urls}
        for _ in range(500):
            for url in urls:
                started = time.perf_counter()
                client.post(f"{url}/v1/messages", content=message(130)).raise_for_status()
                taken[url].append(time.perf_counter() - started)
    through, direct = map(statistics.median, taken.values())
    return (through - direct) * 1_000


async def megabytes_for_streams(folder, streams=200):
    """The gateway's peak, with so many streams of 50,000 tokens of input open at once."""
    all_open, body = asyncio.Barrier(streams), message(3_200, stream=True)

    async def stream(n):
        headers = {"x-budgetproof-run": str(n)}
        async with client.stream("POST", f"{url}/v1/messages", content=body, headers=headers) as it:
            lines = it.raise_for_status().aiter_lines()
            await anext(lines)
            await all_open.wait()

    limits = httpx.Limits(max_connections=None)
    with gateway(folder, 600) as (pid, url, _):
        async with httpx.AsyncClient(trust_env=False, timeout=300, limits=limits) as client:
            await asyncio.gather(*map(stream, range(streams)))
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1_000
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["calls", "gateway", "open"]
    with tempfile.TemporaryDirectory() as name:
        if "calls" in parts:
            rate, cpu = calls_a_second(f"sqlite:///{name}/calls.db")
            print(
                f"8 processes on SQLite: {rate:.0f} calls a second, {cpu * 1_000:.1f} CPU ms each"
            )
        if "gateway" in parts:
            print(f"the gateway adds {milliseconds_added(Path(name)):.1f} ms at the median")
            print(f"200 streams take {asyncio.run(megabytes_for_streams(Path(name)))} MB")
        if "open" in parts:
            wall, cpu = seconds_to_open(f"sqlite:///{name}/large.db")
            print(f"a million entries open in {wall:.2f} s ({cpu:.2f} CPU s)")
