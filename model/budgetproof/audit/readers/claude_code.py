"""A Claude Code session: its main transcript, its subagents' files, and the links between them."""

from bisect import bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Iterable
from heapq import merge
from itertools import islice
from operator import attrgetter
from pathlib import Path

from budgetproof.audit import record
from budgetproof.audit.readers.source import Source, name
from budgetproof.audit.readers.transcript import Answer, Delegation, Thread, Transcript
from budgetproof.audit.record import Call, Log, LoggedEvent, Overflow, Return, Spawn
from budgetproof.records import records, table

ROOT = "main"
_MOST_ABSENT = 1_000
"""Of a workflow's agents that have no file, how many are listed."""
_TIME = attrgetter("time")


def recognises(value: object) -> bool:
    line = table(value)
    message = table(line.get("message"))
    return line.get("type") in ("user", "assistant") and bool({"content", "usage"} & set(message))


def read(source: Source, lines: Iterable[object]) -> Log:
    transcript, is_main = Transcript(source), not source.path.name.startswith("agent-")
    transcript.add(lines, ROOT, shared=is_main)
    root, totals = transcript.thread(ROOT), transcript.totals
    root.kind, root.complete, later = ROOT, not source.faults, list(totals.later)
    if is_main:
        _read_parents_first(source, transcript, _subagents(source, transcript))
    transcript.add_echoes()
    _adopt_summaries(transcript)
    _link(transcript)
    _add_endings(source, transcript)
    beyond = _add_reported(source, transcript)
    agents = _tree(transcript)
    for agent in agents:
        agent.window = totals.window(agent.calls)
        if agent.result is None and agent.calls and (last := agent.calls[-1]).unseen:
            last.unseen = record.LONGEST_REPLY  # Nothing shows that the log has all of this reply.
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


def _subagents(source: Source, transcript: Transcript) -> dict[str, Path]:
    """Their files. Those beside the main one may be another session's, even under the same id."""
    folder = source.path.with_suffix("")
    named = {f"agent-{delegation.child}" for delegation in transcript.delegations.values()}
    paths = []
    for path, session in source.once(_sessions, source.path.parent).items():
        if session in transcript.sessions if session else path.stem in named:
            paths.append(path)
        elif session:
            source.files.add(path)
        else:
            source.lacks("names no session, so it may be a subagent of this one", path)
    paths += sorted((folder / "subagents").rglob("agent-*.jsonl"))
    # These hold what tools returned, and what a workflow's notification repeats.
    source.files.update(folder.glob("tool-results/**/*"), folder.glob("workflows/*.json"))
    return {name(path.stem.removeprefix("agent-")): path for path in paths}


def _sessions(folder: Path) -> dict[Path, str]:
    """The session of each subagent's file in a folder, or "" if it names none."""
    found = {}
    for path in sorted(folder.glob("agent-*.jsonl")):
        ids = (name(table(line).get("sessionId")) for line in islice(records(path, []), 10))
        found[path] = next(filter(None, ids), "")
    return found


def _read_parents_first(source: Source, transcript: Transcript, files: dict[str, Path]) -> None:
    """A forked child's file repeats its parent's calls."""
    for id, path in files.items():
        thread, beside = transcript.thread(id), path.with_suffix(".meta.json")
        meta = table(next(source.records(beside), None)) if beside.is_file() else {}
        usual = "workflow" if "workflows" in path.parts[-3:] else thread.kind
        thread.kind, thread.file = name(meta.get("agentType")) or usual, path
        thread.inherits |= meta.get("isFork") is True
        transcript.children[name(meta.get("toolUseId")) or id] = id

    def children(id: str) -> list[str]:
        started = (step for step in transcript.threads[id].steps if isinstance(step, Delegation))
        return [transcript.children.get(x.id) or x.child or x.mentioned for x in started]

    pending = [*reversed(files), *children(ROOT)]
    while pending:
        if file := files.pop(id := pending.pop(), None):
            known, thread = len(source.faults), transcript.threads[id]
            transcript.add(source.records(file), id)
            if not thread.complete:
                source.lacks("holds no record", file)
            thread.complete = len(source.faults) == known
            pending += children(id)


def _adopt_summaries(transcript: Transcript) -> None:
    """An `acompact` file is no agent. It holds the call of the compaction nearest in time."""
    threads = transcript.threads
    summaries = [threads.pop(id) for id in list(threads) if id.startswith("acompact-")]
    owners = {each: thread for thread in threads.values() for each in thread.summaries}
    for step in (x for each in summaries for x in each.steps if isinstance(x, Call | Overflow)):
        if isinstance(step, Call):
            step.purpose = "summary"
        nearest = min(owners, key=lambda each: abs(each.time - step.time), default=None)
        steps = (owners[nearest] if nearest else threads[ROOT]).steps
        boundary = steps.index(nearest) if nearest else len(steps)
        steps.insert(bisect_right(steps, step.time, hi=boundary, key=_TIME), step)


def _link(transcript: Transcript) -> None:
    """Give each delegation its child: by id if the log has one, else by the prompt."""
    threads, delegations = transcript.threads, transcript.delegations.values()
    for each in delegations:
        mentioned = each.mentioned if each.mentioned in threads else ""
        each.child = transcript.children.get(each.id) or each.child or mentioned
    linked = {ROOT, *(each.child for each in delegations)}
    by_prompt: dict[int | None, deque[str]] = defaultdict(deque)
    for id in (id for id in threads if id not in linked):
        by_prompt[threads[id].prompt].append(id)
    for each in (each for each in delegations if not (each.agents or each.child)):
        if by_prompt[each.prompt]:
            each.child = by_prompt[each.prompt].popleft()
        elif each.overflowed or not each.failed:
            each.child = each.id


