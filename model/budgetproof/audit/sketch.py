"""The narrowest ranges that hold some runs, for each kind of agent, and where each comes from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from operator import gt
from typing import NamedTuple

from budgetproof.audit.account import Account, Figure, account_of
from budgetproof.audit.loop import Loop, loop_of, total_of
from budgetproof.audit.record import LoggedAgent, lump, moment
from budgetproof.audit.summary import Summary
from budgetproof.prices import Cache, Model, NoPriceError, Rates, find_model

_USUAL_WINDOW = 200_000
_LARGE_WINDOW = 1_000_000
_USUAL_TRIGGER = 85
_ONLY_LOOPS = ("output", "tool_results")
_NOT_IN_LOOPS = ("call_cost",)
_CEILINGS = ("overhead", "total_output", "total_tool_results")
"""The keys that take one figure, and no range."""
_SOURCES = {"estimate": "estimated", "lower-bound": "at least", "exact": "observed"}
_MEANINGS = {
    "overhead": "the most of its own in a first call",
    "calls": "model calls",
    "output": "what a call generates",
    "tool_results": "what else is added between two calls",
    "call_cost": "input, cache included, and output of a call",
    "returns": "the result in its parent's context",
}


class Entry(NamedTuple):
    least: int
    most: int
    comment: str


def _fixed(value: int, comment: str) -> Entry:
    return Entry(value, value, comment)


class _Member(NamedTuple):
    run: int
    account: Account
    loop: Loop


@dataclass(eq=False)
class Sketch:
    """The agents of one kind under the agents of one other."""

    name: str
    parent: "Sketch | None"
    members: list[_Member] = field(default_factory=list)
    """There are none if it only stands for the run."""
    optional: str = ""
    """Why its parent may do without it."""
    unlogged: bool = False
    """Whether it stands for what the runs were billed beyond the calls of the other kinds."""
    entries: dict[str, Entry] = field(default_factory=dict)
    compaction: dict[str, Entry] = field(default_factory=dict)
    model: Model | None = None
    """It has a `stated` price if its own of today are below what a member paid."""
    cache: Cache | None = None
    """`None` if the log has only its totals."""

    @property
    def loops(self) -> bool:
        """Whether the log has any member's contexts. Otherwise it has at most their bills."""
        return any(member.loop.turns for member in self.members)

    @property
    def inherits(self) -> bool:
        called = [member.account.agent for member in self.members if member.loop.turns]
        forks = bool(called) and all(agent.inherits for agent in called)
        return forks and self.parent is not None and self.parent.loops

    def most(self, key: str) -> int:
        return self.entries[key].most if key in self.entries else 0


def sketch(runs: Sequence[Summary], window: int | None) -> list[Sketch]:
    """Parents first."""
    sketches = _groups(runs)
    for each in sketches:
        if each.parent:
            _copies(each, each.parent, len(runs))
        if each.members:
            _model(each)
            each.entries["window"] = _window(each, window)
            _ranges(each)
            _compaction(each)
    for each in sketches:  # Only now have its children settled a parent's calls.
        _totals(each)
    return sketches


def _groups(runs: Sequence[Summary]) -> list[Sketch]:
    logged = {agent.kind for run in runs for agent in run.log.agents}
    numbers: dict[str, Iterator[int]] = {}
    groups: dict[tuple[Sketch | None, str], Sketch] = {}

    def group(parent: Sketch | None, kind: str) -> Sketch:
        key = (parent, kind if parent else "")  # A design has one root, whatever the runs call it.
        if key not in groups:
            name = kind
            while kind in numbers and (name == kind or name in logged):
                name = f"{kind} ({next(numbers[kind])})"
            numbers.setdefault(kind, count(2))
            groups[key] = Sketch(name, parent)
        return groups[key]

    def add_aside(parent: Sketch, run: int, agent: LoggedAgent, why: str) -> Sketch:
        """A loop has no calls on the side, so each becomes a child that makes one."""
        kind, account = group(parent, agent.kind), account_of(replace(agent, result=0), 0)
        kind.members.append(_Member(run, account, loop_of(account, {})))
        kind.optional = f"assumed: stands for {why}"
        return kind

    top = group(None, "run") if any(run.log.agents[0].grouping for run in runs) else None
    for run, summary in enumerate(runs):
        group_of: dict[str | None, Sketch | None] = {None: top}
        for id, account in summary.accounts.items():
            agent = account.agent
            if agent.grouping:
                group_of[id] = top
                continue
            own = group_of[id] = group(group_of[agent.parent], agent.kind)
            own.members.append(_Member(run, account, loop_of(account, summary.accounts)))
            for call in (call for call in agent.calls if call.purpose == "advice"):
                turn = replace(call, purpose="turn", own_window=True)
                advisor = LoggedAgent(id="", kind="advisor", parent=id, steps=[turn])
                add_aside(own, run, advisor, "its parent's calls to an advisor")
    root = next(iter(groups.values()))
    for run, tokens in _unlogged(runs, list(groups.values())).items():
        rest = LoggedAgent(id="", kind="unlogged usage", steps=[lump(0, tokens)])
        add_aside(root, run, rest, "what was billed, and is in no logged call").unlogged = True
    return list(groups.values())


