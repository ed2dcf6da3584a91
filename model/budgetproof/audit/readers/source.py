"""What every reader shares: the files of one run, and the notes of what they lack."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from budgetproof.audit.record import Call, Log, LoggedAgent, lump
from budgetproof.billing.counts import read_counts
from budgetproof.prices import DOLLAR
from budgetproof.records import Record, number, records, table
from budgetproof.reports.phrases import one_line

_T = TypeVar("_T")
_NAMED_FAULTS = 20
_NAME_LIMIT = 100
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_USAGE = re.compile(r"usage|tokens|token_?count|cost|usd|dollars", re.IGNORECASE)
_NO_USAGE = re.compile(r"max|limit|budget|remaining|window|second|cpu|memory|disk", re.IGNORECASE)
_USERS_DATA = {"content", "input", "output", "args", "arguments", "result", "metadata"}


@dataclass
class Source:
    path: Path
    """The run's main file."""
    looked_up: dict[object, Any] = field(default_factory=dict)
    """Shared by the runs of one command, which look through the same folders."""
    faults: list[str] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    """Those that were read for this run, or are known to add nothing to it."""
    _reading: Path | None = None

    def records(self, path: Path) -> Iterator[object]:
        self.files.add(path)
        self._reading = path
        values = records(path, self.faults)
        return (x for value in values for x in (value if isinstance(value, list) else [value]))

    def once(self, look_up: Callable[[Path], _T], path: Path) -> _T:
        if (look_up, path) not in self.looked_up:
            self.looked_up[look_up, path] = look_up(path)
        found: _T = self.looked_up[look_up, path]
        return found

    def lacks(self, what: str, file: Path | None = None) -> None:
        """Note a fault. It makes the run's figures lower bounds, which pass no limit."""
        self.faults.append(f"{file or self.path}: {what}")

    def unread(self, fields: Iterable[str]) -> None:
        for each in fields:
            self.lacks(f"{name(each)} looks like usage, and is not understood", self._reading)

    def call(self, counts: Record, time: float = 0, model: str = "", **how: Any) -> Call:
        """The call that has these counts. `how` goes to `read_counts`."""
        usage, has_input, has_output, beyond, left_out, unread = read_counts(counts, **how)
        self.unread(unread)
        return Call(
            time, usage, model, has_input, has_output, beyond=beyond, cache_left_out=left_out
        )

    def log(
        self,
        format: str,
        agents: tuple[LoggedAgent, ...],
        *,
        beyond: int = 0,
        cost: int = 0,
        closed: bool = False,
    ) -> Log:
        """`beyond` is what the log's own totals have above its calls' tokens, and `cost` its bill.

        If those totals close the run, the root is billed the rest for summaries that have no line.
        """
        room = {id: size for agent in agents for id, size in agent.next_contexts().items()}
        histories = dict(pair for agent in agents for pair in agent.histories_at_spawns())
        for agent in agents:
            agent.parents_history = histories.get(agent.id, 0)
            agent.result = agent.result and min(agent.result, room.get(agent.id, agent.result))
            if any(call.cache_left_out for call in agent.billed):
                agent.doubtful = True
                self.lacks(f"{agent.id}: more cached tokens than input, so they were added to it")
            measured = all(call.has_input and call.has_output for call in agent.billed)
            if not measured or not (agent.complete or self.faults):
                self.lacks(f"{agent.id}: the usage of some of its calls is not logged")
        billed = [call for agent in agents for call in agent.billed]
        beyond += sum(call.beyond for call in billed)
        more_cost = max(0, cost - sum(call.cost or 0 for call in billed))
        if closed and beyond > 0 and any(None in agent.summaries.values() for agent in agents):
            end = max((step.time for step in agents[0].steps), default=0)
            agents[0].steps.append(lump(end, beyond, more_cost))
        faults = list(dict.fromkeys(self.faults))
        if (more := len(faults) - _NAMED_FAULTS) > 0:
            faults[_NAMED_FAULTS:] = [f"{self.path}: and {more:,} more"]
        return Log(
            source=str(self.path),
            format=format,
            agents=agents,
            faults=tuple(faults),
            unaccounted=beyond,
            unaccounted_cost=more_cost,
            stated_tokens=sum(call.tokens for call in billed) + beyond if beyond or closed else 0,
            stated_cost=cost,
            closed=closed and beyond >= 0,
        )


def name(value: object) -> str:
    """An id or a name on one line, with nothing that steers a display, or "" if there is none."""
    if not isinstance(value, str | int):
        return ""
    text = " ".join(unicodedata.normalize("NFC", str(value)[:_NAME_LIMIT])[:_NAME_LIMIT].split())
    return one_line(_UNPRINTABLE.sub("\ufffd", text))[:_NAME_LIMIT]


def picodollars(dollars: object) -> int:
    return round((number(dollars) or 0) * DOLLAR)


def usage_in(record: object, known: Mapping[str, Collection[str]] | None = None) -> Iterator[str]:
    """The paths of the figures in a record that look like usage.

    By a record's `type`, `known` has the paths that its reader has read, or that bill nothing.
    """
    kind = name(table(record).get("type"))
    skipped = known.get(kind) if known else None
    pending = [("", record, skipped is None and _looks_like_usage(kind))]
    for prefix, value, within in pending:
        if isinstance(value, list):
            pending += [(prefix, each, within) for each in value if isinstance(each, dict)]
        for key, inner in table(value).items():
            usage = within or _looks_like_usage(key)
            if not (usage or isinstance(inner, dict | list)) or prefix + key in (skipped or ()):
                continue
            if number(inner) and not _NO_USAGE.search(prefix + key):
                yield f"{kind}.{prefix}{key}".lstrip(".")
            elif usage or key not in _USERS_DATA:
                pending.append((f"{prefix}{key}."[:200], inner, usage))


@lru_cache(maxsize=4096)
def _looks_like_usage(key: str) -> bool:
    return bool(_USAGE.search(key))
