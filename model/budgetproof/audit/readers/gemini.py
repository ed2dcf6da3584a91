"""A Gemini CLI session: one object with its messages, or a header and then one on each line."""

from collections.abc import Iterable
from pathlib import Path

from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.records import Record, count, name, seconds, table, tables
from budgetproof.audit.record import Call, Log, LoggedAgent, Overflow, Step

_DELEGATES = ("delegate_to_agent", "invoke_agent", "codebase_investigator", "generalist")
_PARTS = ("input", "tool", "output", "thoughts")


def recognises(record: object) -> bool:
    fields = table(record)
    messages = tables(fields.get("messages")) or [fields]
    return "projectHash" in fields or any(each.get("type") == "gemini" for each in messages)


def read(path: Path, lines: Iterable[object], warnings: list[str]) -> Log:
    # A message is written again when it changes. One that was rewound was billed all the same.
    steps: dict[object, Step] = {}
    gaps: dict[object, int] = {}
    delegations = set()
    for line in map(table, lines):
        for message in tables(table(line.get("$set", line)).get("messages")) or [line]:
            key = name(message.get("id")) or len(steps)
            time = seconds(message.get("timestamp")) or 0.0
            if message.get("type") == "error" and tells_of_overflow(str(message.get("content"))):
                steps[key] = Overflow(time)
            elif message.get("tokens") or (message.get("type") == "gemini" and key not in steps):
                steps[key], gaps[key] = _call(message, time)
            for index, tool in enumerate(tables(message.get("toolCalls"))):
                if tool.get("agentId") or tool.get("name") in _DELEGATES:
                    delegations.add((key, index))
    if delegations:
        warnings.append(f"{path}: lacks the calls of its subagents ({len(delegations):,} started)")
    agent = LoggedAgent(id="main", kind="main")
    agent.steps = [
        step for step in steps.values() if not isinstance(step, Call) or step.tokens != 0
    ]
    for call in agent.calls:
        agent.doubtful |= call.add_left_out_cache()
    if agent.doubtful:
        warnings.append(f"{path}: a call has more cached tokens than input, so they were added")
    return Log(
        source=str(path),
        format="gemini-cli",
        agents=(agent,),
        faults=tuple(warnings),
        unaccounted=sum(gaps.values()),
    )


def _call(message: Record, time: float) -> tuple[Call, int]:
    """The call, and what its own total has beyond it. `output` leaves out `thoughts`."""
    tokens = table(message.get("tokens"))
    sent, tool, generated, thoughts = (count(tokens.get(part)) for part in _PARTS)
    call = Call(
        time,
        None if sent is None else sent + (tool or 0),
        None if generated is None else generated + (thoughts or 0),
        model=name(message.get("model")),
        cache_read=count(tokens.get("cached")) or 0,
    )
    total = count(tokens.get("total"))
    return call, total - (call.tokens or 0) if total else 0
