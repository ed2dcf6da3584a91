"""What a guard costs: for each call, for a long queue, in memory, and under Ctrl-C.

Run it as `python tests/benchmarks/guards.py`. No model is called, so all the time is the guard's.
"""

import asyncio
import gc
import json
import random
import signal
import time
import tracemalloc
from contextvars import Context

import httpx

from budgetproof.designs import parse_design
from budgetproof.guards import Guard

DESIGN = """
[agents.lead]
spend = "$1,000,000"
slots = 10
calls = 1_000_000
output = "4k"
model = "claude-opus-4-5"
[agents.worker]
parent = "lead"
optional = true
window = "1m"
calls = 1_000_000
output = "4k"
returns = 100
model = "claude-opus-4-5"
"""
MESSAGE = ("The committee reviewed the figures and agreed to publish them. " * 7 + "\n") * 9
PATHS = {
    "/v1/messages": "messages",
    "/v1/chat/completions": "messages",
    "/v1/responses": "input",
    "/v1beta/models/gemini-2.5-pro:generateContent": "contents",
}
USAGE = {
    "messages": {"usage": {"input_tokens": 200_000, "output_tokens": 9}},
    "completions": {"usage": {"prompt_tokens": 200_000, "completion_tokens": 9}},
    "responses": {"usage": {"input_tokens": 200_000, "output_tokens": 9}},
    "gemini-2.5-pro:generateContent": {"usageMetadata": {"promptTokenCount": 200_000}},
}


def new_guard():
    return Guard(parse_design(DESIGN, "benchmark"))


def best_milliseconds(call):
    """The best mean of 30 rounds, in CPU time."""
    rounds = []
    for _ in range(30):
        started = time.process_time()
        for n in range(10):
            call(n)
        rounds.append((time.process_time() - started) * 100)
    return min(rounds)


def added_to_a_call(path, *, all_new):
    """200 messages of 1,000 tokens, and ten tools. Either the last message is new, or all are."""
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    tools = [{"name": f"t{n}", "parameters": schema} for n in range(10)]
    if "gemini" in path:
        tools = [{"functionDeclarations": tools}]
    elif "messages" not in path:
        tools = [tool | {"type": "function"} for tool in tools]

    def body(call):
        texts = [f"{n} {call * (all_new or n == 199)} {MESSAGE}" for n in range(200)]
        history = [{"role": "user", "content": [{"type": "text", "text": x}]} for x in texts]
        return json.dumps({"model": "gpt-4.1", "tools": tools, PATHS[path]: history}).encode()

    bodies, reply = [body(n) for n in range(10)], USAGE[path.rpartition("/")[2]]
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json=reply)))

    def call(n):
        client.post(f"http://127.0.0.1{path}", content=bodies[n])

    guard, bare = new_guard(), best_milliseconds(call)
    with guard.agent("lead"), guard.agent("worker") as worker:
        guarded = best_milliseconds(call)
    assert worker.tokens >= 300 * 200_000
    return guarded - bare


async def queue_of(children, at_once):
    """CPU seconds in all, and the most CPU time in one turn of the event loop."""
    guard, longest, go = new_guard(), 0, asyncio.Event()

    async def watch():
        nonlocal longest
        now = time.process_time()
        while True:
            await asyncio.sleep(0)
            before, now = now, time.process_time()
            longest = max(longest, now - before)

    @guard.subagent("worker")
    async def child():
        await go.wait()
        async with guard.call("A question.") as call:
            await asyncio.sleep(0)
            call.used(10, 10)
        return "An answer."

    async with guard.agent("lead") as run:
        started, watcher, tasks = time.process_time(), asyncio.create_task(watch()), []
        while len(tasks) < children:
            tasks += [asyncio.create_task(child()) for _ in range(at_once)]
            await asyncio.sleep(0)
        go.set()
        for task in tasks:
            await task
        watcher.cancel()
    assert run.tokens == 20 * children
    return time.process_time() - started, longest


def peak_kilobytes(children):
    guard = new_guard()
    with guard.agent("lead"):
        gc.collect()
        tracemalloc.start()
        for n in range(children):
            if n % 100 == 0:  # The lead reads their results, or its window would fill.
                with guard.call("Their answers.") as call:
                    call.used(1_000, 10)
            with guard.agent("worker") as child:
                with guard.call("A question.") as call:
                    call.used(10, 10)
                child.result("An answer.")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak // 1_000


def spoiled_by_interrupts(trials):
    """Runs in a tight loop, stopped by a signal at a random moment, and all in one context."""
    guard, rng, spoiled = new_guard(), random.Random(0), 0
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(trials):
        run = None
        try:
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.0001, 0.002))
            while True:
                with guard.agent("lead") as run, guard.agent("worker"), guard.call("Hi.") as call:
                    call.used(10, 10)
        except KeyboardInterrupt:
            pass
        try:
            with guard.agent("lead"), guard.call("Hi."):
                pass
            assert not run or (run.handoff() and not run.keeper.balance("lead").reserved_subtree)
        except Exception:
            spoiled += 1
    return spoiled


if __name__ == "__main__":
    print("ms added to a call of 200,000 tokens: last message new, all new")
    for path in PATHS:
        added = [added_to_a_call(path, all_new=x) for x in (False, True)]
        print(f"  {path:46} {added[0]:5.2f} {added[1]:5.2f}")
    for at_once in (100, 10_000):
        seconds, stall = asyncio.run(queue_of(10_000, at_once))
        print(f"10,000 children on 10 slots, made {at_once:,} at a time: ", end="")
        print(f"{seconds:.1f} CPU s, longest turn of the loop {stall * 1_000:.0f} ms")
    for children in (5_000, 50_000):
        print(f"{children:,} subagents in turn: at most {peak_kilobytes(children):,} kB")
    print(f"of 5,000 interrupts, {Context().run(spoiled_by_interrupts, 5_000)} spoiled anything")
