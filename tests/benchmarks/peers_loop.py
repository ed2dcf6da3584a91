"""A loop with compaction, for peers.py. A size is a number of turns and of tokens to a unit."""

from pathlib import Path
from string import Template

SIZES = [(60, 1_000), (60, 100), (60, 10), (60, 1), (500, 1_000), (500, 100), (500, 1)]
TOKENS = {
    "overhead": 15_000,
    "output": 8_000,
    "max_output": 32_000,
    "tools": 12_000,
    "at": 168_000,
    "keep": 15_000,
    "summary": 8_000,
}


def figures(size, safe):
    """The safe window takes a call just below the trigger, after a batch of tool results."""
    turns, unit = size
    it = {name: tokens // unit for name, tokens in TOKENS.items()}
    window = it["at"] - 1 + it["tools"] + it["max_output"] - (not safe)
    return {**it, "turns": turns, "window": window}


def design(size, safe):
    return Template(
        "[agents.coder]\nwindow = $window\noverhead = $overhead\ncalls = [1, $turns]\n"
        "output = [1, $output]\nmax_output = $max_output\ntool_results = [0, $tools]\n"
        '[agents.coder.compaction]\nat = $at\ncounts = "last-call"\nkeep = $keep\n'
        "summary = [1, $summary]\n"
    ).substitute(figures(size, safe))


def promela(size, safe):
    return Template(Path(__file__).with_name("loop.pml").read_text()).substitute(
        figures(size, safe)
    )


def unrolling(size, safe):
    """Four free amounts for each turn."""
    import z3

    it, solver, overflows = figures(size, safe), z3.Solver(), []

    def amount(name, turn, least):
        value = z3.Int(f"{name}.{turn}")
        solver.add(least <= value, value <= it[name])
        return value

    history, seen = z3.IntVal(it["overhead"]), z3.IntVal(0)
    for turn in range(it["turns"]):
        due, sent = seen >= it["at"], z3.Int(f"sent.{turn}")
        compacted = it["overhead"] + amount("keep", turn, 0) + amount("summary", turn, 1)
        solver.add(sent == z3.If(due, compacted, history))
        overflows.append(z3.And(due, history + it["summary"] > it["window"]))
        overflows.append(sent + it["max_output"] > it["window"])
        seen = sent + amount("output", turn, 1)
        history = seen + amount("tools", turn, 0)
    solver.add(z3.Or(overflows))
    return {"sat": True, "unsat": False, "unknown": None}[str(solver.check())]