def _add_endings(source: Source, transcript: Transcript) -> None:
    """Add what only a child's result says: its last call, and that it overflowed."""
    for each in (each for each in transcript.delegations.values() if each.child):
        thread, nameless = transcript.thread(each.child), each.child == each.id
        calls = thread.billed
        if not (thread.complete or thread.file) and nameless:
            source.lacks(f"no transcript of the subagent started by {each.id}")
        elif not (thread.complete or thread.file or each.child == ROOT):
            source.lacks(f"the subagent file agent-{each.child}.jsonl is missing")
        for last in each.last_calls:
            # A count far below the length of the text that it wrote is a placeholder.
            if 10 * last.usage.output >= (each.characters or 0):
                last.unseen = 0
            if same := [call for call in calls if call.context == last.context]:
                last.unseen = last.unseen and 1  # The child's own lines bound it.
                same[-1].absorb(last)
            elif last.context:
                last.model = last.model or (calls[-1].model if calls and last.own_window else "")
                insort(thread.steps, last, key=_TIME)
        ended = each.answered is not None and not (each.failed or each.overflowed)
        if each.overflowed and not thread.overflowed:
            insort(thread.steps, Overflow(each.answered or 0), key=_TIME)
        elif ended and nameless and thread.used_tool and not each.last_calls:
            thread.complete = False
            source.lacks(f"the last call of the subagent started by {each.id} is missing")


def _add_reported(source: Source, transcript: Transcript) -> int:
    """Hold the tokens that a result reports against its agents' calls.

    A workflow's agents that have no file share the rest. Returns what nobody took.
    """
    threads, beyond = transcript.threads, 0
    # A workflow that is resumed reports again on the same agents.
    by_size = sorted(transcript.delegations.values(), key=lambda each: (each.tokens, each.agents))
    for run, each in {each.child or each.run or each.id: each for each in by_size}.items():
        found, lacking = [threads[each.child]] if each.child else [], []
        if each.agents and not each.failed:
            found = [x for x in threads.values() if x.file and x.file.parent.name == each.run]
            journals = {x.file.with_name("journal.jsonl") for x in found if x.file}
            lines = (line for file in journals if file.is_file() for line in source.records(file))
            started = max(each.agents, len({name(table(x).get("agentId")) for x in lines} - {""}))
            if lacking := [f"{run}/{n + 1}" for n in range(len(found), started)[:_MOST_ABSENT]]:
                source.lacks(f"has the files of {len(found):,} of the {started:,} agents of {run}")
        rest = max(0, each.tokens - sum(call.tokens for x in found for call in x.billed))
        beyond += 0 if lacking else rest
        for place, thread in enumerate(map(transcript.thread, lacking)):
            thread.kind, thread.time, thread.doubtful = "workflow", each.time, True
            if share := (rest + place) // len(lacking):
                thread.steps.append(record.lump(each.answered or each.time, share))
    return beyond


def _tree(transcript: Transcript) -> tuple[record.LoggedAgent, ...]:
    """An agent's parent is the first to delegate to it, or the root if none does."""
    threads, root = transcript.threads, transcript.threads[ROOT]
    answers: dict[str, dict[Delegation, None]] = defaultdict(dict)
    ordered: list[Thread] = []

    def grow(top: Thread) -> None:
        """Keep one spawn and the last answer of each child."""
        for agent in (pending := [top]):
            ordered.append(agent)
            steps, agent.steps, agent.kind = agent.steps, [], agent.kind or "subagent"
            last = {step.delegation.child: step for step in steps if isinstance(step, Answer)}
            for step in steps:
                if isinstance(step, Delegation):
                    if step.child in ("", ROOT) or (child := threads[step.child]).parent:
                        continue
                    child.parent, child.kind = agent.id, child.kind or step.kind
                    pending.append(child)
                elif isinstance(step, Answer):
                    step.child = step.delegation.child
                    if not step.child or threads[step.child].parent != agent.id:
                        continue
                    answers[step.child][step.delegation] = None
                    if last[step.child] is not step:
                        continue
                agent.steps.append(step)

    grow(root)
    called = {delegation.child for delegation in transcript.delegations.values()}
    extra: list[LoggedEvent] = []
    for stray in sorted(threads.values(), key=lambda thread: thread.id in called):
        if not stray.parent and stray is not root:
            times, stray.parent = [step.time for step in stray.steps] or [stray.time], ROOT
            extra += [Spawn(min(times), stray.id), Return(max(times), stray.id)]
            grow(stray)
    root.steps = list(merge(root.steps, sorted(extra, key=_TIME), key=_TIME))
    # A resumed agent answers more than once, and every answer stays with its parent.
    for id, delegations in answers.items():
        child, final = threads[id], list(delegations)[-1]
        if lengths := [each.characters for each in delegations if each.characters is not None]:
            lasts = [] if final.overflowed else [*final.last_calls[-1:], *child.calls[-1:]]
            child.result = record.estimate_tokens(sum(lengths), lasts)
    return record.depth_first(root, ordered)
