"""A Claude Code session: its main transcript, its subagents' files, and the links between them."""

from bisect import bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import merge
from itertools import islice
from operator import attrgetter
from pathlib import Path

from budgetproof.audit.readers.records import name, records, table
from budgetproof.audit.readers.transcript import Answer, Delegation, Thread, Transcript
from budgetproof.audit.record import (
    Call,
    Compaction,
    Log,
    LoggedAgent,
    Overflow,
    Return,
    Spawn,
    Step,
    depth_first,
    estimate_result,
    total_tokens,
)

ROOT = "main"
_TIME = attrgetter("time")


@dataclass(frozen=True, slots=True)
class _File:
    """A subagent's transcript, with what its `.meta.json` says."""

    path: Path
    kind: str
    tool_use: str


def recognises(record: object) -> bool:
    line = table(record)
    message = table(line.get("message"))
    return line.get("type") in ("user", "assistant") and bool({"content", "usage"} & set(message))


def read(path: Path, lines: Iterable[object], warnings: list[str]) -> Log:
    transcript = Transcript()
    transcript.add(lines, ROOT, shared=not path.name.startswith("agent-"))
    inline = set(transcript.threads)
    files = _subagent_files(path, transcript)
    damaged = {ROOT} if warnings else set()
    damaged |= _read_parents_first(transcript, files, warnings)
    transcript.add_echoes()
    _adopt_summaries(transcript)
    _link(transcript, files)
    unfinished = _add_endings(transcript)
    agents = _tree(transcript, files)
    for agent in agents:
        missing = agent.id not in files and agent.id not in inline
        agent.complete = not missing and agent.id not in damaged and agent.id not in unfinished
        agent.window = transcript.totals.window(agent.calls)
        if missing and agent.id in transcript.delegations:
            warnings.append(f"{path}: no transcript of the subagent started by {agent.id}")
        elif missing:
            warnings.append(f"{path}: the subagent file agent-{agent.id}.jsonl is missing")
        elif agent.id in unfinished:
            warnings.append(
                f"{path}: the last call of the subagent started by {agent.id} is missing"
            )
    stated = transcript.totals.tokens
    return Log(
        source=str(path),
        format="claude-code",
        agents=agents,
        faults=tuple(warnings),
        unaccounted=stated - total_tokens(agents) if stated else 0,
        stated_cost=transcript.totals.cost,
    )


def _subagent_files(main: Path, transcript: Transcript) -> dict[str, _File]:
    """Files beside the main one may be another session's, even under the same agent id."""
    if main.name.startswith("agent-"):
        return {}
    named = {f"agent-{delegation.child}" for delegation in transcript.delegations.values()}
    beside = [
        path
        for path in sorted(main.parent.glob("agent-*.jsonl"))
        if (session in transcript.sessions if (session := _session(path)) else path.stem in named)
    ]
    below = sorted((main.parent / main.stem / "subagents").rglob("agent-*.jsonl"))
    return {name(path.stem.removeprefix("agent-")): _with_meta(path) for path in beside + below}


def _session(path: Path) -> str:
    sessions = (name(table(record).get("sessionId")) for record in islice(records(path, []), 10))
    return next(filter(None, sessions), "")


def _with_meta(path: Path) -> _File:
    beside = path.with_suffix(".meta.json")
    meta = table(next(records(beside, []), None)) if beside.is_file() else {}
    return _File(path, name(meta.get("agentType")), name(meta.get("toolUseId")))


def _read_parents_first(
    transcript: Transcript, files: dict[str, _File], warnings: list[str]
) -> set[str]:
    """A forked child's file repeats its parent's calls. Returns the agents with damaged files."""
    by_tool_use = {file.tool_use: agent for agent, file in files.items()}
    unread, damaged = dict(files), set()

    def children(agent: str) -> list[str]:
        return [
            by_tool_use.get(entry.id) or entry.child or entry.mentioned
            for entry in transcript.threads.get(agent, Thread()).entries
            if isinstance(entry, Delegation)
        ]

    pending = [*reversed(files), *children(ROOT)]
    while pending:
        agent = pending.pop()
        if file := unread.pop(agent, None):
            known = len(warnings)
            transcript.add(records(file.path, warnings), agent)
            if agent not in transcript.threads:
                warnings.append(f"{file.path}: holds no record")
                transcript.threads[agent] = Thread()
            if len(warnings) > known:
                damaged.add(agent)
            pending += children(agent)
    return damaged


def _adopt_summaries(transcript: Transcript) -> None:
    """An `acompact` file is no agent. It holds the call of the compaction nearest in time."""
    threads = transcript.threads
    summaries = [threads.pop(agent) for agent in list(threads) if agent.startswith("acompact-")]
    compactions = [
        (entry, agent)
        for agent, thread in threads.items()
        for entry in thread.entries
        if isinstance(entry, Compaction)
    ]
    for entry in (entry for summary in summaries for entry in summary.entries):
        if isinstance(entry, Call):
            entry.purpose = "summary"
        elif not isinstance(entry, Overflow):
            continue
        nearest, owner = min(
            compactions, key=lambda each: abs(each[0].time - entry.time), default=(None, ROOT)
        )
        entries = threads.setdefault(owner, Thread()).entries
        boundary = next((n for n, each in enumerate(entries) if each is nearest), len(entries))
        entries.insert(bisect_right(entries, entry.time, hi=boundary, key=_TIME), entry)


