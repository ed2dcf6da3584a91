"""Puts the harness's requests to an adapter class in this process."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from inspect import iscoroutine
from typing import Any

from budgetproof.conformance.errors import Dropped, RefusedError
from budgetproof.conformance.flight import Flight
from budgetproof.conformance.protocol import CUT_OFF, FIELDS, REPORTS
from budgetproof.vocabulary import EVENTS, Tree

_LOOP = {op: f"loop_{op}" for op in ("call", "compact", "answer", "tools")}
_METHODS = {op: op.replace("-", "_") for op in (*EVENTS, CUT_OFF, *REPORTS)}
_METHODS |= _LOOP | {"return": "deliver"}
_CALL = ("begin", "settle", "abort")


class Host:
    """A link to an adapter class. `options` go to each instance, after the tree."""

    def __init__(self, adapter: Callable[..., Any], **options: Any) -> None:
        self._class, self._options = adapter, options
        self._wraps_calls = hasattr(adapter, "call")
        self._refusals = getattr(adapter, "refusals", ())
        self._loop = asyncio.Runner()

    def ask(self, op: str, **fields: Any) -> Any:
        try:
            if op == "hello":
                return self._hello()
            if op == "start":
                return self._start(fields["tree"])
            answer = self._dispatch(op, fields)
            answer = self._loop.run(answer) if iscoroutine(answer) else answer
            return {"dropped": asdict(answer)} if isinstance(answer, Dropped) else answer
        except self._refusals as error:
            raise RefusedError(f"{type(error).__name__}: {error}") from error

    def _hello(self) -> dict[str, Any]:
        ops = [op for op, name in _METHODS.items() if callable(getattr(self._class, name, None))]
        return {
            "ops": [*ops, *_CALL] if self._wraps_calls else ops,
            "limits": getattr(self._class, "limits", ()),
            "about": getattr(self._class, "about", ""),
        }

    def _start(self, tree: Tree) -> None:
        agents = {agent.name: agent for agent in tree.agents}
        self._named: dict[str, dict[str, Any]] = {
            "agent": agents,
            "subject": agents,
            "item": {item.name: item for item in tree.items},
        }
        self._flights: dict[str, Flight] = {}
        self._adapter = self._class(tree, **self._options)

    def _dispatch(self, op: str, fields: dict[str, Any]) -> Any:
        arguments = [
            self._named[key][fields[key]] if key in self._named else fields[key]
            for key in FIELDS.get(op, ("agent",))
        ]
        if self._wraps_calls and op in _CALL:
            return self._fly(op, *arguments)
        return getattr(self._adapter, _METHODS[op])(*arguments)

    def _fly(self, op: str, agent: Any, tokens: int) -> Coroutine[Any, Any, None]:
        if op != "begin":
            return self._flights.pop(agent.name).end(tokens, aborted=op == "abort")
        flight = self._flights[agent.name] = Flight()
        return flight.begin(self._adapter.call, agent, tokens)
