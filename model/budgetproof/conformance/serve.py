"""The process in which a Python adapter runs: `python -m budgetproof.conformance.serve ADAPTER`."""

import asyncio
import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

from budgetproof.conformance.errors import AdapterError, RefusedError, UnsupportedError
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import REPORTS, says_dropped
from budgetproof.fixtures.schema import fixture_from
from budgetproof.vocabulary import FIGURES, Unstated

_DEFAULTS = {name: x.default for name, x in FIGURES.items() if not isinstance(x.default, Unstated)}
"""Leaving these out of a tree spares validating them, which would take most of the time."""


def load(name: str) -> Host:
    """The adapter called `module:Class` or `file.py:Class`."""
    source, _, attribute = name.rpartition(":")
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))
        names = run_path(source, run_name=Path(source).stem)
    else:
        names = vars(import_module(source))
    adapter = names.get(attribute)
    if not isinstance(adapter, type):
        raise AdapterError(f"{source} has no class {attribute!r}")
    refusals = getattr(adapter, "refusals", ())
    for each in refusals if isinstance(refusals, tuple) else (refusals,):
        if not (isinstance(each, type) and issubclass(each, BaseException)):
            raise AdapterError(f"its refusals must be a tuple of error classes, not {refusals!r}")
    return Host(adapter)


def main(name: str) -> None:
    """Answer requests until there are no more. The adapter gets neither of the two streams."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    host = None
    for line in requests:
        request = json.loads(line)
        head, op = {"id": request.pop("id")}, request.pop("op")
        try:
            host = host or load(name)
            reply = json.dumps(head | {"ok": _answer(host, op, request)}, default=_plain)
        except RefusedError as error:
            reply = json.dumps(head | {"refused": str(error)})
        except UnsupportedError as error:
            reply = json.dumps(head | {"unsupported": str(error)})
        except (Exception, asyncio.CancelledError) as error:
            reply = json.dumps(head | {"error": _describe(error)})
        print(reply, file=replies, flush=True)


def _answer(host: Host, op: str, fields: dict[str, Any]) -> Any:
    if op == "start":
        for agent in fields["agents"]:
            defaults = (key for key, default in _DEFAULTS.items() if agent[key] == default)
            for key in (*agent.pop("unstated"), *defaults):
                del agent[key]
        document = {"format": 1, "id": op, "statement": op, "rules": {}, "events": [], **fields}
        fields = {"tree": fixture_from(document).schedule.tree}
    answer = host.ask(op, **fields)
    matters = op in ("hello", "cancel", *REPORTS) or answer is False or says_dropped(answer)
    return answer if matters else None


def _plain(value: object) -> object:
    return list(value) if isinstance(value, set | frozenset) else repr(value)


def _describe(error: BaseException) -> str:
    """The error, with the line that raised it if that is the adapter's or its library's."""
    if isinstance(error, AdapterError):
        return str(error)
    last = traceback.extract_tb(error.__traceback__)[-1]
    ours = last.filename.startswith(("<", str(Path(__file__).parent)))
    place = "" if ours else f" ({last.filename}, line {last.lineno})"
    return f"{type(error).__name__}: {error}{place}"


if __name__ == "__main__":
    main(sys.argv[1])
