"""One reader for each format of log."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from budgetproof.audit.readers import claude_code, codex, gemini, records, spans, traces, unread
from budgetproof.audit.record import Log
from budgetproof.fixtures.phrases import one_line
from budgetproof.vocabulary import InputError

_READERS = (
    (claude_code.recognises, claude_code.read),
    (codex.recognises, codex.read),
    (gemini.recognises, gemini.read),
    (lambda record: any(spans.unwrap(record)), traces.read),
)
_EXPECTED = (
    "expected a Claude Code transcript, a Codex rollout, a Gemini CLI session, "
    "or an OpenTelemetry or Langfuse trace, as JSON in UTF-8"
)


class _NoLogError(InputError):
    """The file is good JSON, of no format that is known."""


def read_logs(paths: Iterable[Path], skipped: list[str]) -> list[Log]:
    """The runs in files and folders, each once. A folder's other JSON files go to `skipped`."""
    taken: set[Path] = set()
    try:
        return [log for path in paths for log in _runs(path, taken, skipped)]
    except OSError as error:
        raise InputError(one_line(f"{error.filename}: {error.strerror}")) from error
    except InputError as error:
        raise InputError(one_line(str(error))) from error


def _runs(path: Path, taken: set[Path], skipped: list[str]) -> Iterator[Log]:
    files = _main_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: holds no main .jsonl or .json file")
    refused = []
    for file in files:
        if file.resolve() not in taken:
            try:
                log = _read(file)
            except _NoLogError as error:
                refused.append(error)
                skipped.append(f"{file}: skipped, as it is no log")
            else:
                taken.update(each.resolve() for each in (file, *log.files))
                yield log
    if len(refused) == len(files):
        raise refused[0]


def _read(path: Path) -> Log:
    if known := unread.by_bytes(path):
        raise InputError(f"{path}: {known}; {_EXPECTED}")
    warnings: list[str] = []
    values = records.records(path, warnings)
    rest = chain.from_iterable(value if isinstance(value, list) else [value] for value in values)
    for first in rest:
        for recognises, read in _READERS:
            if recognises(first):
                return read(path, chain([first], rest), warnings)
        known = known or unread.by_record(first)
    if known:
        raise InputError(f"{path}: {known}")
    if warnings:
        raise InputError(f"{warnings[0]}; {_EXPECTED}")
    raise _NoLogError(f"{path}: no message and no span; {_EXPECTED}")


def _main_files(folder: Path) -> list[Path]:
    """A folder's logs, or if it has none, its folders'. Codex's subagents come last."""
    beside = Path(f"{folder.resolve()}.jsonl")
    if beside.is_file():
        return [beside]
    inside = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    files = [
        path
        for path in inside
        if path.suffix in (".jsonl", ".json") and not path.name.startswith("agent-")
    ]
    folders = (path for path in inside if path.is_dir() and not path.is_symlink())
    files = files or [file for each in folders for file in _main_files(each)]
    return sorted(
        files, key=lambda file: file.suffix == ".jsonl" and bool(codex.header(file).parent)
    )
