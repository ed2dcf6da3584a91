"""The matrix as Markdown, which also reads well in a terminal, and as JSON."""

from collections.abc import Iterable, Iterator, Sequence

from budgetproof.matrix.decide import (
    ALONE,
    CHANGES,
    CHECKS,
    GIVEN,
    IN_ALL,
    LEDGER,
    LEDGERS,
    Column,
    one_weaker,
)
from budgetproof.reports.verdicts import result_json
from budgetproof.vocabulary import ALL, Mode, Rules

_MARKS = {"proved": "·", "violated": "✗"}


def table(head: Sequence[str], rows: Iterable[Sequence[str]], *, pad: bool = True) -> Iterator[str]:
    body = [head, ["---"] * len(head), *rows]
    widths = [max(len(row[n]) for row in body) * pad for n in range(len(head))]
    for row in body:
        yield f"| {' | '.join(cell.ljust(n) for cell, n in zip(row, widths, strict=True))} |"


def _rule(rule: str, mode: Mode) -> str:
    return f"`{rule}`" if isinstance(mode, bool) else f"`{rule}` = {mode}"


def _change(rule: str, mode: Mode) -> str:
    return _rule(rule, {False: "off", True: "on"}.get(mode, mode))  # type: ignore[arg-type]


def redundant(columns: Sequence[Column], progress: Column | None = None) -> list[str]:
    """The rules that no guarantee needs, given the others."""
    return [
        rule
        for rule in IN_ALL
        if not (progress and rule in progress.enough.enforced())
        if all(each.cells[ALL.but(**{rule: False})].verdict == "proved" for each in columns)
    ]


def markdown(columns: Sequence[Column], progress: Column | None = None) -> str:
    numbers = [str(n) for n in range(1, len(columns) + 1)]

    def marks(rules: Rules) -> list[str]:
        return [_MARKS.get(each.cells[rules].verdict, "?") for each in columns]

    def least(each: Column, rules: Rules, kept: str = "") -> str:
        if each.cells[rules].verdict != "proved":
            return "none is proved to be"
        names = [_rule(rule, mode) for rule, mode in rules.enforced().items() if rule != kept]
        minimal = all(each.cells[x].verdict == "violated" for _, x in one_weaker(rules, kept))
        return (", ".join(names) or "no rule") + ("" if minimal else " (not shown to be minimal)")

    def enough(each: Column) -> str:
        alone = least(each, each.enough)
        if each.guarantee in GIVEN:
            alone += f", if {GIVEN[each.guarantee][1]}"
        if each.with_checks == each.enough.but(**{CHECKS: True}):
            return alone
        checked = least(each, each.with_checks, CHECKS)
        return f"{alone}, while nothing is refused. With `{CHECKS}`: {checked}"

    def switches(rules: Rules) -> list[str]:
        return ["on" if rules[rule] == ALL[rule] else "off" for rule in LEDGER]

    needless = ", ".join(f"`{rule}`" for rule in redundant(columns, progress))
    lines = [
        "A minimal set of rules for each guarantee. It is proved with these alone, and has a",
        "counterexample if any one of them is a mode weaker.",
        "",
        *table(
            ["", "Guarantee", "Enough"],
            ([n, f"`{x.guarantee}`", enough(x)] for n, x in zip(numbers, columns, strict=True)),
            pad=False,
        ),
        "",
        "Each rule of `all = true` weakened alone, and each other rule added, against those",
        "guarantees by number. `·` is proved for any tree, `✗` has a replayed counterexample, and",
        "`?` would be undecided.",
        "",
        *table(
            ["Changed", *numbers],
            (
                [_change(rule, mode), *marks(rules)]
                for (rule, mode), rules in zip(CHANGES, ALONE, strict=True)
            ),
        ),
        "",
        "The ledger's four conditions in every combination, with all other rules on.",
        "",
        *table(
            ["materialize", "each window", "eviction", "conservation", *numbers],
            ([*switches(rules), *marks(rules)] for rules in LEDGERS),
        ),
        "",
        *(_never_stuck(progress) if progress else ()),
        f"Redundant, given the others: {needless or 'none'}.",
    ]
    return "\n".join(lines)


def _never_stuck(progress: Column) -> list[str]:
    def row(rule: str, weaker: Rules) -> list[str]:
        cells = (x for rules, x in progress.cells.items() if rules[rule] == weaker[rule])
        stuck = any(cell.verdict == "violated" for cell in cells)
        mark = "✗" if stuck else "no proof, and no stuck design is known"
        return [_rule(rule, progress.enough[rule]), mark]

    proved = progress.cells[progress.enough].verdict == "proved"
    return [
        f"`never-stuck` is {'' if proved else 'not '}proved for any tree with the rules below,"
        " whatever the others are, under",
        "[its assumptions](docs/stuck.md#what-the-proof-assumes). `✗` is a design that meets those",
        "and gets stuck.",
        "",
        *table(
            ["Rule", "If it is a mode weaker"],
            (row(*each) for each in one_weaker(progress.enough)),
            pad=False,
        ),
        "",
    ]


def document(columns: Sequence[Column], progress: Column) -> dict[str, object]:
    """Each cell is a result, with the rules that are not as `ALL` has them."""
    every = [*columns, progress]
    return {
        "results": [
            {
                **result_json(result),
                "weakened": {rule: rules[rule] for rule in IN_ALL if rules[rule] != ALL[rule]},
                "added": [rule for rule in rules.enforced() if rule not in IN_ALL],
            }
            for each in every
            for rules, result in each.cells.items()
        ],
        "enough": {each.guarantee: each.enough.enforced() for each in every},
        "enough_with_conservation": {x.guarantee: x.with_checks.enforced() for x in every},
        "redundant": redundant(columns, progress),
    }
