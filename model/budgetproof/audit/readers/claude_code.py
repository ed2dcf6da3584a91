"""A Claude Code session: its main transcript, its subagents' files, and the links between them."""

from bisect import bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Iterable
from heapq import merge
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from budgetproof.audit.readers.records import name, records, table
from budgetproof.audit.readers.source import Source
from budgetproof.audit.readers.transcript import Answer, Delegation, Thread, Transcript
from budgetproof.audit.record import (
    LONGEST_REPLY,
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
    lump,
)

ROOT = "main"
_MOST_ABSENT = 1_000
"""Of a workflow's agents that have no file, how many are listed."""
_TIME = attrgetter("time")


class _File(NamedTuple):
    """A subagent's transcript, with what its `.meta.json` says."""

    path: Path
    kind: str
    tool_use: str


def recognises(record: object) -> bool:
    line = table(record)
    message = table(line.get("message"))
    return line.get("type") in ("user", "assistant") and bool({"content", "usage"} & set(message))


def read(source: Source, lines: Iterable[object]) -> Log:
    transcript = Transcript(source)
    transcript.add(lines, ROOT, shared=not source.path.name.startswith("agent-"))
    totals, inline = transcript.totals, set(transcript.threads)
    later, damaged = list(totals.later), {ROOT} if source.faults else set()
    files = _subagent_files(source, transcript)
    damaged |= _read_parents_first(source, transcript, files)
    transcript.add_echoes()
    _adopt_summaries(transcript)
    _link(transcript, files)
    unfinished = _add_endings(transcript)
    absent, beyond = _add_reported(source, transcript, files)
    agents = _tree(transcript, files)
    for agent in agents:
        missing = agent.id not in files and agent.id not in inline
        agent.complete = not missing and agent.id not in damaged and agent.id not in unfinished
        agent.doubtful = agent.id in absent
        agent.window = totals.window(agent.calls)
        if agent.result is None and agent.calls and (last := agent.calls[-1]).unseen:
            last.unseen = LONGEST_REPLY  # Nothing shows that the log has all of this reply.
        if missing and agent.id in transcript.delegations:
            source.lacks(f"no transcript of the subagent started by {agent.id}")
        elif missing and agent.id not in absent:
            source.lacks(f"the subagent file agent-{agent.id}.jsonl is missing")
        elif agent.id in unfinished:
            source.lacks(f"the last call of the subagent started by {agent.id} is missing")
    if not (totals.tokens or totals.cost):
        return source.log("claude-code", agents, beyond=beyond)
    billed = {call for agent in agents for call in agent.billed}
    since = later[0].time if later else 0
    uncovered = billed.intersection(later) | {call for call in billed if call.time > since > 0}
    rest = totals.tokens - sum(call.tokens for call in billed - uncovered) if totals.tokens else 0
    return source.log(
        "claude-code",
        agents,
        beyond=max(rest, beyond) if beyond else rest,
        cost=totals.cost + sum(call.cost or 0 for call in uncovered) if totals.cost else 0,
        closed=bool(totals.tokens and totals.cost and totals.priced and not later),
    )


def _subagent_files(source: Source, transcript: Transcript) -> dict[str, _File]:
    """Files beside the main one may be another session's, even under the same agent id."""
    main, folder = source.path, source.path.with_suffix("")
    if main.name.startswith("agent-"):
        return {}
    named = {f"agent-{delegation.child}" for delegation in transcript.delegations.values()}
    paths = []
    for path, session in source.once(_sessions, main.parent).items():
        if session in transcript.sessions if session else path.stem in named:
            paths.append(path)
        elif session:
            source.files.add(path)
        else:
            source.lacks("names no session, so it may be a subagent of this one", path)
    paths += sorted((folder / "subagents").rglob("agent-*.jsonl"))
    # These hold what tools returned, and what a workflow's notification repeats.
    source.files.update(folder.glob("tool-results/**/*"), folder.glob("workflows/*.json"))
    files = {}
    for path in paths:
        beside = path.with_suffix(".meta.json")
        meta = table(next(source.records(beside), None)) if beside.is_file() else {}
        kind = name(meta.get("agentType")) or ("workflow" if "workflows" in path.parts[-3:] else "")
        files[name(path.stem.removeprefix("agent-"))] = _File(
            path, kind, name(meta.get("toolUseId"))
        )
    return files


def _sessions(folder: Path) -> dict[Path, str]:
    """The session of each subagent's file in a folder, or "" if it names none."""
    found = {}
    for path in sorted(folder.glob("agent-*.jsonl")):
        ids = (name(table(record).get("sessionId")) for record in islice(records(path, []), 10))
        found[path] = next(filter(None, ids), "")
    return found


def _read_parents_first(
    source: Source, transcript: Transcript, files: dict[str, _File]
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
            known = len(source.faults)
            transcript.add(source.records(file.path), agent)
            if agent not in transcript.threads:
                source.lacks("holds no record", file.path)
                transcript.threads[agent] = Thread()
            if len(source.faults) > known:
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
            if 10 * last.usage.output >= (delegation.characters or 0):
                last.unseen = 0
            if same := [call for call in calls if call.context == last.context]:
                last.unseen = last.unseen and 1  # The child's own lines bound it.
                same[-1].absorb(last)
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


def _add_reported(
    source: Source, transcript: Transcript, files: dict[str, _File]
) -> tuple[set[str], int]:
    """Hold the tokens that a result reports against its agents' calls.

    A workflow's agents that have no file share the rest. Returns them, and what nobody took.
    """
    threads, absent, beyond = transcript.threads, set[str](), 0
    # A workflow that is resumed reports again on the same agents.
    by_size = sorted(transcript.delegations.values(), key=lambda each: (each.tokens, each.agents))
    for run, each in {each.child or each.run or each.id: each for each in by_size}.items():
        found, lacking = [each.child], []
        if each.agents and not each.failed:
            found = [id for id, file in files.items() if file.path.parent.name == each.run]
            journal = files[found[0]].path.with_name("journal.jsonl") if found else None
            lines = source.records(journal) if journal and journal.is_file() else ()
            started = max(each.agents, len({name(table(x).get("agentId")) for x in lines} - {""}))
            if lacking := [f"{run}/{n + 1}" for n in range(len(found), started)[:_MOST_ABSENT]]:
                source.lacks(f"has the files of {len(found):,} of the {started:,} agents of {run}")
        entries = (entry for id in found for entry in threads.get(id, Thread()).entries)
        rest = max(0, each.tokens - sum(x.tokens for x in entries if isinstance(x, Call)))
        beyond += 0 if lacking else rest
        absent.update(lacking)
        for place, id in enumerate(lacking):
            share = lump(each.answered or each.time, (rest + place) // len(lacking))
            threads[id] = Thread([share] if share.tokens else [], time=each.time, kind="workflow")
    return absent, beyond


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
    for delegation in (each for each in delegations.values() if not each.agents):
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
            grow(adopt(root, stray, threads[stray].kind))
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
    return estimate_result(sum(lengths), [] if delegations[-1].overflowed else lasts)