def _add_endings(transcript: Transcript) -> set[str]:
    """Add what only a child's result says: its last call, and that it overflowed.

    Returns the children in a stream whose last call is nowhere.
    """
    unfinished = set()
    for delegation in transcript.delegations.values():
        if not delegation.child or delegation.answered is None:
            continue
        thread = transcript.threads.setdefault(delegation.child, Thread())
        calls = [entry for entry in thread.entries if isinstance(entry, Call)]
        for last in delegation.last_calls:
            # A count far below the length of the text that it wrote is a placeholder.
            last.final = 10 * (last.output or 0) >= (delegation.characters or 0)
            if same := [call for call in calls if call.context == last.context]:
                same[-1].output = max(same[-1].output or 0, last.output or 0)
                same[-1].final |= last.final
            elif last.context:
                last.model = last.model or (calls[-1].model if calls and last.own_window else "")
                insort(thread.entries, last, key=_TIME)
        streamed = delegation.child == delegation.id
        if delegation.overflowed:
            if not any(isinstance(entry, Overflow) for entry in thread.entries):
                insort(thread.entries, Overflow(delegation.answered), key=_TIME)
        elif streamed and thread.used_tool and not (delegation.last_calls or delegation.failed):
            unfinished.add(delegation.child)
    return unfinished


def _link(transcript: Transcript, files: dict[str, _File]) -> None:
    """Give each delegation its child: by id if the log has one, else by the prompt."""
    threads, delegations = transcript.threads, transcript.delegations
    for agent, file in files.items():
        if file.tool_use in delegations:
            delegations[file.tool_use].child = agent
    for delegation in delegations.values():
        if not delegation.child and delegation.mentioned in threads:
            delegation.child = delegation.mentioned
    linked = {ROOT, *(delegation.child for delegation in delegations.values())}
    by_prompt: dict[int | None, deque[str]] = defaultdict(deque)
    for agent, thread in threads.items():
        if agent not in linked:
            by_prompt[thread.prompt].append(agent)
    for delegation in delegations.values():
        if not delegation.child and by_prompt[delegation.prompt]:
            delegation.child = by_prompt[delegation.prompt].popleft()
        elif not delegation.child and (delegation.overflowed or not delegation.failed):
            delegation.child = delegation.id


def _tree(transcript: Transcript, files: dict[str, _File]) -> tuple[LoggedAgent, ...]:
    """An agent's parent is the first to delegate to it, or the root if none does."""
    threads = transcript.threads
    root = LoggedAgent(id=ROOT, kind=ROOT)
    agents = {ROOT: root}
    answers: dict[str, dict[Delegation, None]] = defaultdict(dict)

    def adopt(parent: LoggedAgent, child: str, kind: str) -> LoggedAgent:
        kind = (files[child].kind if child in files else "") or kind or "subagent"
        agents[child] = LoggedAgent(id=child, kind=kind, parent=parent.id)
        return agents[child]

    def grow(top: LoggedAgent) -> None:
        pending = [top]
        for agent in pending:
            entries = threads.get(agent.id, Thread()).entries
            last = {entry.delegation.child: entry for entry in entries if isinstance(entry, Answer)}
            for entry in entries:
                if isinstance(entry, Delegation):
                    if entry.child and entry.child not in agents:
                        pending.append(adopt(agent, entry.child, entry.kind))
                        agent.steps.append(Spawn(entry.time, entry.child))
                elif not isinstance(entry, Answer):
                    agent.steps.append(entry)
                elif (child := agents.get(entry.delegation.child)) and child.parent == agent.id:
                    answers[child.id][entry.delegation] = None
                    if last[child.id] is entry:
                        agent.steps.append(Return(entry.time, child.id))

    grow(root)
    called = {delegation.child for delegation in transcript.delegations.values()}
    extra: list[Step] = []
    for stray in sorted(threads, key=called.__contains__):
        if stray not in agents:
            times = [entry.time for entry in threads[stray].entries] or [threads[stray].time]
            extra += [Spawn(min(times), stray), Return(max(times), stray)]
            grow(adopt(root, stray, ""))
    root.steps = list(merge(root.steps, sorted(extra, key=_TIME), key=_TIME))
    for child, answered in answers.items():
        agents[child].result = _result(agents[child], list(answered))
    return depth_first(root, agents.values())


def _result(agent: LoggedAgent, delegations: list[Delegation]) -> int | None:
    """A resumed agent answers more than once, and every answer stays with its parent."""
    lengths = [each.characters for each in delegations if each.characters is not None]
    if not lengths:
        return None
    lasts = [*delegations[-1].last_calls[-1:], *agent.calls[-1:]]
    wrote = (
        0 if delegations[-1].overflowed else max((call.output or 0 for call in lasts), default=0)
    )
    return estimate_result(sum(lengths), wrote)
