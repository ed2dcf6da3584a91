"""Reading what users wrote: a file's text, and errors that name their place in it.

A reader takes a parsed value and its place. It returns what the value means, or raises an
`InputError` such as "events[3].tokens: expected a whole number, not true".
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from budgetproof.vocabulary import InputError

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

Reader = Callable[[object, Place], Any]

_BARE = re.compile(r"[A-Za-z0-9_-]+")
HUGE = 10**30


def read_text(path: Path, *, limit: int, keep_mark: bool = False) -> str:
    """The text of a UTF-8 file of at most `limit` bytes, by default without a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise InputError(f"{path}: larger than the limit of {limit:,} bytes")
        return data.decode("utf-8" if keep_mark else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line}: not UTF-8; save the file as UTF-8") from error


@contextmanager
def in_file(source: object) -> Iterator[None]:
    """Put a file's name before any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def quoted(text: str) -> str:
    """Text as a TOML or JSON string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def dotted(*place: str | int) -> str:
    """Such as `agents."a.b".count` or `events[3].agent`."""
    parts = (
        f"[{x}]" if isinstance(x, int) else f".{x if _BARE.fullmatch(x) else quoted(x)}"
        for x in place
    )
    return "".join(parts).removeprefix(".")


def shortened(text: str) -> str:
    """As much of a user's text as a message can hold."""
    return text if len(text) <= 80 else f"{text[:77]}..."


def shown(value: object) -> str:
    """A user's value in a message."""
    match value:
        case bool() | None:
            return json.dumps(value)
        case str():
            return quoted(shortened(value))
        case list():
            return f"a list of {len(value)}"
        case dict():
            return getattr(value, "noun", "a table")
        case int() if abs(value) > HUGE:
            return "a huge number"
    return shortened(str(value))


def error_at(place: Place, cause: str) -> InputError:
    """An error that names its place."""
    message = f"{dotted(*(shortened(x) if isinstance(x, str) else x for x in place))}: {cause}"
    return InputError(message.encode(errors="backslashreplace").decode())


def expected(what: str, value: object, place: Place, advice: str = "") -> InputError:
    return error_at(place, f"expected {what}, not {shown(value)}{advice}")


def flag(value: object, place: Place) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value, place)
    return value


def positive(read: Callable[[object, Place], int]) -> Callable[[object, Place], int]:
    """A reader of numbers that refuses 0 too."""

    def read_positive(value: object, place: Place) -> int:
        if (number := read(value, place)) == 0:
            raise error_at(place, "must be at least 1")
        return number

    return read_positive


def entries(value: object, place: Place, noun: str = "an object") -> dict[str, Any]:
    """A mapping with any keys."""
    if not isinstance(value, dict):
        raise expected(noun, value, place)
    return value


def require(found: Collection[str], place: Place, keys: Collection[str]) -> None:
    for key in keys:
        if key not in found:
            raise error_at((*place, key), "missing")
