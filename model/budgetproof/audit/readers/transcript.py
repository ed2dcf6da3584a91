"""What the lines of Claude Code transcripts say, before the agents are linked into a tree."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from budgetproof.audit.readers.records import Record, count, name, seconds, table, tables
from budgetproof.audit.record import Call, Compaction

_CACHED = ("cache_creation_input_tokens", "cache_read_input_tokens")
_NOTIFICATION = "<task-notification>"
_NOTIFIED = re.compile(r"<(task-id|tool-use-id)>([^<]{1,100})</")
_TRAILER = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)


@dataclass(slots=True, eq=False)
class Delegation:
    """One use of the tool that starts a subagent."""

    id: str
    caller: str
    time: float
    kind: str = ""
    prompt: int | None = None
    """A hash, to find a child that nothing else links."""
    background: bool = False
    child: str = ""
    mentioned: str = ""
    """An id in the text of the result, to be believed only if there is such an agent."""
    failed: bool = False
    characters: int | None = None
    output: int | None = None


@dataclass(slots=True)
class Answer:
    """A delegation's result reaches the caller. It may be written several times."""

    time: float
    delegation: Delegation


@dataclass(slots=True)
class Thread:
    """One agent's conversation."""

    entries: list[Call | Compaction | Delegation | Answer] = field(default_factory=list)
    prompt: int | None = None
    time: float = 0.0


class Transcript:
    """The threads of one session. A call belongs to the first thread in which it is read."""

    def __init__(self) -> None:
        self.threads: dict[str, Thread] = {}
        self.delegations: dict[str, Delegation] = {}
        self.sessions: set[str] = set()
        self._calls: dict[str, Call] = {}
        self._launches: dict[str, Delegation] = {}
        self._sidechains: dict[str, str] = {}
        self._echoes: list[tuple[str, str, Call]] = []

    def add(self, records: Iterable[object], agent: str, *, shared: bool = False) -> None:
        """Read one agent's file, which may be `shared` with its subagents."""
        for record in map(table, records):
            kind = record.get("type")
            owner = (shared and self._subagent(record)) or agent
            thread = self.threads.get(owner) or self.threads.setdefault(owner, Thread())
            thread.time = seconds(record.get("timestamp")) or thread.time
            if shared:
                self.sessions.add(name(record.get("sessionId")))
            if kind == "assistant":
                self._assistant(table(record.get("message")), record, owner)
            elif kind == "user":
                self._user(record, owner)
            elif kind == "attachment":
                self._notifications(table(record.get("attachment")).get("prompt"), thread)
            elif kind == "queue-operation" and record.get("operation") == "enqueue":
                self._notifications(record.get("content"), thread)
            elif kind == "system" and record.get("subtype") == "compact_boundary":
                thread.entries.append(Compaction(thread.time))
            elif kind == "progress":
                self._progress(record, thread.time)

    def add_echoes(self) -> None:
        """Add what parents repeated of their children's calls, once the children are read."""
        grown = set()
        for agent, key, call in self._echoes:
            if self._count(key, call, self.threads.setdefault(agent, Thread())):
                grown.add(agent)
        for agent in grown:
            self.threads[agent].entries.sort(key=lambda entry: entry.time)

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

    def _count(self, key: str, call: Call, thread: Thread) -> bool:
        """Count a call once, with its largest output. Whether it is new."""
        known = self._calls.setdefault(key, call) if key else call
        if known is call:
            thread.entries.append(call)
            return True
        known.context = max(known.context, call.context, key=_size)
        known.output = max(known.output, call.output, key=_size)
        known.final |= call.final
        return False

    def _assistant(self, message: Record, record: Record, owner: str) -> None:
        thread = self.threads[owner]
        if not message or message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        key = name(message.get("id") or record.get("requestId") or record.get("uuid"))
        self._count(key, _call(message, thread.time), thread)
        for block in tables(message.get("content")):
            if block.get("name") in ("Task", "Agent") and (tool_use := name(block.get("id"))):
                self._delegation(tool_use, owner, table(block.get("input")))

    def _delegation(self, tool_use: str, owner: str, given: Record) -> Delegation:
        if tool_use not in self.delegations:
            thread = self.threads[owner]
            self.delegations[tool_use] = Delegation(
                tool_use,
                owner,
                thread.time,
                kind=name(given.get("subagent_type")),
                prompt=hash(_text(given.get("prompt"))),
                background=given.get("run_in_background") is True,
            )
            thread.entries.append(self.delegations[tool_use])
        return self.delegations[tool_use]

    def _user(self, record: Record, owner: str) -> None:
        thread, content = self.threads[owner], table(record.get("message")).get("content")
        if thread.prompt is None:
            thread.prompt = hash(_text(content))
        self._notifications(content, thread)
        results = [block for block in tables(content) if block.get("type") == "tool_result"]
        details = table(record.get("toolUseResult")) if len(results) == 1 else {}
        child = name(details.get("agentId"))
        started = child and "status" in details
        for block in results:
            tool_use = name(block.get("tool_use_id"))
            if tool_use not in self.delegations and not (tool_use and started):
                continue
            delegation = self._delegation(tool_use, owner, {})
            if delegation.caller != owner:
                continue
            text = _text(block.get("content"))
            delegation.child = child or delegation.child
            delegation.mentioned = ["", *_TRAILER.findall(text)][-1]
            delegation.kind = name(details.get("agentType")) or delegation.kind
            delegation.failed = block.get("is_error") is True
            self._launches[delegation.child or delegation.mentioned] = delegation
            status = details.get("status", "async_launched" if delegation.background else None)
            if delegation.failed or status != "async_launched":
                delegation.characters = None if delegation.failed else len(text)
                delegation.output = count(table(details.get("usage")).get("output_tokens"))
                thread.entries.append(Answer(thread.time, delegation))

    def _notifications(self, content: object, thread: Thread) -> None:
        for text in _text(content).split(_NOTIFICATION)[1:]:
            ids = dict(reversed(_NOTIFIED.findall(text)))
            delegation = self.delegations.get(ids.get("tool-use-id", "?"))
            if delegation := delegation or self._launches.get(ids.get("task-id", "?")):
                delegation.characters = len(_NOTIFICATION) + len(text)
                thread.entries.append(Answer(thread.time, delegation))

    def _progress(self, record: Record, time: float) -> None:
        data = table(record.get("data"))
        line = table(data.get("message"))
        message = table(line.get("message"))
        delegation = self.delegations.get(name(record.get("parentToolUseID")))
        if delegation:
            delegation.child = delegation.child or name(data.get("agentId"))
        agent = name(data.get("agentId")) or (delegation.id if delegation else "")
        key = name(message.get("id"))
        if agent and key and line.get("type") == "assistant":
            self._echoes.append(
                (agent, key, _call(message, seconds(line.get("timestamp")) or time))
            )


def _call(message: Record, time: float) -> Call:
    usage = table(message.get("usage"))
    context = count(usage.get("input_tokens"))
    cached = [count(usage.get(key) or 0) for key in _CACHED]
    if context is not None:
        context = None if None in cached else context + sum(filter(None, cached))
    finished = message.get("stop_reason") is not None
    return Call(time, context, count(usage.get("output_tokens")), final=finished)


def _size(figure: int | None) -> int:
    return -1 if figure is None else figure


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        text for block in tables(content) if isinstance(text := block.get("text"), str)
    )
