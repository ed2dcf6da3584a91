"""A keeper's books as JSON.

The file holds every figure and every part of the state that is not at its default, running totals
included. Those must agree with each other, so a digest refuses a file that was edited or damaged.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import fields
from enum import Enum
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from budgetproof.reference.account import Account
from budgetproof.reference.machine import Machine
from budgetproof.reference.notes import NO_NOTES, Notes
from budgetproof.strict_json import parse_json
from budgetproof.validation import error_at, in_file
from budgetproof.vocabulary import FIGURES, NONE, Agent, InputError, Item, Range

FORMAT = "budgetproof-keeper"
VERSION = 2
"""The version that is written. Version 1 still opens."""

_OPENING = re.compile(rf'\ufeff?\s*{{\s*"format": *"{FORMAT}",\s*"version": *[1-{VERSION}],')
_BLANK = Account(Agent(name=""), None)
_STATE = [each.name for each in fields(Account) if each.name not in ("agent", "parent", "children")]
_SHARED = [name for name in vars(Machine(NONE)) if name not in ("rules", "accounts", "items")]


def dump(books: Machine) -> str:
    content = {
        "rules": books.rules.enforced(),
        "items": [[item.name, item.tokens, item.handle] for item in books.items.values()],
        "agents": [
            {
                "name": account.name,
                "figures": _changed(account.agent, _BLANK.agent, FIGURES),
                "state": _changed(account, _BLANK, _STATE),
            }
            for account in books.accounts.values()
        ],
        "shared": _changed(books, Machine(NONE), _SHARED),
    }
    document = {"format": FORMAT, "version": VERSION, "sha256": _digest(content), "books": content}
    return json.dumps(document) + "\n"


def check_replaceable(path: Path) -> None:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    try:
        if not path.is_file():
            return
        with path.open(encoding="utf-8", errors="replace") as file:
            opening = file.read(200)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error
    if opening and not _OPENING.match(opening):
        raise InputError(
            f"{path}: could overwrite your work: it exists, and is not a saved keeper of version 1 "
            f"to {VERSION}; choose another name, or delete it"
        )


def parse(text: str, source: str) -> Machine:
    with in_file(source):
        document = parse_json(text, "a saved keeper")
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f'not a saved keeper: it has no "format": "{FORMAT}"')
        if (version := document.get("version")) not in range(1, VERSION + 1):
            cause = f"it is {version!r:.20}, and this budgetproof reads only 1 to {VERSION}"
            raise error_at(("version",), cause)
        if document.get("sha256") != _digest(document.get("books")):
            raise error_at(("sha256",), "the books have been changed since they were saved")
        try:
            books = _books(document["books"])
            return _from_version_1(books) if version == 1 else books
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise error_at(("books",), f"not as this budgetproof saves them: {error}") from error


def _books(content: Any) -> Machine:
    books = Machine(NONE.but(**content["rules"]))
    for item in content["items"]:
        books.store(Item(*item))
    for each in content["agents"]:
        books.declare(Agent(name=each["name"], **_restored(each["figures"], _BLANK.agent, FIGURES)))
    # Declaring has counted every agent as waiting, so the parts at their defaults are reset too.
    for each in content["agents"]:
        _overwrite(books.accounts[each["name"]], each["state"], _BLANK, _STATE)
    _overwrite(books, content["shared"], Machine(NONE), _SHARED)
    return books


def _from_version_1(books: Machine) -> Machine:
    """Its keeper always freed a failed agent's slot, and could not be told of a cut-off answer.

    So noting those changes nothing that was saved, and one that is reported now is not lost.
    """
    books.rules = books.rules.but(release_on_failure=True, detect_truncation=True)
    for account in books.accounts.values():
        if account.live and account.parent:
            account.parent.child_slices += account.agent.slice
    return books


def _digest(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _changed(record: object, blank: object, names: Iterable[str]) -> dict[str, Any]:
    """A stated `retries=2` differs from the default by its type alone."""
    pairs = ((name, getattr(record, name), getattr(blank, name)) for name in names)
    return {
        name: _plain(value)
        for name, value, default in pairs
        if value != default or type(value) is not type(default)
    }


def _plain(value: object) -> object:
    match value:
        case Notes():
            return [[len([*run]), text] for text, run in groupby(value.texts())]
        case Enum():
            return value.name.lower()
        case set():
            return sorted(value)
        case dict():
            return [*value.items()]
    return value


def _restored(saved: dict[str, Any], blank: object, names: Iterable[str]) -> dict[str, Any]:
    if unknown := saved.keys() - names:
        raise ValueError(f"{min(unknown)!r} is unknown")
    return {name: _like(getattr(blank, name), value) for name, value in saved.items()}


def _overwrite(record: object, saved: dict[str, Any], blank: object, names: list[str]) -> None:
    restored = _restored(saved, blank, names)
    for name in names:
        default = getattr(blank, name)
        fresh = default.copy() if isinstance(default, set | dict) else default
        setattr(record, name, restored.get(name, fresh))


def _like(default: object, saved: Any) -> object:
    """The inverse of `_plain`, for a value of the same type as `default`."""
    match default:
        case Notes():
            notes = NO_NOTES
            for times, text in saved:
                notes = notes.plus(Notes(times, text))
            return notes
        case Enum():
            return type(default)[saved.upper()]
        case set():
            return set(map(_hashable, saved))
        case dict():
            return {_hashable(key): value for key, value in saved}
        case Range():
            return Range(*saved)
    return _hashable(saved)


def _hashable(saved: object) -> object:
    return tuple(saved) if isinstance(saved, list) else saved
