"""A design that holds some runs, as the text of its file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from textwrap import wrap

from budgetproof.audit.estimate import Estimate, estimate
from budgetproof.audit.judge import Dollars
from budgetproof.audit.sketch import Entry, Sketch, sketch
from budgetproof.audit.summary import Summary
from budgetproof.designs.places import dotted, quoted
from budgetproof.fixtures.phrases import counted, one_line
from budgetproof.prices import DOLLAR, dollars_json, dollars_text

_HEADER = """\
# Drafted by `budgetproof audit` from {runs}.
#   observed     read from the log
#   at least     read from a log that has only part of it
#   estimated    derived from other figures, or from the length of a text
#   assumed      not in the log: put in your own figure
# Another run may go beyond these ranges. Widen them to what you expect, then run `check`.
"""
_NOTABLE = 0.95
"""A range is named if the worst run would fall below this share without its upper part."""
_PARTIAL = "# The log is partial, so the run may have used more than this.\n"
_RULES = """
# assumed: a log does not say what the orchestrator enforces, so no limit is. Spend stays counted.
[rules]
refund-unspent-only = true
"""


@dataclass(frozen=True)
class Draft:
    text: str
    estimate: Estimate
    outlook: list[str]
    """The estimate beside the observed runs, in sentences."""

    def document(self) -> dict[str, object]:
        worst, cause = self.estimate, self.estimate.cause
        return {
            "estimated_tokens": worst.tokens,
            "estimated_dollars": None if worst.cost is None else dollars_json(worst.cost),
            "estimated_highest_context": worst.peak,
            "main_cause": cause and cause.key,
        }


def draft(runs: Sequence[Summary], window: int | None, spend: int | Dollars | None) -> Draft:
    sketches = sketch([run.accounts for run in runs], window)
    worst = estimate(sketches)
    outlook = list(_outlook(worst, runs))
    priced = all(kind.model for kind in sketches if kind.most("calls"))
    tables = ("\n".join(_table(kind, spend, priced)) for kind in sketches)
    text = (
        _HEADER.format(runs=counted(len(runs), "run"))
        + _PARTIAL * any(run.log.partial for run in runs)
        + "#\n" * bool(outlook)
        + "".join(f"# {line}\n" for line in wrap(one_line(" ".join(outlook)), 98))
        + "".join(f"\n{table}\n" for table in tables)
        + _RULES
    )
    return Draft(text, worst, outlook)


def _outlook(worst: Estimate, runs: Sequence[Summary]) -> Iterator[str]:
    tokens = max(run.billed.value or 0 for run in runs)
    if not tokens:
        return
    seen = "observed" if len(runs) == 1 else "of the largest run"
    yield (
        f"Estimate, not a proof: the worst run in these ranges is about {_about(worst.tokens)} "
        f"tokens, {worst.tokens / tokens:,.1f} times the {tokens:,} {seen}."
    )
    if worst.cost and (paid := max(run.dollars.value or 0 for run in runs)):
        cost = dollars_text(worst.cost)
        yield f"With no cache hits it costs about {cost}, against {dollars_text(paid)} {seen}."
    if worst.peak:
        highest = max(run.highest_context.value or 0 for run in runs)
        peak = f"{_about(worst.peak)}, in {worst.peak_kind}"
        yield f"Its highest context is about {peak}, against {highest:,} observed."
    if worst.tokens < tokens:
        yield "The draft may not hold the run: a part of its usage is in no call."
    elif (cause := worst.cause) and cause.tokens < _NOTABLE * worst.tokens:
        yield (
            f"The range that adds most is {cause.key}. If it ended at its mean of {cause.mean:,}, "
            f"and not at {cause.most:,}, the worst run would be about {_about(cause.tokens)}."
        )


def _about(tokens: int) -> str:
    return f"{round(tokens, 3 - len(str(tokens))):,}"


def _table(kind: Sketch, spend: int | Dollars | None, priced: bool) -> Iterator[str]:
    yield f"[{dotted('agents', kind.name)}]"
    if kind.parent:
        yield f"parent = {quoted(kind.parent.name)}"
    elif isinstance(spend, Dollars):
        setting = f'spend = "${_decimal(spend.picodollars, DOLLAR)}"'
        yield _line(setting, "given with --spend") if priced else f"# {setting} needs every price"
    elif spend is not None:
        yield _line(f"spend = {spend:_}", "given with --spend")
    if kind.grouping:
        yield "# assumed: stands for the whole run, above the agents that have no parent in the log"
    if kind.optional:
        yield _line("optional = true", kind.optional)
    if kind.model:
        yield _line(f"model = {quoted(kind.model.name)}", "observed: the dearest that it used")
    elif kind.most("calls"):
        yield "# No price is known for its calls. For a bill in dollars, give `model` or `price`."
    if kind.model and kind.cache:
        yield _line(f"cache = {quoted(kind.cache)}", "observed: the dearest that it wrote to")
    if kind.model and kind.model.stated:
        keys = ("input", "output", "cache_read", "cache_write")
        prices = (f"{key} = {_decimal(getattr(kind.model.stated, key), 10**6)}" for key in keys)
        yield "# observed: it paid more than the model's usual prices of today allow"
        yield f"price = {{ {', '.join(prices)} }}"
    yield from _entries(kind.entries)
    if kind.compaction:
        yield f"\n[{dotted('agents', kind.name, 'compaction')}]"
        yield from _entries(kind.compaction)


def _entries(entries: dict[str, Entry]) -> Iterator[str]:
    for key, (least, most, comment, _) in entries.items():
        value = f"{most:_}" if least == most else f"[{least:_}, {most:_}]"
        yield _line(f"{key} = {value}", comment)


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32}  # {comment}"


def _decimal(amount: int, unit: int) -> str:
    return f"{(Decimal(amount) / unit).normalize():f}"
