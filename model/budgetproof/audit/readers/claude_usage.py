"""The figures in Claude Code's lines: a message's usage, and a session's totals."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from budgetproof.audit.readers.source import Source, name, picodollars, usage_in
from budgetproof.audit.record import Call
from budgetproof.billing.replies import read_usage
from budgetproof.records import Record, count, first, table, tables

_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_OF_A_MODEL = {"": (*_TOTALS, "thinkingTokens", "costUSD")}
_TURNS = ("message", "fallback_message")


def billed_calls(message: Record, time: float, unseen: int, source: Source) -> list[Call]:
    """The calls of one request.

    With `iterations` there may be several. The usage above them is then the sum of the turns, and
    leaves out an advisor's calls and the provider's own compaction.
    """
    usage, model = dict(table(message.get("usage"))), name(message.get("model"))
    steps = tables(usage.pop("iterations", None))
    whole = _call(usage, time, model, unseen, source)
    calls = []
    for step in steps:
        call = _call(step, time, name(step.get("model")) or model, unseen, source)
        if step.get("type") == "compaction":
            call.purpose, call.own_window = "summary", False
        elif step.get("type") not in _TURNS:
            call.purpose, call.own_window, call.model = "advice", False, name(step.get("model"))
            source.unread([] if step.get("type") == "advisor_message" else ["usage.iterations"])
        if call.purpose != "advice":
            call.usage = replace(call.usage, mode=whole.usage.mode)
        calls.append(call)
    turns = [call for call in calls if call.own_window]
    if not turns:
        return [*calls, whole]
    if whole.usage.sent > sum(call.usage.sent for call in calls):
        source.unread(["usage.input_tokens"])
    last, more = turns[-1].usage, max(0, whole.usage.output - sum(x.usage.output for x in calls))
    turns[-1].usage = replace(last, uses=whole.usage.uses, output=last.output + more)
    return calls


def _call(usage: Record, time: float, model: str, unseen: int, source: Source) -> Call:
    reading = read_usage("messages", usage)
    source.unread(f"usage.{path}" for path in reading.unread if usage)
    has = (key not in reading.unread for key in ("input_tokens", "output_tokens"))
    return Call(time, reading.usage, model, next(has), next(has), unseen)


@dataclass
class Totals:
    """What `result` and `cost-state` lines say. Each covers its session so far."""

    tokens: int = 0
    cost: int = 0
    later: list[Call] = field(default_factory=list)
    """The calls of the main file that follow the last such line."""
    priced: bool = True
    _last: dict[str, tuple[int, int]] = field(default_factory=dict)
    _windows: dict[str, int] = field(default_factory=dict)

    def add(self, line: Record, source: Source) -> None:
        tokens, costs = 0, 0
        for model, usage in table(line.get("modelUsage")).items():
            tokens += sum(count(table(usage).get(key)) or 0 for key in _TOTALS)
            costs += picodollars(table(usage).get("costUSD"))
            source.unread(usage_in(usage, _OF_A_MODEL))
            if window := count(table(usage).get("contextWindow")):
                # A message names its model without the "[1m]" that asks for a larger window.
                model = name(model).partition("[")[0]
                self._windows[model] = max(window, self._windows.get(model, 0))
        tokens = max(tokens, sum(call.tokens for call in billed_calls(line, 0, 0, source)))
        cost = max(costs, picodollars(first(line, "total_cost_usd", "totalCostUSD")))
        if not (tokens or cost):
            return
        session = name(first(line, "session_id", "sessionId"))
        last = self._last.get(session, (0, 0))
        if tokens < last[0]:  # A session that is resumed may count from zero again.
            last = (0, 0)
        self.tokens, self.cost = self.tokens + tokens - last[0], self.cost + cost - last[1]
        self._last[session], self.later = (tokens, cost), []
        self.priced &= line.get("hasUnknownModelCost") is not True

    def window(self, calls: Iterable[Call]) -> int | None:
        """That of the model of the largest call."""
        own = (call for call in calls if call.own_window)
        largest = max(own, key=lambda call: call.usage.sent, default=None)
        return self._windows.get(largest.model) if largest else None
