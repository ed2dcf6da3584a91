"""The matrix as Markdown, which also reads well in a terminal, and as JSON."""

from collections.abc import Iterable, Iterator, Sequence

from budgetproof.matrix.decide import ALONE, CHECKS, LEDGER, LEDGERS, WEAKENINGS, Column, one_weaker
from budgetproof.reports.verdicts import result_json
from budgetproof.vocabulary import ALL, MODES, Mode, Rules

_MARKS = {"proved": "·", "violated": "✗"}


def table(head: Sequence[str], rows: Iterable[Sequence[str]], *, pad: bool = True) -> Iterator[str]:
    body = [head, ["---"] * len(head), *rows]
    widths = [max(len(row[n]) for row in body) * pad for n in range(len(head))]
    for row in body:
        yield f"| {' | '.join(cell.ljust(n) for cell, n in zip(row, widths, strict=True))} |"


def _rule(rule: str, mode: Mode) -> str:
    return f"`{rule}`" if isinstance(mode, bool) else f"`{rule}` = {mode}"


def redundant(columns: Sequence[Column]) -> list[str]:
    """The rules that no guarantee needs, given the others."""
    return [
        rule
        for rule in MODES
        if all(each.cells[ALL.but(**{rule: False})].verdict == "proved" for each in columns)
    ]


def markdown(columns: Sequence[Column]) -> str:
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
        if each.with_checks == each.enough.but(**{CHECKS: True}):
            return alone
        checked = least(each, each.with_checks, CHECKS)
        return f"{alone}, while nothing is refused. With `{CHECKS}`: {checked}"

    def switches(rules: Rules) -> list[str]:
        return ["on" if rules[rule] == ALL[rule] else "off" for rule in LEDGER]

    needless = ", ".join(f"`{rule}`" for rule in redundant(columns))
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
        "Each rule weakened alone, against those guarantees by number. `·` is proved for any tree,",
        "`✗` has a replayed counterexample, and `?` would be undecided.",
        "",
        *table(
            ["Weakened", *numbers],
            (
                [_rule(rule, mode or "off"), *marks(rules)]
                for (rule, mode), rules in zip(WEAKENINGS, ALONE, strict=True)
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
        f"Redundant, given the others: {needless or 'none'}.",
    ]
    return "\n".join(lines)


def document(columns: Sequence[Column]) -> dict[str, object]:
    """Each cell is a result, with the rules that are below their strongest mode."""
    return {
        "results": [
            {
                **result_json(result),
                "weakened": {rule: rules[rule] for rule in MODES if rules[rule] != ALL[rule]},
            }
            for each in columns
            for rules, result in each.cells.items()
        ],
        "enough": {each.guarantee: each.enough.enforced() for each in columns},
        "enough_with_conservation": {x.guarantee: x.with_checks.enforced() for x in columns},
        "redundant": redundant(columns),
    }
