"""The project's own keeper, behind the adapter protocol."""

from typing import Any

from budgetproof.conformance.protocol import COUNTS, LIMITS
from budgetproof.keeper import Keeper
from budgetproof.reference import BudgetError, ImpossibleEventError, Run
from budgetproof.vocabulary import ALL, Agent, Item, Rules, Tree


def _forward(method: str) -> Any:
    """The keeper's method of that name, which takes agents and items by their names."""

    def forward(self: "Reference", *arguments: Agent | Item | int) -> None:
        names = (each if isinstance(each, int) else each.name for each in arguments)
        getattr(self.keeper, method)(*names)

    return forward


def _priced(method: str) -> Any:
    def forward(self: "Reference", agent: Agent, tokens: int, cost: int) -> None:
        getattr(self.keeper, method)(agent.name, tokens, cost=cost)

    return forward


class Reference:
    limits = (*LIMITS, *COUNTS)
    refusals = (BudgetError, ImpossibleEventError)

    def __init__(self, tree: Tree, rules: Rules = ALL, faults: frozenset[str] = frozenset()):
        self.keeper = Keeper.of(Run(tree, rules, faults))
        self._cut_off = False

    spawn, work, turn, join = map(_forward, ["spawn", "work", "turn", "join"])
    hydrate, take_handle = map(_forward, ["hydrate", "take_handle"])
    resolve, evict, truncate, grade = map(_forward, ["resolve", "evict", "truncate", "grade"])
    fail, retry, redispatch, drop = map(_forward, ["fail", "retry", "redispatch", "drop"])
    begin, settle, abort, cancel = map(_forward, ["begin", "settle", "abort", "cancel"])
    loop_call, loop_compact = map(_priced, ["call", "compact"])
    loop_tools = _forward("tools")

    def cut_off(self, agent: Agent) -> None:
        self._cut_off = True

    def loop_answer(self, agent: Agent, tokens: int, cost: int) -> None:
        cut_off, self._cut_off = self._cut_off, False
        self.keeper.answer(agent.name, tokens, cost=cost, cut_off=cut_off)

    def deliver(self, agent: Agent, tokens: int, unresolved: int) -> None:
        self.keeper.deliver(agent.name, tokens, ["unresolved"] * unresolved)

    def charged(self, agent: Agent) -> int:
        return self.keeper.balance(agent.name).charged_window

    def settled(self, agent: Agent) -> int:
        return self.keeper.balance(agent.name).settled_subtree

    def reserved(self, agent: Agent) -> int:
        balance = self.keeper.balance(agent.name)
        return balance.promised_pool + balance.reserved_subtree

    def ok(self, agent: Agent) -> bool:
        return self.keeper.handoff(agent.name).status == "ok"

    def unresolved(self, agent: Agent) -> int:
        return len(self.keeper.handoff(agent.name).unresolved)
