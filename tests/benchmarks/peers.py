"""`check` against Spin, Z3 unrolling and Hypothesis: python tests/benchmarks/peers.py --help

Every run is a fresh process, timed in CPU seconds with its children. See docs/measurements.md.
"""

import argparse
import itertools
import json
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import peers_loop

HERE = Path(__file__).resolve().parent
UNIT = 1_000
OVERHEAD, SYNTHESIS, LEAST, MOST = 60, 20, 4, 20
MOST_CHILDREN = 200  # Spin runs at most 255 processes.
MEGABYTES = 2_000


def window(n, safe):
    return OVERHEAD + n * MOST + SYNTHESIS - (not safe)


def design(n, safe):
    if not isinstance(n, int):
        return peers_loop.design(n, safe)
    return (
        f"[agents.lead]\nwindow = {window(n, safe) * UNIT}\noverhead = {OVERHEAD * UNIT}\n"
        f'synthesis = {SYNTHESIS * UNIT}\n[agents.child]\nparent = "lead"\ncount = {n}\n'
        f"returns = [{LEAST * UNIT}, {MOST * UNIT}]\n"
    )


def output(*command):
    """What a command prints. If the limit on CPU time ends it, that ends this process too."""
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if ended.returncode == -signal.SIGXCPU:
        signal.raise_signal(signal.SIGXCPU)
    return ended.stdout


# Each peer says whether the lead's window can overflow, or gives None if it runs out of memory.


def spin(n, safe, *defines):
    sizes = range(MOST, LEAST - 1, -1)
    model = Template((HERE / "fan_in.pml").read_text()).substitute(
        count=n,
        window=window(n, safe),
        overhead=OVERHEAD,
        synthesis=SYNTHESIS,
        returns=" ".join(f":: d_step {{ hold({size}); done++ }}" for size in sizes),
    )
    return run_spin(model, defines, vector=1_024 + 8 * n, depth=10 * n + 100)


def run_spin(model, defines=(), *, vector=1_024, depth=2_000_000):
    Path("model.pml").write_text(model)
    output("spin", *defines, "-a", "model.pml")
    flags = ["-O2", "-w", "-DSAFETY", "-DNOFAIR", "-DNOBOUNDCHECK", f"-DMEMLIM={MEGABYTES}"]
    output("gcc", *flags, f"-DVECTORSZ={vector}", "-o", "pan", "pan.c")
    report = output("./pan", "-n", f"-m{depth}")
    if "assertion violated" in report:
        return True
    if "MEMLIM bound" in report or "out of memory" in report:
        return None
    if "errors: 0" not in report or "too small" in report or "not completed" in report:
        raise RuntimeError(report)
    return False


def unrolling(n, safe):
    """One free event per step. Z3 does far better with a sum of results than with a counter."""
    import z3

    solver, children = z3.SimpleSolver(), range(n)
    started = joined = ended = z3.BoolVal(False)
    spawned = done = [z3.BoolVal(False)] * n
    results = z3.Ints([f"result.{i}" for i in children])
    solver.add(*(z3.And(size >= LEAST, size <= MOST) for size in results))
    overflows = []
    for step in range(2 * n + 3):
        events = z3.Bools([f"event.{step}.{k}" for k in range(2 * n + 3)])
        (start, join, end), spawns, returns = events[:3], events[3 : 3 + n], events[3 + n :]
        working = z3.And(started, ~joined)
        solver.add(z3.Or(events), z3.AtMost(*events, 1))
        solver.add(z3.Implies(start, ~started), z3.Implies(join, z3.And(working, *done)))
        solver.add(z3.Implies(end, joined & ~ended))
        for i in children:
            solver.add(z3.Implies(spawns[i], working & ~spawned[i]))
            solver.add(z3.Implies(returns[i], z3.And(spawned[i], ~done[i], ~ended)))
        started, joined, ended = started | start, joined | join, ended | end
        spawned = [spawned[i] | spawns[i] for i in children]
        done = [done[i] | returns[i] for i in children]
        received = z3.Sum([z3.If(done[i], results[i], 0) for i in children])
        occupancy = OVERHEAD + received + z3.If(joined, SYNTHESIS, 0)
        overflows.append(z3.And(started, ~ended, occupancy > window(n, safe)))
    solver.add(z3.Or(overflows))
    return {"sat": True, "unsat": False, "unknown": None}[str(solver.check())]


