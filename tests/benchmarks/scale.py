"""Time and memory of the whole `check` command: python tests/benchmarks/scale.py [TEXT]"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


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


def designs():
    for path in sorted(ROOT.glob("examples/*.toml")):
        yield path.stem, path.read_text(), []
        yield f"{path.stem}, all rules", path.read_text(), ["--rules", "all"]
    for fanouts in ((3, 2, 4, 3), (4, 2, 4, 5), (5, 5, 5, 7)):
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


def measure(path, flags):
    start = time.perf_counter()
    command = [sys.executable, "-m", "budgetproof", "check", path, "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    verdicts = [result["verdict"] for result in json.loads(output)["results"]]
    undecided = sum(verdict not in ("proved", "violated") for verdict in verdicts)
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, cpu, usage.ru_maxrss / 1024, undecided


def main():
    print("| Design | Seconds | CPU seconds | MB | Undecided |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "design.toml")
        for name, text, flags in designs():
            if "".join(sys.argv[1:]) in name:
                path.write_text(text)
                wall, cpu, memory, undecided = measure(path, flags)
                print(
                    f"| {name} | {wall:.1f} | {cpu:.1f} | {memory:.0f} | {undecided} |", flush=True
                )


if __name__ == "__main__":
    main()
