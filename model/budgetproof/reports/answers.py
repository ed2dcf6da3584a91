"""What a report on a design opens with, a sentence and its peaks, and the remedy that ends it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from budgetproof.prices import dollars_json, dollars_text
from budgetproof.reports.phrases import amount, one_line, setting
from budgetproof.reports.rows import URGENCY
from budgetproof.reports.verdicts import status_of
from budgetproof.results import Bound, Change, Peak, Result, Summary
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK, Schedule

_FAULTS = {
    "no-overflow": "can overflow",
    "synthesis-fits": "can overflow",
    "spend-bounded": "can overspend",
    CAN_FINISH: "cannot finish",
    NEVER_STUCK: "can get stuck",
    "terminates": "can start agents too often",
    "compaction-helps": "can compact in vain",
    "floors-honoured": "can starve an agent",
    "no-false-pass": "can pass an unsound result as ok",
    "nothing-silent": "can lose work unreported",
    "no-self-grading": "can grade its own work",
    "no-leak": "can leave reservations or children behind",
    "no-needless-refusal": "can refuse what fits",
    "ledger-exact": "can miscount its tokens",
}
"""What each violation means for the design, the gravest first."""

_NO_BOUND = (
    "No bound on its cost was found: look for retries or delegation without a limit,"
    " or a guard without a spend."
)
_MOST_FAULTS = 3
_MOST_KINDS = 20


class PeakRow(NamedTuple):
    limit: str
    needs: str
    allowed: str
    fit: str
    over: bool = False


class Answer(NamedTuple):
    headline: str
    peaks: list[PeakRow]
    remarks: list[str]
    remedy: list[str]
    fullest: Mapping[str, Schedule]

    @property
    def lines(self) -> list[str]:
        """The answer in a line, an empty line, and then its figures."""
        rows = [PeakRow("limit", "needs at most", "allowed", ""), *self.peaks]
        first, second, third = (max(len(str(row[n])) for row in rows) for n in range(3))
        table = [
            f"{x.limit:<{first}}   {x.needs:>{second}}   {x.allowed:>{third}}   {x.fit}".rstrip()
            for x in rows
        ]
        lines = [*table, "", *self.remarks] if self.remarks else table
        return [self.headline, "", *(line and f"  {line}" for line in lines)]


def answer_of(summary: Summary, results: Sequence[Result]) -> Answer:
    """If there are many kinds, the table lists those with the least room to spare."""
    limits = {"window": summary.peaks, "pool": summary.pools, "spend": summary.spends}
    rows = [
        _peak_row(f"{kind}'s {figure}", peak, summary.spends_in_dollars and figure == "spend")
        for figure, peaks in limits.items()
        for kind, peak in _tightest(peaks)
    ]
    remarks = []
    if more := sum(map(len, limits.values())) - len(rows):
        remarks.append(f"{more:,} more limits have no less to spare; --json lists them all.")
    if summary.dollars:
        remarks.append(f"In tokens, one run is billed {_tokens(summary.tokens)}.")
    remarks += [f"Warning: {each}" for each in summary.warnings]
    remarks += [f"Assumed: {each}" for each in summary.assumptions]
    if summary.reason:
        remarks.append(f"The bounds are incomplete: {summary.reason}.")
    return Answer(
        _headline(summary, results),
        rows,
        list(map(one_line, remarks)),
        list(map(one_line, _remedy(summary))),
        summary.fullest,
    )


def _tightest(peaks: Mapping[str, Peak]) -> list[tuple[str, Peak]]:
    kept = set(sorted(peaks, key=lambda kind: _spare(peaks[kind]))[:_MOST_KINDS])
    return [(kind, peak) for kind, peak in peaks.items() if kind in kept]


def change_text(change: Change) -> str:
    """Such as "170,000 -> 162,001"."""
    note = " (the low end of its range too)" if change.both_ends else ""
    return f"{_figure(change.old, 'no limit')} -> {change.value:,}{note}"


def _remedy(summary: Summary) -> Iterator[str]:
    if summary.remedy:
        yield "To pass, change these here (check --fix) and in your agent:"
        keys = [change.key.removeprefix("agents.") for change in summary.remedy]
        for key, change in zip(keys, summary.remedy, strict=True):
            yield f"  {key:<{max(map(len, keys))}}   {change_text(change)}"
    if summary.rule_remedy:
        opening = "Or keep the settings, and" if summary.remedy else "To pass,"
        yield f"{opening} enforce these rules in your orchestrator (see SPEC.md, Rules):"
        yield from (f"  {setting(*each)}" for each in summary.rule_remedy.items())


def _headline(summary: Summary, results: Sequence[Result]) -> str:
    """Such as "waves.toml: can overflow. One run costs at most $33.50." """
    mine = [result for result in results if result.source == summary.source]
    return one_line(f"{summary.source}: {_verdict(mine)}. {_cost(summary)}".rstrip())


def in_order(results: Sequence[Result]) -> list[Result]:
    """Design by design, with the gravest violation first."""
    sources = {source: n for n, source in enumerate(dict.fromkeys(x.source for x in results))}
    gravity = {name: n for n, name in enumerate(_FAULTS)}

    def place(result: Result) -> tuple[int, ...]:
        grave = gravity.get(result.id, 0) if result.failed and result.applies else 0
        return sources[result.source], URGENCY.index(status_of(result)), grave

    return sorted(results, key=place)


def summary_json(summary: Summary) -> dict[str, Any]:
    """One member of `designs` in the output of `--json`."""
    fields = asdict(replace(summary, fullest={}))
    del fields["fullest"]
    if fields.pop("spends_in_dollars"):
        spends = summary.spends.items()
        fields["spends"] = {kind: {**_in_dollars(x), "unit": "dollars"} for kind, x in spends}
    dollars = summary.dollars and _in_dollars(summary.dollars)
    remedy = summary.remedy and [{"key": x.key, "value": x.value} for x in summary.remedy]
    return {**fields, "dollars": dollars, "remedy": remedy}


def _in_dollars(bound: Bound) -> dict[str, Any]:
    return {key: x if x is None else dollars_json(x) for key, x in asdict(bound).items()}


def _verdict(results: Sequence[Result]) -> str:
    judged = [result for result in results if result.applies]
    failed = {result.id for result in judged if result.failed and not result.waived}
    faults = list(dict.fromkeys(words for name, words in _FAULTS.items() if name in failed))
    faults += [f"breaks {name}" for name in sorted(failed - _FAULTS.keys())]
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS - 1 :] = [f"has {len(faults) - _MOST_FAULTS + 1} more faults"]
    if faults:
        return f"{', '.join(faults[:-1])} and {faults[-1]}" if len(faults) > 1 else faults[0]
    if any(result.counts and not result.decided for result in judged):
        return "nothing is shown to be violated, but not everything is decided"
    if waived := [result.id for result in judged if result.verdict != "proved"]:
        return f"passes only with {', '.join(waived)} waived"
    if not judged:
        return "has no limit or rule to judge"
    return "everything that applies is proved"


def _cost(summary: Summary) -> str:
    bill = summary.dollars or summary.tokens

    def cost(figure: int, *, round_up: bool = True) -> str:
        return dollars_text(figure, round_up=round_up) if summary.dollars else f"{figure:,} tokens"

    if bill.at_most == 0:
        return "Nothing is billed."
    if bill.at_most is None:
        return "" if summary.reason else _NO_BOUND
    return f"One run costs at most {cost(bill.at_most)}" + (
        "."
        if bill.exact or not bill.reached
        else f", and one was found that costs {cost(bill.reached, round_up=False)}."
    )


def _peak_row(name: str, peak: Peak, dollars: bool) -> PeakRow:
    needs, allowed = (
        otherwise if figure is None else amount(figure, dollars=dollars, round_up=True)
        for figure, otherwise in ((peak.at_most, "unknown"), (peak.limit, "none"))
    )
    return PeakRow(one_line(name), needs, allowed, _fit(peak, dollars), over=_spare(peak) < 0)


def _tokens(bill: Bound) -> str:
    if bill.at_most is None:
        return f"{bill.reached:,} or more"
    return f"at most {bill.at_most:,}" + (
        "" if bill.exact or not bill.reached else f" ({bill.reached:,} was reached)"
    )


def _figure(figure: int | None, otherwise: str) -> str:
    return otherwise if figure is None else f"{figure:,}"


def _spare(peak: Peak) -> float:
    if peak.limit is None:
        return float("inf")
    return -float("inf") if peak.at_most is None else peak.limit - peak.at_most


def _fit(peak: Peak, dollars: bool) -> str:
    reached = amount(peak.reached, dollars=dollars)
    found = "" if peak.exact or not peak.reached else f"a run reaches {reached}"
    if peak.limit is None or peak.at_most is None:
        return found
    spare = peak.limit - peak.at_most
    if spare >= 0:
        rounded_down = amount(-spare, dollars=dollars, round_up=True).removeprefix("-")
        return f"{rounded_down} to spare" + (found and f"; {found}")
    over = f"{amount(-spare, dollars=dollars, round_up=True)} over"
    return over if peak.exact else f"up to {over}" + (found and f"; {found}")
