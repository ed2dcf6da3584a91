"""Known steps and states of the model, in the records that the reference gives for its own."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from budgetproof.kernel.rounds import refusal_of
from budgetproof.prices import dollars_text
from budgetproof.reference import BudgetError, Outcome, Run
from budgetproof.semantics.contracts import burned
from budgetproof.semantics.guarantees import GUARANTEES, at_stake
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.record import PER_ITEM, AgentState, Counts
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import CHARGED, OCCUPANCY, PROMISED, billed, occupancy, starts
from budgetproof.terms import Bool, any_of, not_
from budgetproof.vocabulary import Breach, Event
from budgetproof.vocabulary.copies import Copies

_PASSED = {
    "window": "{} holds {} in a window of {}",
    "pool": "{}'s subtree holds {} in a pool of {}",
    "spend": "{}'s subtree was billed {} on a spend of {}",
    "fuel": "{}'s subtree had {} spawns and restarts on a fuel of {}",
}
_LIMITS_OF = {
    "no-overflow": ("window", "pool"),
    "synthesis-fits": ("window", "pool"),
    "spend-bounded": ("spend",),
    "terminates": ("fuel",),
}
_CHECKED = {"breaker": ("fuel",), "call-check": ("spend",)}
_OWN = [
    each.name
    for each in fields(AgentState)
    if each.name not in ("figures", "memo", *PER_ITEM) and not each.name.startswith("other_")
]
_COUNTED = [each.name for each in fields(AgentState) if each.default_factory is Counts]

_Passed = tuple[Node, str, Any, Any, tuple[str, str]]
"""An agent, one of its limits, the amount against it and its size, and those two in words."""


Amount = tuple[str, str | None]
"""The name of a goal about an amount, and the kind that it is about if there is one."""


class Seen(NamedTuple):
    """What came of a possible event."""

    refusal: BudgetError | None
    breaches: list[Breach]
    held: list[tuple[str, Any]]
    """What its agent and that one's parent now hold. A looping agent counts only at its calls."""
    pooled: list[tuple[str, Any]]
    """What each pool in its agent's line holds."""
    billed: list[tuple[str, Any]]
    """To the whole tree, and under each `spend` in its agent's line."""

    def amounts(self, copies: Copies) -> Iterator[tuple[Amount, int, Breach | None]]:
        """Each bill and peak, and each broken guarantee's excess over a limit, or else 1."""
        for goal, found in (("bill", self.billed), ("peak", self.held), ("pool-peak", self.pooled)):
            for name, amount in found:
                yield (goal, copies.address(name)[-1][0]), amount, None
        for each in self.breaches:
            yield (each.guarantee, None), max((each.tokens or 0) - (each.limit or 0), 1), each

    @staticmethod
    def on_reference(run: Run, event: Event, outcome: Outcome) -> "Seen":
        line = [run.monitor.truths[event.agent]]
        while parent := line[-1].parent:
            line.append(parent)
        paying = (x for x in line if x.agent.spend is not None or not x.parent)
        return Seen(
            outcome.refusal,
            list(outcome.breaches),
            [(x.agent.name, x.occupancy) for x in line[:2] if x.flying or not x.agent.loops],
            [(x.agent.name, x.occupancy_pool) for x in line if x.agent.pool is not None],
            [(x.agent.name, x.billed_subtree) for x in paying],
        )

    @staticmethod
    def on_model(taken: Step, guarantees: Iterable[str] = GUARANTEES) -> "Seen":
        rule, line, after = refusal_of(taken), [x for _, x in taken.move.agent.line], taken.after
        paying = (node for node in line if _is(node, "has_spend") or node is line[-1])
        return Seen(
            refusal(taken, rule) if rule else None,
            list(breaches(taken, guarantees)),
            [(node.name, occupancy(after[node])) for node in line[:2] if judged(after, node)],
            [(x.name, OCCUPANCY.in_pool(after, x)) for x in line if _is(x, "has_pool")],
            [(node.name, after.subtree(node, billed)) for node in paying],
        )


