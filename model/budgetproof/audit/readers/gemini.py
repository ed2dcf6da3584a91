"""A Gemini CLI session: one object with its messages, or a header and then one on each line."""

import re
from collections.abc import Iterable

from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.source import Source, name, usage_in
from budgetproof.audit.record import Compaction, Log, LoggedAgent, LoggedEvent, Overflow
from budgetproof.records import seconds, table, tables

_DELEGATES = re.compile(r"agent|codebase_investigator|generalist|cli_help")
_KNOWN = {"": ("tokens", "messages", "$set.messages")}


def recognises(record: object) -> bool:
    fields = table(record)
    messages = tables(fields.get("messages")) or [fields]
    return "projectHash" in fields or any(each.get("type") == "gemini" for each in messages)


def read(source: Source, lines: Iterable[object]) -> Log:
    # A message is written again when it changes. One that was rewound was billed all the same.
    steps: dict[object, LoggedEvent | None] = {}
    delegations, sessions = set(), set()
    for line in map(table, lines):
        listed = tables(table(line.get("$set", line)).get("messages"))
        for each in (line, *listed):
            source.unread(usage_in(each | {"type": ""}, _KNOWN))
        sessions.add(name(line.get("sessionId")))
        compacted = False
        for message in listed or [line]:
            key, kind = name(message.get("id")) or len(steps), message.get("type")
            time = seconds(message.get("timestamp")) or 0.0
            if kind == "error" and tells_of_overflow(str(message.get("content"))):
                steps[key] = Overflow(time)
            elif (
                "$set" in line and kind == "gemini" and not (message.get("tokens") or key in steps)
            ):
                # Compression rewrites the history under new ids. Its two calls are not logged.
                steps[key] = Compaction(time, calls=2) if steps and not compacted else None
                compacted = True
            elif message.get("tokens") or (kind == "gemini" and key not in steps):
                tokens, model = table(message.get("tokens")), name(message.get("model"))
                call = source.call(tokens, time, model, apart=("sent", "generated"))
                steps[key] = None if call.exact and not (call.tokens or call.beyond) else call
            for index, tool in enumerate(tables(message.get("toolCalls"))):
                if tool.get("agentId") or _DELEGATES.search(name(tool.get("name"))):
                    delegations.add((key, index))
    folders = (each for each in source.path.parent.iterdir() if each.name in sessions)
    children = {file for folder in folders for file in folder.glob("*.json*")}
    source.files |= children
    if started := max(len(delegations), len(children)):
        source.lacks(f"lacks the calls of its subagents ({started:,} started)")
    agent = LoggedAgent(id="main", kind="main", steps=list(filter(None, steps.values())))
    return source.log("gemini-cli", (agent,))
