"""A Codex CLI rollout, with the rollouts of its subagents."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.records import (
    Record,
    characters,
    count,
    embedded,
    name,
    records,
    seconds,
    table,
)
from budgetproof.audit.record import (
    Call,
    Compaction,
    Log,
    LoggedAgent,
    Overflow,
    Return,
    Spawn,
    depth_first,
    estimate_result,
    estimate_tokens,
)

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_OUTPUTS = ("agent_message", "reasoning", "function_call", "custom_tool_call")


class Header(NamedTuple):
    """What a rollout's first `session_meta` says. Its parent's may follow."""

    id: str
    parent: str
    role: str


class _Usage(NamedTuple):
    input: int = 0
    cached: int = 0
    output: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output


@dataclass(eq=False)
class _Rollout:
    """One file. A forked subagent's begins with a replay of its parent's lines."""

    agent: LoggedAgent
    parent: "_Rollout | None"
    totals: set[_Usage] = field(default_factory=set)
    """Every cumulative count in the file, replayed ones included."""
    total: _Usage = field(default_factory=_Usage)
    unaccounted: int = 0
    model: str = ""
    start: float = 0.0
    end: float = 0.0
    spawns: dict[str, bool] = field(default_factory=dict)
    """By the id of each call of `spawn_agent`, whether it started one."""
    answer: int | None = None
    has_called: bool = False
    has_output: bool = False

    def add(self, line: Record) -> None:
        payload = table(line.get("payload"))
        kind = payload.get("type") if line.get("type") != "compacted" else "compacted"
        self.end = seconds(line.get("timestamp")) or self.end
        self.start = self.start or self.end
        self.has_output |= kind in _OUTPUTS or payload.get("role") == "assistant"
        if line.get("type") == "turn_context":
            self.model = name(payload.get("model")) or self.model
        elif kind == "token_count":
            self._count(table(payload.get("info")))
        elif kind == "compacted":
            summary = estimate_tokens(characters(payload.get("message")) or 0)
            self.agent.steps.append(Compaction(self.end, summary=summary or None))
        elif kind in ("error", "task_complete") and tells_of_overflow(
            str(payload if kind == "error" else payload.get("error"))
        ):
            self._overflow()
        elif kind == "agent_message":
            self.answer = characters(payload.get("message"))
        elif kind == "function_call" and payload.get("name") == "spawn_agent":
            self.spawns[name(payload.get("call_id"))] = False
        elif kind == "function_call_output" and (id := name(payload.get("call_id"))) in self.spawns:
            self.spawns[id] = bool(table(embedded(payload.get("output"))))

    def _count(self, info: Record) -> None:
        """A count is written about twice, so only a change in the cumulative one is a call."""
        stated = table(info.get("total_token_usage"))
        total, last = _usage(stated), _usage(table(info.get("last_token_usage")))
        self.agent.window = count(info.get("model_context_window")) or self.agent.window
        if (
            not total.tokens
            and self.agent.window
            and stated.get("total_tokens") == self.agent.window
        ):
            self._overflow()  # Codex marks a refused call by setting the total to the window.
        if not stated or total == self.total:
            return
        previous, self.total = self.total, total
        self.totals.add(total)
        inherited = self.parent.totals if self.parent and not self.has_called else set()
        if total in inherited:
            self.agent.steps.clear()
            self.answer, self.has_output = None, False
            return
        before = _Usage(*(now - added for now, added in zip(total, last, strict=True)))
        if before.tokens and total.tokens > previous.tokens and before not in inherited:
            self.unaccounted += before.tokens - previous.tokens
        if last.tokens:
            self.has_called = True
            call = Call(self.end, last.input, last.output, model=self.model, cache_read=last.cached)
            self.agent.doubtful |= call.add_left_out_cache()
            self.agent.steps.append(call)

    def _overflow(self) -> None:
        if not any(isinstance(step, Overflow) for step in self.agent.steps[-1:]):
            self.agent.steps.append(Overflow(self.end))


def recognises(record: object) -> bool:
    line = table(record)
    return line.get("type") in _TYPES and isinstance(line.get("payload"), dict)


def header(path: Path) -> Header:
    """Empty for a file that is no rollout, and for a pipe, which can be read only once."""
    if not path.is_file():
        return Header("", "", "")
    status = path.stat()
    return _header(path, status.st_mtime_ns, status.st_size)


def read(path: Path, lines: Iterable[object], warnings: list[str]) -> Log:
    own = header(path)
    if own.parent:
        warnings.append(f"{path}: a subagent without its parent, whose calls it may repeat")
    files = _subagent_files(path) if own.id else {}
    root = _Rollout(LoggedAgent(id="main", kind="main"), None)
    pending, seen = [(root, own.id, path)], {own.id}
    for rollout, id, file in pending:
        known = len(warnings) if rollout.parent else 0
        for line in records(file, warnings) if rollout.parent else lines:
            rollout.add(table(line))
        if rollout.has_output and not rollout.has_called:
            warnings.append(f"{file}: has the model's output, but no count of its tokens")
        rollout.agent.complete = len(warnings) == known
        children = {child: each for child, each in files.get(id, {}).items() if child not in seen}
        seen |= children.keys()
        for child, each in children.items():
            agent = LoggedAgent(id=child, kind=header(each).role, parent=rollout.agent.id)
            pending.append((_Rollout(agent, rollout), child, each))
        replayed = rollout.parent.spawns if rollout.parent else {}
        started = sum(done for call, done in rollout.spawns.items() if call not in replayed)
        if started > len(children):
            found = f"{len(children):,} of the {started:,} subagents that it started"
            warnings.append(f"{file}: found the rollouts of only {found}")
        if rollout.agent.doubtful:
            warnings.append(f"{file}: a call has more cached tokens than input, so they were added")
    rollouts = [rollout for rollout, _, _ in pending]
    for rollout in rollouts:
        agent = rollout.agent
        if rollout.parent:
            above = rollout.parent.agent.steps
            above += [
                Spawn(rollout.start, agent.id),
                Return(max(rollout.start, rollout.end), agent.id),
            ]
            last = agent.calls[-1].output if agent.calls else None
            agent.result = estimate_result(rollout.answer, last)
    for rollout in rollouts:
        rollout.agent.steps.sort(key=lambda step: step.time)
    return Log(
        source=str(path),
        format="codex",
        agents=depth_first(root.agent, (rollout.agent for rollout in rollouts)),
        faults=tuple(warnings),
        unaccounted=sum(rollout.unaccounted for rollout in rollouts),
        files=tuple(file for _, _, file in pending[1:]),
    )


def _usage(counts: Record) -> _Usage:
    keys = ("input_tokens", "cached_input_tokens", "output_tokens")
    return _Usage(*(count(counts.get(key)) or 0 for key in keys))


@lru_cache(maxsize=100_000)
def _header(path: Path, *version: int) -> Header:
    line = table(next(records(path, []), None))
    meta = table(line.get("payload")) if line.get("type") == "session_meta" else {}
    spawn = table(table(table(meta.get("source")).get("subagent")).get("thread_spawn"))
    role = name(spawn.get("agent_role") or spawn.get("agent_type") or meta.get("agent_role"))
    return Header(name(meta.get("id")), name(spawn.get("parent_thread_id")), role or "subagent")


def _subagent_files(main: Path) -> dict[str, dict[str, Path]]:
    """By parent and id. Codex files a rollout under YEAR/MONTH/DAY, and a child may start later."""
    folder = main.resolve().parent
    folders = [main.parent]
    if len(folder.parts) > 3 and all(part.isdigit() for part in folder.parts[-3:]):
        days = folder.parents[2].glob("[0-9]*/[0-9]*/[0-9]*")
        folders += sorted(day for day in days if day > folder)
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in (path for each in folders for path in sorted(each.glob("*.jsonl"))):
        if (head := header(path)).parent and head.id:
            found[head.parent][head.id] = path
    return found
