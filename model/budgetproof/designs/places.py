"""Dotted keys, which name a place in a design file as TOML does."""

import json
import re

from budgetproof.vocabulary import InputError

Place = tuple[str, ...]

_BARE = re.compile(r"[A-Za-z0-9_-]+")


def quoted(text: str) -> str:
    """Text as a TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def dotted(*place: str) -> str:
    """The key of a place, such as `agents."a.b".count`."""
    return ".".join(part if _BARE.fullmatch(part) else quoted(part) for part in place)


def shortened(text: str) -> str:
    """As much of a user's text as a message can hold."""
    return text if len(text) <= 80 else f"{text[:77]}..."


def error_at(place: Place, cause: str) -> InputError:
    """An error that names its place."""
    return InputError(f"{dotted(*map(shortened, place))}: {cause}")