def judged(state: State, node: Node) -> bool:
    """Whether an agent's window is judged in a known state."""
    return bool(state[node].flying or not _is(node, "loops"))


def _is(node: Node, figure: str) -> bool:
    return bool(getattr(node.figures, figure))


def breaks(goal: Property, taken: Step, after: State | None = None) -> Bool:
    """Whether a step of a known agent breaks a property."""
    if isinstance(goal, Always):
        state = after or taken.after
        return any_of(
            *(not_(goal.holds(state, node)) for node in at_stake(goal, state, taken.move.agent))
        )
    return not_(goal.at(taken))


def snapshot(state: State, node: Node) -> dict[str, Any]:
    """An agent's state by SPEC.md's names, with its sums. It leaves out what it holds."""
    record = vars(state[node])
    found = {name: record[name] for name in _OWN}
    for name in _COUNTED:
        found[name] = {key: n for key, n in record[name].items() if n}
    return found | {
        "occupancy": OCCUPANCY.in_window(state, node),
        "occupancy_pool": OCCUPANCY.in_pool(state, node),
        "charged_window": CHARGED.in_window(state, node),
        "charged_pool": CHARGED.in_pool(state, node),
        "promised_window": PROMISED.in_window(state, node),
        "promised_pool": PROMISED.in_pool(state, node),
        "billed_subtree": state.subtree(node, billed),
    }


def subtree_sums(state: State, node: Node) -> dict[str, Any]:
    """What a story needs beside a snapshot, to show an agent's spend and fuel."""
    sums = {f"{x.__name__}_subtree": state.subtree(node, x) for x in (settled, starts, burned)}
    return sums | {"reserved_subtree": state.subtree(node, committed) - sums["settled_subtree"]}


def breaches(taken: Step, guarantees: Iterable[str]) -> Iterator[Breach]:
    """Which of some guarantees a known step breaks, with the limit that it passes."""
    for name in guarantees:
        if breaks(GUARANTEES[name], taken):
            goal, agent = GUARANTEES[name], taken.move.agent.line[0][1].name
            passed = [
                Breach(name, node.name, _PASSED[kind].format(node.name, *words), used, limit)
                for node, kind, used, limit, words in _passed(taken, _LIMITS_OF.get(name, ()), 0)
                if not isinstance(goal, Always) or not goal.holds(taken.after, node)
            ]
            yield from passed or [Breach(name, agent, f"at this {taken.move.kind} of {agent}")]


def refusal(taken: Step, rule: str) -> BudgetError:
    """Why a known step is refused, with the first limit that its books would pass."""
    agent = taken.move.agent.line[0][1].name
    what = f"{agent}'s {taken.move.kind} is refused"
    kinds = _CHECKED.get(rule, ("window", "pool") if taken.refused_for_room else ())
    for node, kind, used, limit, words in _passed(taken, kinds, 1 if rule == "conservation" else 2):
        message = f"{what}: {node.name}'s {kind} would be at {words[0]} of {words[1]}"
        return BudgetError(message, rule, agent, ancestor=node.name, tokens=used, limit=limit)
    return BudgetError(what, rule, agent)


def _passed(taken: Step, kinds: Iterable[str], by: int) -> Iterator[_Passed]:
    """The limits in the line that the event passes: truly (0), as charged (1) or promised (2)."""
    state = taken.attempt if by else taken.after
    tally = (OCCUPANCY, CHARGED, PROMISED)[by]
    for _, node in taken.move.agent.line:
        for kind in kinds:
            if _is(node, f"has_{kind}") and (by or kind != "window" or judged(state, node)):
                if kind in ("window", "pool"):
                    used = getattr(tally, f"in_{kind}")(state, node)
                elif kind == "spend":
                    used = state.subtree(node, committed if by else billed)
                else:
                    used = state.subtree(node, starts) - 1
                if used > (limit := getattr(node.figures, kind)):
                    text = (
                        dollars_text if kind == "spend" and _is(node, "dollars") else "{:,}".format
                    )
                    yield node, kind, used, limit, (text(used), text(limit))
