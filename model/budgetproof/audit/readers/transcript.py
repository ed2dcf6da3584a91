"""What the lines of Claude Code transcripts say, before the agents are linked into a tree."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from budgetproof.audit.readers.claude_usage import Totals, billed_calls
from budgetproof.audit.readers.errors import is_overflow, tells_of_overflow
from budgetproof.audit.readers.source import Source, name, usage_in
from budgetproof.audit.record import LONGEST_REPLY, Call, Compaction, LoggedAgent, Return, Spawn
from budgetproof.records import Record, characters, count, first, seconds, table, tables

_NOTIFICATION = "<task-notification>"
_NOTIFIED = re.compile(r"<(task-id|tool-use-id)>([^<]{1,100})</")
_OUTCOME = re.compile(r"<(result|error|summary)>([^<]{1,2000})")
_COUNTED = re.compile(r"<?(\w+)(?:>|: )(\d{1,12})")
_KNOWN = {
    "assistant": ("message.usage", "message.diagnostics", "message.context_management"),
    "user": ("toolUseResult", "tool_use_result", "mcpMeta"),
    "system": (
        "compactMetadata",
        "compact_metadata",
        "microcompactMetadata",
        "estimated_tokens",
        "estimated_tokens_delta",
    ),
    "progress": ("data.message", "data.normalizedMessages"),
    "attachment": ("attachment.usage",),
    "stream_event": ("event",),
    "file-history-snapshot": ("snapshot",),
    "result": ("usage", "modelUsage", "total_cost_usd"),
    "cost-state": ("modelUsage", "totalCostUSD"),
}
_TRAILER = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)


@dataclass(eq=False)
class Delegation(Spawn):
    """One use of the tool that starts a subagent. Its `child` is "" until that is known."""

    id: str
    caller: str
    kind: str = ""
    prompt: int | None = None
    """A hash, to find a child that nothing else links."""
    background: bool = False
    mentioned: str = ""
    """An id in the text of the result, to be believed only if there is such an agent."""
    failed: bool = False
    characters: int | None = None
    last_calls: list[Call] = field(default_factory=list)
    """The child's last request, as its result reports it."""
    overflowed: bool = False
    answered: float | None = None
    tokens: int = 0
    """What its result or its notification says that it used, which may be only its last call."""
    agents: int = 0
    """For a workflow, the least number that it started."""
    run: str = ""
    """For a workflow, the folder of their files."""


@dataclass(eq=False)
class Answer(Return):
    """A delegation's result reaches the caller. It may be written several times."""

    delegation: Delegation


@dataclass(kw_only=True)
class Thread(LoggedAgent):
    """One agent's conversation. It is not `complete` until its own lines are read."""

    prompt: int | None = None
    time: float = 0.0
    file: Path | None = None
    used_tool: bool = False
    """Whether its last call in the log used a tool, so that another must have followed."""


