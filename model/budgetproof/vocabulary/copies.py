"""The agents of a tree in which copies are counted, not listed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

from budgetproof.vocabulary.tree import Agent

Address = tuple[tuple[str, int], ...]
"""The way down to one copy. `(("lead", 1), ("worker", 7))` is the lead's seventh worker."""

_INDEXED = re.compile(r"(.*)\[([1-9]\d{0,17}(?:\.[1-9]\d{0,17})*)\]'*", re.ASCII | re.DOTALL)


class Copies(Sequence[Agent]):
    """Every copy of every kind, depth-first. An agent is made when it is asked for.

    A kind is an agent whose `parent` is an earlier kind, with its count under each copy of that
    parent. `reader[7.2]` is the second reader of the seventh worker: a name has a number for each
    kind on the way down whose count is above 1, and a prime if a kind already has that name.
    """

    def __init__(self, kinds: Iterable[tuple[Agent, int]]) -> None:
        self.kinds: dict[str, Agent] = {}
        self.counts: dict[str, int] = {}
        """Under each copy of the parent."""
        self.totals: dict[str | None, int] = {None: 1}
        """In the whole tree."""
        self.below: defaultdict[str | None, list[str]] = defaultdict(list)
        self._agents: dict[Address, Agent] = {}
        self._figures: dict[str, dict[str, Any]] = {}
        self._addresses: dict[str, Address] = {}
        for kind, count in kinds:
            self.kinds[kind.name], self.counts[kind.name] = kind, count
            self.totals[kind.name] = self.totals[kind.parent] * count
            self.below[kind.parent].append(kind.name)
        self.size = sum(self.totals.values()) - 1

    def at(self, address: Address) -> Agent:
        """The same object each time."""
        if address not in self._agents:
            parent = self.at(address[:-1]).name if address[1:] else None
            agent = self._agents.setdefault(address, self._copy(address, parent))
            self._addresses[agent.name] = address
        return self._agents[address]

    def address(self, name: str) -> Address:
        """Raises `KeyError` if no agent has that name."""
        if name not in self._addresses:
            match = None if name in self.kinds else _INDEXED.fullmatch(name)
            numbers = [int(number) for number in match[2].split(".")] if match else []
            kind: str | None = match[1] if match else name
            way: list[tuple[str, int]] = []
            while kind is not None:
                copy = numbers.pop() if numbers and self.counts[kind] > 1 else 1
                way.append((kind, min(copy, self.counts[kind])))
                kind = self.kinds[kind].parent
            self.at(tuple(reversed(way)))
        return self._addresses[name]

    def named(self, name: str) -> Agent:
        return self.at(self.address(name))

    def first(self, kind: str) -> Agent:
        """The first copy of a kind in the whole tree."""
        way, above = [(kind, 1)], self.kinds[kind].parent
        while above is not None:
            way.append((above, 1))
            above = self.kinds[above].parent
        return self.at(tuple(reversed(way)))

    def moved(self, name: str, copy: Address, by: int) -> str:
        """The agent that is to a later copy what `name` is to `copy`. One outside it stays."""
        address, (kind, number) = self.address(name), copy[-1]
        if address[: len(copy)] != copy:
            return name
        return self.at((*copy[:-1], (kind, number + by), *address[len(copy) :])).name

    def _copy(self, address: Address, parent: str | None) -> Agent:
        kind = self.kinds[address[-1][0]]
        numbers = ".".join(str(copy) for each, copy in address if self.counts[each] > 1)
        if not numbers:
            return kind
        name = f"{kind.name}[{numbers}]"
        while name in self.kinds:
            name += "'"
        if kind.name not in self._figures:  # `replace` would read them again for each copy.
            self._figures[kind.name] = {x.name: getattr(kind, x.name) for x in fields(kind)}
        own: dict[str, Any] = {"name": name, "parent": parent, "role": kind.role or kind.name}
        return Agent(**self._figures[kind.name] | own)

    def __iter__(self) -> Iterator[Agent]:
        def under(address: Address, parent: str | None) -> Iterator[tuple[Address, str | None]]:
            for kind in self.below.get(address[-1][0] if address else None, ()):
                for copy in range(1, self.counts[kind] + 1):
                    yield (*address, (kind, copy)), parent

        stack = [under((), None)]
        while stack:
            if found := next(stack[-1], None):
                yield (agent := self._copy(*found))
                stack.append(under(found[0], agent.name))
            else:
                stack.pop()

    @cached_property
    def listed(self) -> tuple[Agent, ...]:
        return tuple(iter(self))

    def __getitem__(self, index: Any) -> Any:
        return next(iter(self)) if index == 0 else self.listed[index]

    def __len__(self) -> int:
        return self.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Copies) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[tuple[Agent, int], ...]:
        return tuple(zip(self.kinds.values(), self.counts.values(), strict=True))
