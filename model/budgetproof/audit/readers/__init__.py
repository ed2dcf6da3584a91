"""One reader for each format of log."""

from itertools import chain
from pathlib import Path

from budgetproof.audit.readers import claude_code, records, spans, traces
from budgetproof.audit.record import Log
from budgetproof.vocabulary import InputError


def read_log(path: Path) -> Log:
    """The run in a log, given its main file or its folder. The contents decide the format."""
    try:
        return _read(_main_file(path) if path.is_dir() else path)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


def _read(path: Path) -> Log:
    warnings: list[str] = []
    values = records.records(path, warnings)
    rest = chain.from_iterable(value if isinstance(value, list) else [value] for value in values)
    for first in rest:
        if claude_code.recognises(first):
            return claude_code.read(path, chain([first], rest), warnings)
        if any(spans.unwrap(first)):
            return traces.read(path, chain([first], rest), warnings)
    cause = warnings[0] if warnings else f"{path}: no message and no span"
    raise InputError(
        f"{cause}; expected a Claude Code transcript or an OpenTelemetry trace, as JSON in UTF-8"
    )


def _main_file(folder: Path) -> Path:
    beside = Path(f"{folder.resolve()}.jsonl")
    if beside.is_file():
        return beside
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(("agent-", "."))]
    for suffix in (".jsonl", ".json"):
        found = [file for file in files if file.suffix == suffix]
        if len(found) > 1:
            raise InputError(f"{folder}: holds {len(found):,} logs; name one, such as {found[0]}")
        if found:
            return found[0]
    raise InputError(f"{folder}: holds no main .jsonl or .json file")