def _unlogged(runs: Sequence[Summary], sketches: list[Sketch]) -> Counter[int]:
    """By run, the tokens that no kind holds. A loop cannot hold a lump."""
    rest = Counter({run: summary.billed.value or 0 for run, summary in enumerate(runs)})
    for kind in sketches:
        loops = kind.loops
        for run, account, _ in kind.members:
            held = account.agent.calls if loops else account.agent.billed
            rest[run] -= sum(call.tokens for call in held if call.purpose != "advice")
    return +rest


def _copies(kind: Sketch, parent: Sketch, runs: int) -> None:
    copies = Counter((member.run, member.account.agent.parent) for member in kind.members)
    most, parents = max(copies.values()), len(parent.members) or runs
    kind.entries["count"] = _fixed(most, "observed: the most under one parent")
    if most * parents > len(kind.members) and not kind.optional:
        kind.optional = "observed: some parents had fewer"
    if not parent.loops:
        return
    logged = kind.members[0].account.agent.kind
    batch = max(member.loop.batches.get(logged, 0) for member in parent.members) or most
    comment = "observed: the most that start, or return, between two calls"
    kind.entries["per_turn"] = _fixed(batch, comment)
    calls, needed = parent.entries["calls"], 1 - (-most // batch)
    if calls.most < needed:
        comment = "assumed: model calls, and enough to take in its children's results"
        parent.entries["calls"] = calls._replace(most=needed, comment=comment)


def _model(kind: Sketch) -> None:
    """The dearest of the models that its members used, and of the caches that they wrote to."""
    if kind.unlogged and kind.parent:
        kind.model = kind.parent.model
        return
    billed = [call for member in kind.members for call in member.account.agent.billed]
    billed = [x for x in billed if x.purpose != "advice" and (x.model or x.purpose != "lump")]
    if any(call.usage.hour_cache_write for call in billed):
        kind.cache = "1h"
    elif any(call.usage.cache_write or call.usage.cache_read for call in billed):
        kind.cache = "5m"
    elif any(call.purpose != "lump" for call in billed):
        kind.cache = "none"

    def dearest(rates: Rates) -> tuple[int, int]:
        return max(rates.output_prices()), max(rates.input_prices(kind.cache))

    # One model, in one mode and hour, has its dearest prices at its largest call.
    by_size = sorted((call for call in billed if call.tokens), key=lambda call: call.usage.sent)
    largest = {(x.model, x.usage.mode, x.time // 3600): x for x in by_size}.values()
    models = {call: model for call in largest if (model := find_model(call.model))}
    if not models or len(models) < len(largest):
        return
    try:
        paid = {x: models[x].rates_for(x.usage.sent, x.usage.mode, moment(x.time)) for x in models}
        kind.model = max(models.values(), key=lambda model: dearest(model.rates_for()))
    except NoPriceError:
        return
    usual = (dearest(kind.model.rates_for(call.usage.sent)) for call in paid)
    if any(any(map(gt, dearest(x), limit)) for x, limit in zip(paid.values(), usual, strict=True)):
        stated = Rates(
            input=max(max(each.input_prices("none")) for each in paid.values()),
            output=max(dearest(each)[0] for each in paid.values()),
            cache_read=max(each.cache_read for each in paid.values()),
            cache_write=max(dearest(each)[1] for each in paid.values()),
        )
        kind.model = replace(kind.model, stated=stated)


def _window(kind: Sketch, given: int | None) -> Entry:
    if given is not None:
        return _fixed(given, "given with --window")
    if logged := [w for member in kind.members if (w := member.account.agent.window)]:
        return _fixed(min(logged), "observed: the log gives it")
    # A call that was answered did fit its window.
    peak = max(member.account.peak_context.value or 0 for member in kind.members)
    if kind.model and kind.model.window and peak <= kind.model.window:
        compacted = any(not each.manual for _, _, loop in kind.members for each in loop.compactions)
        if compacted and peak <= _USUAL_WINDOW < kind.model.window:
            return _fixed(_USUAL_WINDOW, "assumed: less than the model's, as it compacted early")
        return _fixed(kind.model.window, "assumed: the model's; your harness may use less")
    window = _USUAL_WINDOW if peak <= _USUAL_WINDOW else -(-peak // _LARGE_WINDOW) * _LARGE_WINDOW
    return _fixed(window, "assumed: the log gives no window")


def _ranges(kind: Sketch) -> None:
    seen, loops, inherits = [], kind.loops, kind.inherits
    for _, account, loop in kind.members:
        figures = loop.figures(account, inherits) if loops else loop.figures_if_no_loop(account, 0)
        seen.append(figures)
        # A refused call is a part of the run. Its tool results took it past the window.
        for known in loop.refused_at:
            excess = max(0, kind.most("window") + 1 - known)
            figures["tool_results"].append(Figure(excess, "estimate"))
    for key in (key for key in _MEANINGS if key not in (_NOT_IN_LOOPS if loops else _ONLY_LOOPS)):
        parts = [[x for x in each.get(key, ()) if x.value is not None] for each in seen]
        if any(parts):
            kind.entries[key] = _entry(key, parts)
            if key in _ONLY_LOOPS:
                sums = [[total_of(part)] if part else [] for part in parts]
                kind.entries[f"total_{key}"] = _entry(f"total_{key}", sums)
        elif key == "returns" and loops:
            kind.entries[key] = kind.entries["output"]._replace(comment="assumed: an output")
        else:
            kind.entries[key] = _fixed(0, "assumed: the log does not give it")
    if not kind.parent:
        del kind.entries["returns"]


def _entry(key: str, parts: list[list[Figure]]) -> Entry:
    """There is a part for each member."""
    values = [x.value or 0 for part in parts for x in part]
    marks, known = {x.mark for part in parts for x in part}, sum(map(bool, parts))
    source = next(word for mark, word in _SOURCES.items() if mark in marks)
    gaps = f" (known for {known:,} of {len(parts):,})" if known < len(parts) else ""
    comment = f"{source}: {_MEANINGS.get(key, 'the most that one agent had in all')}{gaps}"
    if key in _CEILINGS:
        return _fixed(max(values), comment)
    return Entry(min(values), max(values), comment)


def _totals(kind: Sketch) -> None:
    """A total leaves room for the most calls, and is left out if the range implies it."""
    for key, turns in (("output", kind.most("calls")), ("tool_results", kind.most("calls") - 1)):
        if total := kind.entries.get(name := f"total_{key}"):
            least, most, _ = kind.entries[key]
            kind.entries[name] = _fixed(max(total.most, turns * least), total.comment)
            if kind.most(name) >= turns * most:
                del kind.entries[name]


def _compaction(kind: Sketch) -> None:
    seen = [each for member in kind.members for each in member.loop.compactions]
    if not seen or not kind.loops:
        return
    overhead = kind.most("overhead")
    sent = max(turn.usage.sent for member in kind.members for turn in member.loop.turns)
    if automatic := [each.before for each in seen if not each.manual]:
        at = _fixed(min(automatic), "estimated: the least history that was compacted")
    else:
        usual = kind.most("window") * _USUAL_TRIGGER // 100
        at = _fixed(usual, f"assumed: {_USUAL_TRIGGER}% of the window; the one seen was manual")
    if at.most <= sent:
        at = _fixed(sent + 1, "estimated: just above the most that was sent uncompacted")
    if not any(each.logged for each in seen):
        at = _fixed(at.most, "assumed: its context fell, though no compaction is logged")
    summaries = [each.summary for each in seen]
    kept = max(max(0, (each.after or 0) - overhead - each.summary) for each in seen)
    known = "estimated: from its length" if any(summaries) else "assumed: the log does not give it"
    kind.compaction = {
        "at": at,
        "keep": _fixed(kept, "estimated: the next context, less overhead and summary"),
        "summary": Entry(min(summaries), max(summaries), known),
    }
    # A compaction that this trigger would not have caused is billed as one more turn.
    early = max(
        min(
            sum(each.before < at.most for each in member.loop.compactions),
            sum(call.purpose == "summary" for call in member.account.agent.calls),
        )
        for member in kind.members
    )
    if early:
        calls = kind.entries["calls"]
        comment = f"{calls.comment}, and summaries written below the trigger"
        kind.entries["calls"] = calls._replace(most=calls.most + early, comment=comment)
