"""A design that holds some runs, as the text of its file."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from budgetproof.audit.sketch import Entry, Sketch, sketch
from budgetproof.audit.summary import Summary
from budgetproof.designs.forms import Dollars
from budgetproof.prices import DOLLAR
from budgetproof.reports.phrases import counted
from budgetproof.validation import dotted, quoted

_HEADER = """\
# Drafted by `budgetproof audit` from {runs}.
#   observed     read from the log
#   at least     read from a log that has only part of it
#   estimated    derived from other figures, or from the length of a text
#   assumed      not in the log: put in your own figure
# Another run may go beyond these ranges. Widen them and the totals, then run `check`.
"""
_PARTIAL = "# The log is partial, so the run may have used more than this.\n"
_RULES = """
# assumed: a log does not say what the orchestrator enforces, so no limit is. Spend stays counted.
[rules]
refund-unspent-only = true
"""


def draft(runs: Sequence[Summary], window: int | None, spend: int | None) -> str:
    sketches = sketch(runs, window)
    priced = all(kind.model or not kind.most("calls") for kind in sketches)
    text = _HEADER.format(runs=counted(len(runs), "run"))
    if any(run.log.partial for run in runs):
        text += _PARTIAL
    for kind in sketches:
        text += "\n" + "".join(f"{line}\n" for line in _table(kind, spend, priced))
    return text + _RULES


def _table(kind: Sketch, spend: int | None, priced: bool) -> Iterator[str]:
    yield f"[{dotted('agents', kind.name)}]"
    if kind.parent:
        yield f"parent = {quoted(kind.parent.name)}"
    elif isinstance(spend, Dollars):
        setting = f'spend = "${_decimal(spend, DOLLAR)}"'
        yield _line(setting, "given with --spend") if priced else f"# {setting} needs every price"
    elif spend is not None:
        yield _line(f"spend = {spend:_}", "given with --spend")
    if not kind.members:
        yield "# assumed: stands for the whole run, above the agents that have no parent in the log"
    if kind.optional:
        yield _line("optional = true", kind.optional)
    if kind.inherits:
        yield _line("inherits = true", "observed: it began as a copy of its parent")
    if kind.model:
        source = "assumed: its parent's" if kind.unlogged else "observed: the dearest that it used"
        yield _line(f"model = {quoted(kind.model.name)}", source)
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
    for key, (least, most, comment) in entries.items():
        value = f"{most:_}" if least == most else f"[{least:_}, {most:_}]"
        yield _line(f"{key} = {value}", comment)


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32}  # {comment}"


def _decimal(amount: int, unit: int) -> str:
    return f"{(Decimal(amount) / unit).normalize():f}"
