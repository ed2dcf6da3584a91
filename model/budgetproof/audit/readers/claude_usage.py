"""The figures in Claude Code's lines: a message's usage, and a stream's totals."""

from collections.abc import Iterable

from budgetproof.audit.readers.records import Record, count, name, table, tables
from budgetproof.audit.record import Call
from budgetproof.prices import DOLLAR

_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")
_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_TURNS = ("message", "fallback_message")


def billed_calls(message: Record, time: float) -> list[Call]:
    """The calls of one request.

    With `iterations` there may be several. The usage above them is then the sum of the turns, and
    leaves out an advisor's calls and the provider's own compaction.
    """
    usage, model = table(message.get("usage")), name(message.get("model"))
    final = message.get("stop_reason") is not None
    iterations = tables(usage.get("iterations"))
    if not any(each.get("type") in _TURNS for each in iterations):
        iterations.append(usage | {"type": "message"})
    calls = []
    for each in iterations:
        call = _call(each, time, name(each.get("model")) or model, final)
        if each.get("type") == "compaction":
            call.purpose, call.own_window = "summary", False
        elif each.get("type") not in _TURNS:
            call.purpose, call.own_window, call.model = "advice", False, name(each.get("model"))
        calls.append(call)
    return calls


def _call(usage: Record, time: float, model: str, final: bool) -> Call:
    fresh = count(usage.get("input_tokens"))
    read, written = (count(usage.get(key) or 0) for key in _CACHED)
    output = count(usage.get("output_tokens"))
    if fresh is None or read is None or written is None:
        return Call(time, None, output, final, model)
    hour = count(table(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")) or 0
    context = fresh + read + written
    return Call(time, context, output, final, model, read, written, min(hour, written))


class Totals:
    """What the `result` lines of a stream say. Each covers its session so far."""

    def __init__(self) -> None:
        self._tokens: dict[str, int] = {}
        self._costs: dict[str, int] = {}
        self._windows: dict[str, int] = {}

    def add(self, line: Record) -> None:
        session, models = name(line.get("session_id")), table(line.get("modelUsage"))
        counts = (count(table(usage).get(key)) for usage in models.values() for key in _TOTALS)
        self._tokens[session] = sum(filter(None, counts))
        cost = line.get("total_cost_usd")
        if isinstance(cost, int | float) and 0 < cost < 10**9:
            self._costs[session] = round(cost * DOLLAR)
        for model, usage in models.items():
            if window := count(table(usage).get("contextWindow")):
                # A message names its model without the "[1m]" that asks for a larger window.
                model = name(model).partition("[")[0]
                self._windows[model] = max(window, self._windows.get(model, 0))

    @property
    def tokens(self) -> int:
        return sum(self._tokens.values())

    @property
    def cost(self) -> int | None:
        return sum(self._costs.values()) or None

    def window(self, calls: Iterable[Call]) -> int | None:
        """That of the model of the largest call."""
        own = (call for call in calls if call.own_window)
        largest = max(own, key=lambda call: call.context or 0, default=None)
        return self._windows.get(largest.model) if largest else None
