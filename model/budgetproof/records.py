"""JSON that others wrote: the values in a file, and the fields of a value of unknown shape."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from budgetproof.vocabulary import InputError

Record = dict[str, Any]

LINE_LIMIT = 64_000_000
"""The most characters in a line, or in a file whose JSON is spread over several lines."""
_FIGURE_LIMIT = 10**12
_LAST_TIME = 1e10
_NAMED_LINES = 5
_SIGNATURES = {
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"BZh": "compressed with bzip2; unpack it first",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"PAR1": "a Parquet file; export it as JSON",
    b"SQLite format": "an SQLite database; export the run as JSON",
    b"\xff\xfe": "saved as UTF-16; save it as UTF-8",
    b"\xfe\xff": "saved as UTF-16; save it as UTF-8",
}
_SPACE = re.compile(r"\s*")


def records(path: Path, warnings: list[str]) -> Iterator[object]:
    """Each value in a file. What is not JSON adds a warning, which never quotes it."""
    with path.open("rb") as raw, TextIOWrapper(raw, "utf-8-sig", "replace") as file:
        for signature in filter(raw.peek(16).startswith, _SIGNATURES):
            warnings.append(f"{path}: {_SIGNATURES[signature]}")
            return
        started, damaged = False, 0
        for place, line in enumerate(iter(lambda: file.readline(LINE_LIMIT + 1), ""), 1):
            if len(line) > LINE_LIMIT:
                raise InputError(
                    f"{path}: line {place}: longer than the limit of {LINE_LIMIT:,} characters"
                )
            if line.isspace():
                continue
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                if not started and (line.lstrip()[0] == "[" or line.rstrip()[-1] in "{["):
                    yield from _spread(path, line + file.read(LINE_LIMIT), place, warnings)
                    return
                damaged += 1
                if damaged <= _NAMED_LINES:
                    cut = line.startswith("{") and not line.endswith("\n")
                    warnings.append(f"{path}: line {place}: {'cut off' if cut else 'not JSON'}")
            else:
                yield value
            started = True
    if damaged > _NAMED_LINES:
        warnings.append(f"{path}: {damaged - _NAMED_LINES:,} more lines are not JSON")


def _spread(path: Path, text: str, first_line: int, warnings: list[str]) -> Iterator[object]:
    """The values of an indented file, one after another."""
    if len(text) > LINE_LIMIT:
        raise InputError(
            f"{path}: indented JSON is limited to {LINE_LIMIT:,} characters; "
            "export one batch of spans on each line"
        )
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            line = first_line + text.count("\n", 0, getattr(error, "pos", space.end()))
            warnings.append(f"{path}: line {line}: cut off, or not JSON")
            return
        yield value


def embedded(value: object) -> object:
    """A value that may be written as JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def characters(value: object) -> int | None:
    """The length of a result: of its text, or of all the keys and values of a structure."""
    total, pending = 0, [value]
    for each in pending:
        if isinstance(each, dict):
            pending += [*each, *each.values()]
        elif isinstance(each, list):
            pending += each
        else:
            total += len(str(each))
    return None if value is None else total


def table(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Record]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def flattened(record: Record) -> Record:
    """The values of nested tables, by dotted keys."""
    flat, pending = {}, [("", record)]
    for prefix, nested in pending:
        for key, value in nested.items():
            if isinstance(value, dict):
                pending.append((f"{prefix}{key}."[:200], value))
            else:
                flat[prefix + key] = value
    return flat


def first(record: Record, *keys: str) -> object:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def number(value: object) -> float | None:
    """A figure that is not negative, and may be written as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return float(value) if 0 <= float(value) <= _FIGURE_LIMIT else None
    except (ValueError, OverflowError):
        return None


def count(value: object) -> int | None:
    figure = number(value)
    return int(figure) if figure is not None and figure.is_integer() else None


def seconds(value: object) -> float | None:
    """A time given in ISO 8601, or as seconds, or any finer unit, since 1970."""
    if not isinstance(value, int | float | str):
        return None
    try:
        if isinstance(value, str) and ":" in value:
            moment = datetime.fromisoformat(value)
            time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return time if 0 < time < _LAST_TIME else None
        times = [float(value) / unit for unit in (1, 1e3, 1e6, 1e9)]
    except (ValueError, OverflowError):
        return None
    return next((time for time in times if 0 < time < _LAST_TIME), None)
