"""The whole `check` command against its targets for time and memory. Fails if one is missed."""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers_loop

ROOT = Path(__file__).parents[2]
MEGABYTES = 300
OLD_EXAMPLES = ("over-return", "parallel-calls", "pipeline", "rehydration", "seven-researchers")
REAL = {
    "endless-delegates": 10,
    "five-layers": 20,
    "research-pipeline": 8,
    "thirteen-long-loops": 10,
}


def five_levels(fanouts, *, differ, safe, unit=1, rules=""):
    """A tree with windows and a pool. An unsafe one passes the root's window by one token."""
    sizes = random.Random(0)
    tables = []

    def grow(name, parent, depth, count):
        result = unit * (sizes.randint(500, 2_000) if differ else 1_000)
        work = unit * (sizes.randint(5_000, 20_000) if differ else 10_000)
        fanout = fanouts[depth] if depth < len(fanouts) else 0
        place = len(tables)
        tables.append("")
        copies = [1] * fanout if differ else [fanout][:fanout]
        results = sum(grow(f"{name}_{n}", name, depth + 1, each) for n, each in enumerate(copies))
        window = unit * 7_000 + work + results - (not safe and not parent)
        tables[place] = (
            f"[agents.{name}]\nwindow = {window}\noverhead = {unit * 5_000}\n"
            f"work = [{unit * 1_000}, {work}]\nsynthesis = {unit * 2_000 * bool(fanout)}\n"
            f"returns = [{unit * 100}, {result}]\n"
            + (f'parent = "{parent}"\ncount = {count}\n' if parent else f"pool = {unit * 10**8}\n")
        )
        return count * result

    grow("a", None, 0, 1)
    return "".join(tables) + rules


def large_trees():
    for fanouts in ((3, 2, 4, 3), (5, 5, 5, 7)):
        for differ in (False, True):
            siblings = "all different" if differ else "alike"
            for kind, safe, flags in (
                ("safe", True, []),
                ("unsafe", False, []),
                ("all rules", False, ["--rules", "all"]),
            ):
                size = 1
                for fanout in reversed(fanouts):
                    size = 1 + fanout * size
                text = five_levels(fanouts, differ=differ, safe=safe)
                yield f"{size} agents, {siblings}, {kind}", text, flags
    text = five_levels((5, 5, 5, 7), differ=False, safe=False, unit=1_000)
    yield "1031 agents, alike, unsafe, figures × 1,000", text, []


def case(name):
    return (ROOT / "tests" / "cases" / f"{name}.toml").read_text()


def copies(count):
    """One token too many for the lead's window."""
    window = 80_000 + 100 * count - 1
    text = case("slow/a-hundred-thousand").replace("10079900", str(window))
    return text.replace("99999", str(count))


def calls(count):
    text = case("undecided/8-a-million-calls").replace("9999999", str(10 * count - 1))
    return text.replace("1000000]", f"{count}]")


def items(count, readers):
    """Each reader has its share of the items, and the pool is one token short of them all."""
    text = f"[agents.lead]\npool = {10 * count - 1}\n"
    for reader in range(readers):
        names = json.dumps([f"doc{n}" for n in range(reader, count, readers)])
        text += f'[agents.reader{reader}]\nparent = "lead"\nreads = {names}\n'
    return text + "".join(f"[items.doc{n}]\ntokens = 10\n" for n in range(count))


def loop(turns):
    return peers_loop.design((turns, 1), safe=False)


def kinds(count):
    """A looping lead with so many looping kinds of children, no two alike."""
    same = (
        'window = "200k"\noutput = [100, 2_000]\nmax_output = "8k"\ntool_results = [0, 8_000]\n'
        "price = { input = 3, output = 15 }\n"
    )
    return f"[agents.lead]\noverhead = 5_000\ncalls = [1, 5]\n{same}" + "".join(
        f'[agents.k{n}]\nparent = "lead"\noptional = true\nreturns = [100, {1_000 + n}]\n'
        f"overhead = {5_000 + 37 * n}\ncalls = [1, 10]\n{same}"
        for n in range(1, count + 1)
    )


def targets():
    """Each design with its most seconds, or the most times as long as the design before it."""
    for name in OLD_EXAMPLES:
        yield name, (ROOT / "examples" / f"{name}.toml").read_text(), 2, None
    readme = (ROOT / "README.md").read_text().partition("```toml\n")[2].partition("```")[0]
    yield "quick: the README's design", readme, 1.5, None
    yield "quick: a passing fan-in", copies(9).replace("count=9", "count=8"), 0.5, None
    for name, seconds in REAL.items():
        yield f"real: {name}", case(f"slow/{name}"), seconds, None
    yield "real: 10 kinds", kinds(10), 20, None
    yield "real: 100 kinds", kinds(100), 20, 12
    for name in ("slow/a-hundred-thousand", "slow/deep-research", "slow/many-calls"):
        yield name.removeprefix("slow/"), case(name), 15, None
    for noun, make, counts in (
        ("copies", copies, (9, 99, 999, 9_999, 99_999)),
        ("calls", calls, (100, 1_000, 10_000, 100_000, 1_000_000)),
    ):
        for count in counts:
            yield f"{count:,} {noun}", make(count), 15, 3 if count > counts[0] else None
    yield "1,000 items, no fixes", items(1_000, 10), None, None
    yield "10,000 items, no fixes", items(10_000, 10), None, 10
    yield "a loop of 500 turns", loop(500), 5, None


def measure(text, flags=()):
    """Seconds, CPU seconds, the megabytes of the largest process, and the verdicts left open."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "design.toml")).write_text(text)
        start = time.perf_counter()
        command = [sys.executable, "-m", "budgetproof", "check", path, "--json", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            output = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    verdicts = [result["verdict"] for result in json.loads(output)["results"]]
    undecided = sum(verdict not in ("proved", "violated") for verdict in verdicts)
    return wall, cpu, usage.ru_maxrss / 1024, undecided


def patience(options, seconds):
    """On a busy machine the default `--within` would cut a long check short."""
    return ["--within", "3600"] if options.cpu and (seconds or math.inf) > 2 else []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only designs with this in their name")
    parser.add_argument("--large", action="store_true", help="trees of five levels, not targets")
    parser.add_argument("--cpu", action="store_true", help="judge CPU time, for a busy machine")
    options = parser.parse_args()
    rows = [(*row, ["--no-fixes"] * row[0].endswith("no fixes")) for row in targets()]
    if options.large:
        rows = [(name, text, None, None, flags) for name, text, flags in large_trees()]
    print("| Design | Seconds | CPU seconds | MB | Target | Met |\n|---|---|---|---|---|---|")
    missed, before = 0, math.inf
    for name, text, seconds, factor, flags in rows:
        if options.text in name:
            wall, cpu, memory, undecided = measure(text, [*flags, *patience(options, seconds)])
            taken = cpu if options.cpu else wall
            most = min(seconds or math.inf, (factor or math.inf) * before)
            met = taken <= most and memory <= MEGABYTES and not undecided
            aims = [f"{seconds} s"] * bool(seconds) + [f"{factor} × the row above"] * bool(factor)
            verdict = "yes" if met else f"no: {undecided} undecided" if undecided else "no"
            cells = [name, f"{wall:.1f}", f"{cpu:.1f}", f"{memory:.0f}", ", ".join(aims), verdict]
            print(f"| {' | '.join(cells)} |", flush=True)
            missed, before = missed + (not met), taken
    sys.exit(f"{missed} missed" if missed else 0)


if __name__ == "__main__":
    main()
