"""A Codex CLI rollout, with the rollouts of its subagents."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.source import Source, name, usage_in
from budgetproof.audit.record import Call, Compaction, Log, LoggedAgent, depth_first
from budgetproof.records import Record, characters, count, embedded, first, records, seconds, table

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_OUTPUTS = ("agent_message", "reasoning", "function_call", "custom_tool_call")
_KNOWN = {
    "token_count": ("info.total_token_usage", "info.last_token_usage"),
    "token_usage_record": ("usage", "turn_token_usage", "thread_token_usage"),
    "compacted": ("latest_token_usage_record",),
    "thread_goal_updated": ("goal",),
}
"""By the type of a line's payload."""

_Total = tuple[int, int]
"""A cumulative count of input and of output."""


class Header(NamedTuple):
    """What a rollout's first `session_meta` says. Its parent's may follow."""

    id: str = ""
    subagent: bool = False
    parent: str = ""
    role: str = ""
    origin: str = ""
    """The rollout that it was forked from."""
    session: str = ""
    start: float = 0.0


@dataclass(eq=False)
class _Rollout:
    """One file. A fork's may begin with a replay of its origin's lines, or with their total."""

    source: Source
    file: Path
    origin: "_Rollout | None" = None
    totals: set[_Total] = field(default_factory=set)
    """Every one in the file, replayed ones included."""
    total: _Total = (0, 0)
    beyond: int = 0
    unpaired: Counter[_Total] = field(default_factory=Counter)
    """Calls that only a `token_usage_record` has given so far, less those of only a count."""
    responses: dict[str, Call | None] = field(default_factory=dict)
    model: str = ""
    reply: Record = field(default_factory=lambda: {"output": []})
    """What the next call's price depends on, as the Responses API has it."""
    end: float = 0.0
    spawns: dict[str, bool] = field(default_factory=dict)
    """By the id of each request for a subagent, whether it started one."""
    answer: int | None = None
    has_called: bool = False
    has_counted: bool = False
    has_output: bool = False
    may_repeat: bool = False

    def __post_init__(self) -> None:
        self.header = self.source.once(header, self.file)
        self.agent = LoggedAgent(id=self.header.id, kind=self.header.role)
        self.agent.inherits = self.header.origin == self.header.parent != ""

    def read(self, lines: Iterable[object] | None = None) -> "_Rollout":
        known = len(self.source.faults) if lines is None else 0
        for line in self.source.records(self.file) if lines is None else lines:
            self._add(table(line))
        if self.has_output and not self.has_called:
            self.source.lacks("has the model's output, but no count of its tokens", self.file)
        self.agent.complete = len(self.source.faults) == known
        return self

    def _add(self, line: Record) -> None:
        payload = table(line.get("payload"))
        kind = name(payload.get("type") or line.get("type"))
        self.source.unread(usage_in(line | {"payload": None} | payload | {"type": kind}, _KNOWN))
        self.end = seconds(line.get("timestamp")) or self.end
        self.has_output |= kind in _OUTPUTS or payload.get("role") == "assistant"
        if kind in ("turn_context", "thread_settings_applied"):
            settings = table(payload.get("thread_settings")) or payload
            self.model = name(settings.get("model")) or self.model
            tier = settings.get("service_tier", self.reply.get("service_tier"))
            self.reply["service_tier"] = "priority" if tier == "fast" else tier
        elif kind == "web_search_call":
            self.reply["output"].append(payload)
        elif kind == "token_count":
            self._count(table(payload.get("info")))
        elif kind == "token_usage_record":
            id = name(payload.get("response_id")) or str(len(self.responses))
            replayed = self.header.id not in ("", payload.get("thread_id", self.header.id))
            if not replayed and id not in self.responses:
                self.responses[id] = self._call(table(payload.get("usage")), 1)
        elif kind == "compacted":
            if call := self.responses.get(name(payload.get("compaction_response_id")) or "?"):
                call.purpose = "summary"
            summary = characters(payload.get("message"))
            self.agent.steps.append(Compaction(self.end, characters=summary))
        elif kind in ("error", "task_complete"):
            if tells_of_overflow(str(payload if kind == "error" else payload.get("error"))):
                self.agent.overflow(self.end)
        elif kind == "agent_message":
            self.answer = characters(payload.get("message"))
        elif kind == "entered_review_mode":
            self.spawns[f"review {len(self.spawns)}"] = True
        elif kind == "function_call" and name(payload.get("name")).startswith("spawn_"):
            self.spawns[name(payload.get("call_id"))] = False
        elif kind == "function_call_output" and (id := name(payload.get("call_id"))) in self.spawns:
            self.spawns[id] |= bool(table(embedded(payload.get("output"))))
        elif payload.get("new_thread_id"):
            self.spawns[name(first(payload, "call_id", "new_thread_id"))] = True

    def _count(self, info: Record) -> None:
        """A count is written about twice, so only a change in the cumulative one is a call."""
        stated, last = table(info.get("total_token_usage")), table(info.get("last_token_usage"))
        total, window = _total(stated), count(info.get("model_context_window"))
        self.agent.window = window or self.agent.window
        if not any(total) and self.agent.window and stated.get("total_tokens") == self.agent.window:
            self.agent.overflow(self.end)  # Codex marks it by setting the total to the window.
        self.source.call(stated)  # Only to note what is not understood.
        if not stated or total == self.total:
            return
        previous, self.total = self.total, total
        self.totals.add(total)
        before = (total[0] - _total(last)[0], total[1] - _total(last)[1])
        inherited = self.origin.totals if self.origin and not self.has_counted else set()
        if total in inherited:
            self.agent.steps.clear()
            self.agent.inherits = True
            self.answer, self.has_output, self.reply["output"] = None, False, []
            return
        if self.header.origin and not (self.origin or self.has_counted):
            self.may_repeat = not any(before)  # Without a replay, it starts at its origin's total.
        elif any(before) and sum(total) > sum(previous) and before not in inherited:
            self.beyond += sum(before) - sum(previous)
        self.has_counted = True
        self._call(last, -1)

    def _call(self, usage: Record, side: int) -> Call | None:
        """Add a call, unless the other kind of line has given it already."""
        self.unpaired[_total(usage)] += side
        call = self.source.call(usage, self.end, self.model, reply=self.reply)
        if self.unpaired[_total(usage)] * side <= 0 or not call.tokens:
            return None
        self.has_called, self.reply["output"] = True, []
        self.agent.steps.append(call)
        return call


