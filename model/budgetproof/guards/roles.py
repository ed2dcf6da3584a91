"""What a design says of each kind of agent, as a guard uses it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from budgetproof.designs import Design
from budgetproof.prices import Model, Rates
from budgetproof.vocabulary import Agent, InputError, Range

_TOKENS = Model("", None, Rates(1, 1, 1, 1))


@dataclass(frozen=True, kw_only=True)
class Role:
    """One kind of agent."""

    name: str
    """As the design file has it. The layers of `delegates` share one."""
    stated: Agent
    """The design's figures, with sizes in tokens."""
    figures: Agent
    """What the keeper is told of each copy."""
    price: Model | None
    children: dict[str, "Role"] = field(default_factory=dict)

    def max_output(self, sent: int, asked: int | None, *, summary: bool = False) -> int:
        """The most that a call which sends this much may generate."""
        agent = self.stated
        if agent.loops:
            most = (summary and agent.summary.most) or agent.max_output
        else:  # `call_cost` covers both ways. An estimate must not squeeze the output to nothing.
            most = max(agent.call_cost.most - sent, -(-agent.call_cost.most // 4))
        if asked is not None:
            return min(asked, most) if most else asked
        if not most:
            raise InputError(
                f"nothing limits what a call of {self.name} generates: give it `output` in the "
                "design, or set the model's max_tokens"
            )
        return most

    def rates(self, sent: int) -> Rates:
        if not (rates := self.price and self.price.rates_at(sent)):
            raise InputError(f"{self.name} calls a model, but the design gives it no price")
        return rates

    def most(self, sent: int, generated: int) -> int:
        """The most that a call can cost. No cache hit is counted on before it has happened."""
        rates = self.rates(sent)
        return sent * max(rates.input, rates.cache_write) + generated * rates.output

    def bill(self, sent: int, generated: int, cache_read: int, cache_write: int) -> int:
        rates = self.rates(sent)
        return (
            max(sent - cache_read - cache_write, 0) * rates.input
            + cache_read * rates.cache_read
            + cache_write * rates.cache_write
            + generated * rates.output
        )


def roles_of(design: Design) -> Mapping[str, Role]:
    """Each kind by its name in `design.kinds`, the root first."""
    roles: dict[str, Role] = {}
    for kind, sized in zip(design.kinds, design.in_tokens().kinds, strict=True):
        agent = kind.agent
        parent = None if agent.parent is None else roles[agent.parent]
        delegate = parent and agent.name.rpartition("/")[0] == parent.name
        role = roles[agent.name] = Role(
            name=parent.name if parent and delegate else agent.name,
            stated=sized.agent,
            # A real agent loops, whatever its design says. Its framework does the compacting, so
            # in the books that is a free trim, and a summariser's call is a call like any other.
            figures=replace(
                agent, loops=True, synthesis=0, sends=0, summary=Range(), reads=(), optional=True
            ),
            price=design.price_of(agent.name) if design.dollars else _TOKENS,
        )
        if parent:
            parent.children[role.name] = role
    return roles