def random_schedules(n, safe):
    """Whole runs, steered towards a full window, until one overflows. Nothing is shrunk."""
    import hypothesis
    from hypothesis import strategies

    from budgetproof.designs import parse_design
    from budgetproof.reference import Run
    from budgetproof.vocabulary import NONE, Event

    tree = parse_design(design(n, safe), "fan-in").tree()
    events = [Event(kind, agent.name) for agent in tree.agents for kind in ("spawn", "join")]
    events += [Event("return", agent.name, agent.returns.least) for agent in tree.agents]

    def schedule(data):
        run, peak = Run(tree, NONE), 0
        while possible := [event for event in events if not run.obstacle(event)]:
            event = data.draw(strategies.sampled_from(possible))
            if event.tokens:
                size = data.draw(strategies.integers(LEAST, MOST))
                event = Event(event.kind, event.agent, size * UNIT)
            if any(breach.guarantee == "no-overflow" for breach in run.apply(event).breaches):
                raise OverflowError
            peak = max(peak, run.monitor.truths["lead"].occupancy)
        hypothesis.target(peak)

    settings = hypothesis.settings(
        max_examples=1_000,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    for seed in itertools.count():
        try:
            hypothesis.seed(seed)(settings(hypothesis.given(strategies.data())(schedule)))()
        except OverflowError:
            break
    return True


PEERS = {"Spin": spin, "Z3": unrolling, "Hypothesis": random_schedules}
BY_HAND = {"Spin, children counted": lambda n, safe: spin(n, safe, "-DCOUNTED")}
LOOP_PEERS = {
    "Spin": lambda size, safe: run_spin(peers_loop.promela(size, safe)),
    "Z3": peers_loop.unrolling,
}
CHECKS = {"check": [], "check --no-fixes": ["--no-fixes"]}


def measure(tool, n, safe, limit):
    """The CPU seconds that a tool takes to give the right verdict, or None if it gives none."""

    def restrict():
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 5))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [HERE / "peers.py", "--answer", json.dumps([tool, n, safe])]
    if tool in CHECKS:
        command = ["-m", "budgetproof", "check", "design.toml", "--json", *CHECKS[tool]]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "design.toml").write_text(design(n, safe))
        ended = subprocess.run(
            [sys.executable, *command], cwd=folder, stdout=subprocess.PIPE, preexec_fn=restrict
        )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    answer = None if ended.returncode == -signal.SIGXCPU else json.loads(ended.stdout)
    if answer and tool in CHECKS:
        verdicts = {result["id"]: result["verdict"] for result in answer["results"]}
        answer = {"violated": True, "proved": False}.get(verdicts["no-overflow"])
    if answer is safe:
        sys.exit(f"{tool} gives the wrong verdict on this design:\n{design(n, safe)}")
    finished = answer is not None and seconds <= limit
    note = "" if finished else ", missed"
    print(f"{tool}, {'safe' if safe else 'unsafe'}, {n}: {seconds:.2f} s{note}", file=sys.stderr)
    return seconds if finished else None


def predicted(times, n):
    """Seconds at a size, if they go on growing as between the last two. Under 3 s is start-up."""
    if len(times) < 2 or times[max(times)] < 3:
        return 0
    small, large = sorted(times)[-2:]
    return times[large] * (times[large] / times[small]) ** ((n - large) / (large - small))


def climb(peer, safe, limit):
    """Grow the design by up to a quarter at a time. Gives the times, and the miss that ends it."""
    times, n = {}, 1
    while n < MOST_CHILDREN:
        sizes = range(n + 1, min(n + max(n // 4, 1), MOST_CHILDREN) + 1)
        likely = [size for size in sizes if predicted(times, size) <= limit]
        if not likely:
            return times, {n + 1: f"over {limit}, predicted"}
        n = likely[-1]
        if not (seconds := measure(peer, n, safe, limit)):
            return times, {n: f"over {limit}"}
        times[n] = seconds
    return times, {}


def compare(safe, limit):
    """Print the table for one verdict, and give each tool's times."""
    times, misses = {}, {}
    for peer in PEERS:
        if not (safe and peer == "Hypothesis"):  # It could never stop.
            times[peer], misses[peer] = climb(peer, safe, limit)
    largest = {max(each) for each in times.values() if each}
    sizes = sorted({4, 8, 12, MOST_CHILDREN, *largest}.union(*misses.values()))
    for tool in CHECKS:
        times[tool] = {n: measure(tool, n, safe, limit) for n in sizes}
    print(f"\n| Children, {'safe' if safe else 'unsafe'} | {' | '.join(times)} |")
    print("|---" * (1 + len(times)) + "|")
    for n in sizes:
        cells = (
            f"{each[n]:.2f}" if each.get(n) else misses.get(tool, {}).get(n, "")
            for tool, each in times.items()
        )
        print(f"| {n} | {' | '.join(cells)} |", flush=True)
    return times


def compare_fan_ins(limit, unsafe_limit):
    times = compare(True, limit)
    finished = [(n, -times[x][n], x) for x in PEERS if x in times for n in times[x]]
    if not finished:
        sys.exit("No peer finished a safe design: raise --limit.")
    n, _, best = max(finished)
    print(f"\nThe best peer is {best}, at {n} children.")
    for tool in CHECKS:
        ours = times[tool][n]
        print(f"{tool}: {f'{times[best][n] / ours:.0f} times' if ours else 'no answer'}")
    for tool in BY_HAND:
        seconds = measure(tool, n, True, limit)
        print(f"{tool}: {f'{seconds:.2f} s' if seconds else 'no answer'}", flush=True)
    compare(False, unsafe_limit)


def compare_loops(safe, limit):
    """Spin is not run at a size that is larger, in both ways, than one that it has missed."""
    tools, missed = [*LOOP_PEERS, "check"], []
    print(f"\n| Turns, {'safe' if safe else 'unsafe'} | Unit | {' | '.join(tools)} |")
    print("|---" * (2 + len(tools)) + "|")
    for turns, unit in peers_loop.SIZES:
        cells = []
        for tool in tools:
            if tool == "Spin" and any(turns >= t and unit <= u for t, u in missed):
                cells.append("")
            elif seconds := measure(tool, (turns, unit), safe, limit):
                cells.append(f"{seconds:.2f}")
            else:
                cells.append(f"over {limit}")
                missed += [(turns, unit)] * (tool == "Spin")
        print(f"| {turns} | {unit:,} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=20, help="CPU seconds per run (20)")
    parser.add_argument("--only", choices=["fan-in", "loop"], help="one of the two designs")
    parser.add_argument("--unsafe-limit", type=int, help="another limit for the unsafe designs")
    parser.add_argument("--answer", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.answer:
        peer, n, safe = options.answer
        peers = PEERS | BY_HAND if isinstance(n, int) else LOOP_PEERS
        print(json.dumps(peers[peer](n, safe)))
        return
    if options.only != "loop":
        compare_fan_ins(options.limit, options.unsafe_limit or options.limit)
    if options.only != "fan-in":
        compare_loops(True, options.limit)
        compare_loops(False, options.unsafe_limit or options.limit)


if __name__ == "__main__":
    main()