def recognises(record: object) -> bool:
    line = table(record)
    return line.get("type") in _TYPES and isinstance(line.get("payload"), dict)


def header(path: Path) -> Header:
    """Empty for a file that is no rollout, and for a pipe, which can be read only once."""
    lines = records(path, []) if path.suffix == ".jsonl" and path.is_file() else iter(())
    line = table(next(lines, None))
    meta = table(line.get("payload")) if line.get("type") == "session_meta" else {}
    # A subagent is "review", {"other": "guardian"} or {"thread_spawn": {...}}.
    started = table(meta.get("source")).get("subagent")
    how, details = next(iter(table(started).items()), (started, None))
    fields = {key: value for key, value in (*meta.items(), *table(details).items()) if value}
    role = first(fields, "agent_role", "agent_type") or name(details) or how
    id, session = name(meta.get("id")), name(meta.get("session_id"))
    parent = name(fields.get("parent_thread_id")) or (session if started and session != id else "")
    return Header(
        id=id,
        subagent=bool(started or parent),
        parent=parent,
        role=name(role).replace("thread_spawn", "") or "subagent",
        origin=name(meta.get("forked_from_id")),
        session=session,
        start=seconds(line.get("timestamp")) or 0.0,
    )


def read(source: Source, lines: Iterable[object]) -> Log:
    root = _Rollout(source, source.path)
    root.agent.id = root.agent.kind = "main"
    own, nearby = root.header, source.once(_neighbours, _home(source.path))
    if origin := nearby.by_id.get(own.origin or own.parent):
        root.origin = _Rollout(Source(origin, source.looked_up), origin).read()
    elif own.subagent:
        source.lacks("a subagent without its parent, whose calls it may repeat")
    rollouts, seen = [root.read(lines)], {own.id}
    if root.may_repeat:
        root.agent.doubtful = True
        source.lacks(f"may repeat calls of its origin {own.origin}, whose rollout is missing")
    for rollout in rollouts:
        children = [x for x in nearby.by_parent.get(rollout.header.id or "?", []) if x not in seen]
        seen.update(children)
        for id in children:
            rollouts.append(child := _Rollout(source, nearby.by_id[id], rollout).read())
            rollout.agent.adopt(child.agent, child.header.start, child.end, child.answer)
        replayed = rollout.origin.spawns if rollout.origin else {}
        started = sum(done for call, done in rollout.spawns.items() if call not in replayed)
        if started > len(children):
            found = f"{len(children):,} of the {started:,} subagents that it started"
            source.lacks(f"found the rollouts of only {found}", rollout.file)
        rollout.agent.steps.sort(key=lambda step: step.time)
    for file, other in nearby.orphans:
        during = not other.parent and own.start <= other.start <= root.end
        if other.id not in seen and (other.session == own.id != "" or during):
            source.lacks("a subagent, perhaps of this run, whose parent is not known", file)
    agents = depth_first(root.agent, (rollout.agent for rollout in rollouts))
    log = source.log("codex", agents, beyond=sum(rollout.beyond for rollout in rollouts))
    return replace(log, may_repeat=root.may_repeat)


def _total(counts: Record) -> _Total:
    return count(counts.get("input_tokens")) or 0, count(counts.get("output_tokens")) or 0


class _Neighbours(NamedTuple):
    by_id: dict[str, Path]
    by_parent: dict[str, list[str]]
    orphans: list[tuple[Path, Header]]
    """Subagents whose parent is not among them."""


def _home(main: Path) -> Path:
    """Codex files a rollout under YEAR/MONTH/DAY, and its relatives may be of other days."""
    folder = main.resolve().parent
    dated = len(folder.parts) > 3 and all(part.isdigit() for part in folder.parts[-3:])
    return folder.parents[2] if dated else main.parent


def _neighbours(home: Path) -> _Neighbours:
    files = sorted([*home.glob("*.jsonl"), *home.glob("[0-9]*/[0-9]*/[0-9]*/*.jsonl")])
    headers = [(file, head) for file in files if (head := header(file)).id]
    by_id, by_parent = {head.id: file for file, head in headers}, defaultdict(list)
    for id, head in {head.id: head for _, head in headers}.items():
        by_parent[head.parent].append(id)
    orphans = [(file, x) for file, x in headers if x.subagent and x.parent not in by_id]
    return _Neighbours(by_id, by_parent, orphans)