class Transcript:
    """The threads of one session. A call belongs to the first thread in which it is read."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.threads: dict[str, Thread] = {}
        self.delegations: dict[str, Delegation] = {}
        self.children: dict[str, str] = {}
        """The agent that a delegation started, by that agent's `.meta.json`."""
        self.sessions: set[str] = set()
        self.totals = Totals()
        self._calls: dict[tuple[str, int], Call] = {}
        self._itemised: set[str] = set()
        self._launches: dict[str, Delegation] = {}
        self._sidechains: dict[str, str] = {}
        self._echoes: list[tuple[str, str, list[Call]]] = []

    def thread(self, id: str) -> Thread:
        if id not in self.threads:
            self.threads[id] = Thread(id=id, kind="", complete=False)
        return self.threads[id]

    def add(self, records: Iterable[object], agent: str, *, shared: bool = False) -> None:
        """Read one agent's file, which may be `shared` with its subagents."""
        for record in map(table, records):
            kind = name(record.get("type"))
            owner = (shared and self._subagent(record)) or agent
            thread = self.thread(owner)
            thread.time, thread.complete = seconds(record.get("timestamp")) or thread.time, True
            if shared:
                self.sessions.add(name(record.get("sessionId")))
            if kind == "system" and name(record.get("subtype")).startswith("task_"):
                ids = (name(record.get(key)) for key in ("tool_use_id", "task_id"))
                self._notified(next(ids), next(ids), table(record.get("usage")), owner)
                continue
            self.source.unread(usage_in(record, _KNOWN))
            if kind == "assistant":
                self._assistant(table(record.get("message")), record, owner)
            elif kind == "user":
                self._user(record, owner)
            elif kind == "attachment":
                self._notifications(table(record.get("attachment")).get("prompt"), owner)
            elif kind == "queue-operation" and record.get("operation") == "enqueue":
                self._notifications(record.get("content"), owner)
            elif kind == "system" and record.get("subtype") == "compact_boundary":
                thread.steps.append(_compaction(record, thread.time))
            elif kind in ("result", "cost-state"):
                self.totals.add(record, self.source)
                if record.get("is_error") and tells_of_overflow(record.get("result")):
                    thread.overflow(thread.time)
            elif kind == "fork-context-ref":
                thread.inherits = True
            elif kind == "progress":
                self._progress(record, thread.time)

    def add_echoes(self) -> None:
        """Add what parents repeated of their children's calls, once the children are read."""
        grown = set()
        for agent, key, calls in self._echoes:
            if self._count(key, calls, self.thread(agent)):
                grown.add(agent)
        for agent in grown:
            self.threads[agent].steps.sort(key=lambda entry: entry.time)

    def _subagent(self, record: Record) -> str:
        """The subagent that wrote a line of the main file, or "" for the main agent."""
        if delegation := self.delegations.get(name(record.get("parent_tool_use_id"))):
            delegation.child = delegation.id
            return delegation.id
        if not record.get("isSidechain"):
            return ""
        if agent := name(record.get("agentId")):
            return agent
        line = name(record.get("uuid"))
        earlier = self._sidechains.get(name(record.get("parentUuid")))
        return self._sidechains.setdefault(line, earlier or line)

    def _count(self, key: str, calls: list[Call], thread: Thread) -> bool:
        """Count the calls of a request once, each with its largest output. Whether any is new.

        A line that lists several calls overrules those that give only their sum.
        """
        if len(calls) == 1 and key in self._itemised:
            return False
        if len(calls) > 1 and key and key not in self._itemised:
            self._itemised.add(key)
            if summed := self._calls.pop((key, 0), None):
                thread.steps = [entry for entry in thread.steps if entry is not summed]
        before = len(thread.steps)
        for index, call in enumerate(calls):
            if key and (known := self._calls.setdefault((key, index), call)) is not call:
                known.absorb(call)
            elif call.purpose == "summary":
                thread.steps += [call, Compaction(call.time, call.context)]
            else:
                thread.steps.append(call)
        return len(thread.steps) > before

    def _assistant(self, message: Record, record: Record, owner: str) -> None:
        thread = self.threads[owner]
        if not message or _made_up(message, record):
            if tells_of_overflow(_text(message.get("content"))):
                thread.overflow(thread.time)
            return
        key = name(message.get("id") or record.get("requestId") or record.get("uuid"))
        # A stream leaves out a subagent's text.
        calls = self._billed(message, thread.time, whole=not record.get("parent_tool_use_id"))
        if self._count(key, calls, thread):
            self.totals.later += calls
            thread.used_tool = False
        elif not thread.steps:  # It opens with another agent's call.
            thread.inherits = True
        if message.get("stop_reason") == "model_context_window_exceeded":
            thread.overflow(thread.time)
        for block in tables(message.get("content")):
            thread.used_tool |= block.get("type") == "tool_use"
            tool, given = block.get("name"), table(block.get("input"))
            starts = tool in ("Task", "Agent", "Workflow") or "subagent_type" in given
            if starts and (tool_use := name(block.get("id"))):
                delegation = self._delegation(tool_use, owner, given)
                if tool == "Workflow":
                    delegation.agents = delegation.agents or 1

    def _billed(self, message: Record, time: float, *, whole: bool) -> list[Call]:
        """A token is at least a byte, so a `whole` reply's length bounds a placeholder for it."""
        unseen = 0
        if message.get("stop_reason") is None:
            unseen = len(json.dumps(message.get("content"))) if whole else LONGEST_REPLY
        return billed_calls(message, time, unseen, self.source)

    def _delegation(self, tool_use: str, owner: str, given: Record) -> Delegation:
        if tool_use not in self.delegations:
            thread = self.threads[owner]
            new = Delegation(thread.time, "", tool_use, owner, name(given.get("subagent_type")))
            new.prompt = hash(_text(given.get("prompt")))
            new.background = given.get("run_in_background") is True
            self.delegations[tool_use] = new
            thread.steps.append(new)
        return self.delegations[tool_use]

    def _user(self, record: Record, owner: str) -> None:
        thread, content = self.threads[owner], table(record.get("message")).get("content")
        if thread.prompt is None:
            thread.prompt = hash(_text(content))
        self._notifications(content, owner)
        if record.get("isCompactSummary") or record.get("isSynthetic"):
            for entry in thread.steps[-1:]:
                if isinstance(entry, Compaction) and entry.characters is None:
                    entry.characters = len(_text(content))
        results = [block for block in tables(content) if block.get("type") == "tool_result"]
        given = record.get("toolUseResult") or record.get("tool_use_result")
        details = table(given) if len(results) == 1 else {}
        self._fetched(table(details.get("task")), thread)
        child = name(details.get("agentId"))
        counts = (*table(details.get("usage")), *details.keys() & {"totalTokens"})
        started = child or any("token" in key.lower() for key in counts)
        for block in results:
            tool_use = name(block.get("tool_use_id"))
            if tool_use not in self.delegations and not (tool_use and started):
                continue
            delegation = self._delegation(tool_use, owner, {})
            if delegation.caller != owner:
                continue
            text = _text(block.get("content"))
            if delegation.id not in self.threads:
                delegation.child = child or delegation.child
            delegation.mentioned = ["", *_TRAILER.findall(text)][-1]
            delegation.kind = name(details.get("agentType")) or delegation.kind
            delegation.failed = block.get("is_error") is True
            delegation.run = name(details.get("runId"))
            delegation.tokens = max(delegation.tokens, count(details.get("totalTokens")) or 0)
            task = child or name(details.get("taskId")) or delegation.child or delegation.mentioned
            self._launches[task] = delegation
            status = details.get("status", "async_launched" if delegation.background else None)
            if delegation.failed or status != "async_launched":
                last = self._billed({"usage": details.get("usage")}, thread.time, whole=False)
                delegation.last_calls = [call for call in last if call.tokens]
                size = (
                    None
                    if delegation.failed
                    else len(text) or characters(block.get("content")) or 0
                )
                overflowed = (tells_of_overflow if delegation.failed else is_overflow)(text)
                _answer(delegation, thread, size, overflowed)

    def _fetched(self, task: Record, thread: Thread) -> None:
        """A background result that the caller asked for with `TaskOutput`."""
        delegation = self._launches.get(name(task.get("task_id")) or "?")
        if delegation and task.get("status") not in ("running", "pending"):
            result = task.get("result") or task.get("output")
            overflowed = is_overflow(result) or tells_of_overflow(task.get("error"))
            _answer(delegation, thread, characters(result), overflowed)

    def _notifications(self, content: object, owner: str) -> None:
        for text in _text(content).split(_NOTIFICATION)[1:]:
            ids = dict(reversed(_NOTIFIED.findall(text)))
            usage = ["", *text.split("<usage>")[1:]][-1].partition("</usage>")[0]
            tool_use, task = (name(ids.get(key)) for key in ("tool-use-id", "task-id"))
            if delegation := self._notified(tool_use, task, dict(_COUNTED.findall(usage)), owner):
                says = tells_of_overflow if "<status>failed<" in text else is_overflow
                overflowed = any(says(outcome) for _, outcome in _OUTCOME.findall(text))
                _answer(delegation, self.threads[owner], len(_NOTIFICATION) + len(text), overflowed)

    def _notified(self, tool_use: str, task: str, usage: Record, owner: str) -> Delegation | None:
        """A task that used tokens was a subagent, whichever tool started it."""
        delegation = self.delegations.get(tool_use) or self._launches.get(task or "?")
        tokens = count(first(usage, "subagent_tokens", "total_tokens")) or 0
        self.source.unread(usage_in(usage, {"": ("subagent_tokens", "total_tokens")}))
        if tokens and not delegation:
            delegation = self._launches[task] = self._delegation(tool_use or task, owner, {})
            delegation.mentioned = task
        if delegation:
            delegation.tokens = max(delegation.tokens, tokens)
            delegation.agents = max(delegation.agents, count(usage.get("agent_count")) or 0)
        return delegation

    def _progress(self, record: Record, time: float) -> None:
        data = table(record.get("data"))
        line = table(data.get("message"))
        message = table(line.get("message"))
        delegation = self.delegations.get(name(record.get("parentToolUseID")))
        if delegation:
            delegation.child = delegation.child or name(data.get("agentId"))
        agent = name(data.get("agentId")) or (delegation.id if delegation else "")
        key = name(message.get("id"))
        if agent and key and line.get("type") == "assistant" and not _made_up(message, line):
            calls = self._billed(message, seconds(line.get("timestamp")) or time, whole=True)
            self._echoes.append((agent, key, calls))


def _answer(delegation: Delegation, caller: Thread, size: int | None, overflowed: bool) -> None:
    delegation.characters = max(delegation.characters, size, key=lambda n: -1 if n is None else n)
    delegation.overflowed |= overflowed
    delegation.answered = caller.time if delegation.answered is None else delegation.answered
    caller.steps.append(Answer(caller.time, "", delegation))


def _made_up(message: Record, line: Record) -> bool:
    """Whether Claude Code wrote it itself, as it does for an error."""
    return message.get("model") == "<synthetic>" or bool(line.get("isApiErrorMessage"))


def _compaction(record: Record, time: float) -> Compaction:
    details = table(record.get("compactMetadata") or record.get("compact_metadata"))
    before = count(details.get("preTokens", details.get("pre_tokens")))
    return Compaction(time, before, manual=details.get("trigger") == "manual")


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(x for block in tables(content) if isinstance(x := block.get("text"), str))
