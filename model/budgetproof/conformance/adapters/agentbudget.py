"""agentbudget: a session for each agent, and a token as one unit of cost."""

from importlib.metadata import version
from math import inf

from agentbudget import AgentBudget, BudgetExhausted, BudgetSession

from budgetproof.conformance import RefusedError, UnsupportedError
from budgetproof.vocabulary import Agent, Tree


class AgentBudgetSessions:
    about = (
        f"agentbudget {version('agentbudget')}. A child session is capped when it opens, and is"
        " charged to its parent when it ends, as documented."
    )
    limits = ("spend",)
    refusals = (BudgetExhausted,)

    def __init__(self, tree: Tree) -> None:
        self.sessions: dict[str, BudgetSession] = {}

    def spawn(self, agent: Agent) -> None:
        limit = inf if agent.spend is None else agent.spend
        if agent.parent is not None:
            session = self.sessions[agent.parent].child_session(max_spend=limit)
        elif limit:
            session = AgentBudget(max_spend=limit).session()
        else:
            raise UnsupportedError("a budget must be above 0")
        self.sessions[agent.name] = session.__enter__()

    def begin(self, agent: Agent, tokens: int) -> None:
        if self.sessions[agent.name].would_exceed(tokens):
            raise RefusedError("would_exceed is true")

    def settle(self, agent: Agent, tokens: int) -> None:
        self.sessions[agent.name].track(None, cost=tokens)

    abort = settle

    def deliver(self, agent: Agent, tokens: int, unresolved: int) -> None:
        self.sessions[agent.name].__exit__(None, None, None)
