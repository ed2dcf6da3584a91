"""ai-agent-contracts: a subcontract for each child, from its spawn to its return."""

# The library is absent before Python 3.12.
# mypy: disable-error-code="import-not-found"

from importlib.metadata import version

from agent_contracts import Contract, ResourceConstraints
from agent_contracts.core.delegation import ConservationViolationError, ContractingCapability

from budgetproof.conformance import RefusedError, UnsupportedError
from budgetproof.vocabulary import Agent, Tree


class AgentContracts:
    about = f"ai-agent-contracts {version('ai-agent-contracts')}, through ContractingCapability."
    limits = ("spend",)
    refusals = (ConservationViolationError,)

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.holders: dict[str, ContractingCapability] = {}

    def grant(self, agent: Agent) -> int:
        """Its limit, or else the most that its subtree can be billed."""
        if agent.spend is not None:
            return agent.spend
        children = (each for each in self.tree.agents if each.parent == agent.name)
        return agent.calls.most * agent.call_cost.most + sum(map(self.grant, children))

    def spawn(self, agent: Agent) -> None:
        if agent.parent is None:
            resources = ResourceConstraints(tokens=agent.spend)
            contract = Contract(id=agent.name, name=agent.name, resources=resources)
        elif agent.spend == 0:
            raise UnsupportedError("a grant of 0 means no limit")
        else:
            parent = self.holders[agent.parent]
            contract = parent.create_subcontract(agent.name, tokens=self.grant(agent))
        self.holders[agent.name] = ContractingCapability(contract)

    def begin(self, agent: Agent, tokens: int) -> None:
        if not self.holders[agent.name].can_allocate(tokens=tokens):
            raise RefusedError("can_allocate is false")

    def settle(self, agent: Agent, tokens: int) -> None:
        monitor = self.holders[agent.name].parent_monitor
        monitor.usage.add_tokens(tokens)
        if monitor.is_violated():
            raise RefusedError("is_violated is true")

    abort = settle

    def deliver(self, agent: Agent, tokens: int, unresolved: int) -> None:
        if agent.parent is not None:
            self.holders[agent.parent].release_allocation(agent.name)
