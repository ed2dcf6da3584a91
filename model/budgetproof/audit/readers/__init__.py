"""One reader for each format of log.

A reader is a module in `_READERS` with two functions. `recognises(record)` says whether a file with
that JSON value is its own, and `read(source, records)` ends in `source.log(...)`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from budgetproof.audit.readers import claude_code, codex, gemini, traces
from budgetproof.audit.readers.source import Source, usage_in
from budgetproof.audit.record import Log
from budgetproof.records import table, tables
from budgetproof.reports.phrases import one_line
from budgetproof.vocabulary import InputError

_READERS = (claude_code, codex, gemini, traces)
_SUFFIXES = (".jsonl", ".json")
_SQLITE = b"SQLite format 3\0"
_EXPECTED = (
    "expected a Claude Code transcript, a Codex rollout, a Gemini CLI session, "
    "or an OpenTelemetry or Langfuse trace, as JSON in UTF-8"
)


class _NoLogError(InputError):
    """The file is good JSON, of no format that is known."""


class Logs(NamedTuple):
    runs: list[Log]
    files: set[Path]
    """All that belong to them."""
    skipped: list[str]
    """A warning for each other JSON file of a folder."""


def read_logs(paths: Iterable[Path | str]) -> Logs:
    """The runs in files, folders and shared books, each once."""
    logs = Logs([], set(), [])
    looked_up: dict[object, Any] = {}
    try:
        for path in dict.fromkeys(paths):
            if url := _books_url(path):
                _add_books(logs, url)
            else:
                _add(logs, Source(Path(path), looked_up))
    except (OSError, InputError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        raise InputError(one_line(cause)) from error
    return logs


def _books_url(path: Path | str) -> str | None:
    if isinstance(path, str) and re.match(r"[\w+]+://", path):
        return path
    if Path(path).is_file():
        with Path(path).open("rb") as file:
            if file.read(len(_SQLITE)) == _SQLITE:
                return f"sqlite:///{path}"
    return None


def _add_books(logs: Logs, url: str) -> None:
    from budgetproof.audit.readers import books  # The database library is slow to load.
    from budgetproof.books.sql import Database

    database = Database(url)
    if database.file is None or database.file.resolve() not in logs.files:
        logs.runs.extend(books.read(database))
    if database.file:
        logs.files.add(database.file.resolve())


def _add(logs: Logs, given: Source) -> None:
    files = _main_files(given.path) if given.path.is_dir() else [given.path]
    if not files:
        raise InputError(f"{given.path}: holds no main .jsonl or .json file")
    runs, refused = [], []
    # A Codex subagent's file is a run of its own only if no other run took it.
    for file in sorted(files, key=lambda file: given.once(codex.header, file).subagent):
        if file.resolve() not in logs.files:
            source = Source(file, given.looked_up)
            try:
                runs.append(_read(source))
            except _NoLogError as error:
                refused.append(error)
                logs.skipped.append(f"{file}: skipped, as it is no log")
            else:
                logs.files.update(each.resolve() for each in source.files)
    if len(refused) == len(files):
        raise refused[0]
    # The folder that was given, and the one named after the file, are the runs' own.
    folder = given.path if given.path.is_dir() else given.path.with_suffix("")
    strays = sorted(_unplaced(folder, logs.files))
    homes = {Path(log.source).with_suffix("") for log in runs}
    for log in runs:
        others = homes - {Path(log.source).with_suffix("")} if strays else set()
        own = islice((file for file in strays if others.isdisjoint(file.parents)), 5)
        faults = (f"{file}: may hold usage, and could not be placed in a run" for file in own)
        logs.runs.append(replace(log, faults=(*log.faults, *faults)))


def _read(source: Source) -> Log:
    path, known = source.path, None
    rest, before = source.records(path), list[object]()
    for record in rest:
        for reader in _READERS:
            if reader.recognises(record):
                log: Log = reader.read(source, chain(before, [record], rest))
                return log
        known = known or _not_read(record)
        before += [record] if any(usage_in(record)) and len(before) < 100 else []
    if known:
        raise InputError(f"{path}: {known}")
    if source.faults:
        raise InputError(f"{source.faults[0]}; {_EXPECTED}")
    raise _NoLogError(f"{path}: no message and no span; {_EXPECTED}")


def _not_read(record: object) -> str | None:
    """The name of a format that has no reader, and what to do."""
    fields = table(record)
    if any("traceID" in each for each in [fields, *tables(fields.get("data"))[:1]]):
        return "a Jaeger trace; export it as OTLP JSON"
    if "traceId" in fields and "localEndpoint" in fields:
        return "a Zipkin trace; export it as OTLP JSON"
    if "run_type" in fields and "trace_id" in fields:
        return "a LangSmith run; export it as OTLP JSON"
    if fields.get("type") == "thread.started":
        return "the output of `codex exec --json`, which has no single calls; give the rollout"
    if fields.get("type") == "result" and "num_turns" in fields:
        return "only the result of `claude -p`; run it with `--output-format stream-json`"
    return None


def _main_files(folder: Path) -> list[Path]:
    """A folder's logs, or if it has none, its folders'."""
    if (beside := Path(f"{folder.resolve()}.jsonl")).is_file():
        return [beside]
    inside = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    files = [x for x in inside if x.suffix in _SUFFIXES and not x.name.startswith("agent-")]
    folders = (path for path in inside if path.is_dir() and not path.is_symlink())
    return files or [file for each in folders for file in _main_files(each)]


def _unplaced(folder: Path, placed: set[Path]) -> Iterator[Path]:
    """The JSON files under a folder that no run has, unless they can be read and have no usage."""
    for file in folder.rglob("*.json*") if folder.is_dir() else ():
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and file.is_file() and file.resolve() not in placed:
            source = Source(file)
            if any(any(usage_in(record)) for record in source.records(file)) or source.faults:
                yield file
