"""Whose request this is: its account, its run and its agent, by its headers."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from budgetproof.designs import Design
from budgetproof.designs.guarded import NEED_ENDINGS
from budgetproof.guards import AgentRun, Guard, ModelCall
from budgetproof.guards.roles import Role
from budgetproof.vocabulary import InputError, suggestion

NAMING_HEADERS = (
    *("x-budgetproof-account", "x-budgetproof-run", "x-budgetproof-agent"),
    *("x-claude-code-session-id", "x-claude-code-agent-id", "x-claude-code-agent-type"),
    *("x-claude-code-parent-agent-id", "session-id", "thread-id", "x-openai-subagent"),
    "x-codex-parent-thread-id",
)
_REMEMBERED = 2_000
"""The agents whose last request is remembered, which makes the bound of their next one tighter."""


class _Subagent(NamedTuple):
    """As Claude Code and Codex name one."""

    id: str
    type: str
    parent: str


class Callers(Guard):
    """HTTP does not say when an agent ends, so each lasts as long as its run."""

    def __init__(self, design: Design, books: str, timeout: float) -> None:
        for kind in design.resuming.kinds:
            for key in set(NEED_ENDINGS) & set(design.stated(kind.agent.name)):
                raise InputError(
                    f"{design.source}: agents.{kind.agent.name}.{key}: a gateway cannot keep it, "
                    "since HTTP does not tell when an agent ends; remove it, or use a Guard"
                )
        super().__init__(design, books=books, timeout=timeout)
        self.background: dict[str, ModelCall] = {}
        self._known: OrderedDict[str, AgentRun] = OrderedDict()

    async def find(self, headers: Mapping[str, str]) -> AgentRun:
        """The agent of a request. It is started, as is its run, if this is its first."""
        session = headers.get("x-claude-code-session-id") or headers.get("session-id", "")
        account = headers.get("x-budgetproof-account", "")
        root = self._root(account, headers.get("x-budgetproof-run") or session)
        root.tree.background = self.background
        if path := headers.get("x-budgetproof-agent"):
            steps = self._steps(path)
            agent = await self._started(root)
            for role, label in steps:
                agent = await self._child(agent, role, f"{agent.name}/{role.name}[{label!r}]")
            return agent
        root = await self._started(root)
        if (named := _subagent(headers)) is None:
            return root
        if known := self._in_books(root, named.id):
            return known
        parent = self._in_books(root, named.parent) or root
        kind = _role_for(parent.role, named.type)
        return await self._child(parent, kind, _name(root, named.id)) if kind else parent

    def forget(self) -> None:
        """A run that we remember has ended."""
        self._known.clear()

    def flush(self) -> None:
        self._books().flush()

    def check_books(self) -> None:
        self._books().turn(lambda state: None)

    def _steps(self, path: str) -> list[tuple[Role, str]]:
        role, steps = self._policy.root, []
        first, *rest = (part.strip().partition(":") for part in path.strip("/").split("/"))
        if first[0] != role.name:
            raise InputError(f"x-budgetproof-agent must begin with {role.name!r}, not {first[0]!r}")
        for kind, _, label in rest:
            if kind not in role.children:
                hint = suggestion(kind, role.children)
                raise InputError(f"x-budgetproof-agent: {role.name} has no child {kind!r}{hint}")
            steps.append((role := role.children[kind], label))
        return steps

    def _in_books(self, root: AgentRun, agent_id: str) -> AgentRun | None:
        """Another gateway may have started it."""
        name = _name(root, agent_id)
        if agent_id and name not in self._known:
            seat = root.tree.books.turn(lambda state: state.seats.get(name))
            if seat and (role := self._policy.roles.get(seat.kind)):
                self._remember(AgentRun(root.tree, role, name, None, lasting=True))
        return self._known.get(name)

    async def _child(self, parent: AgentRun, role: Role, name: str) -> AgentRun:
        return await self._started(AgentRun(parent.tree, role, name, parent.name, lasting=True))

    async def _started(self, agent: AgentRun) -> AgentRun:
        if agent.name not in self._known:
            async with agent:
                pass
        return self._remember(self._known.get(agent.name, agent))

    def _remember(self, agent: AgentRun) -> AgentRun:
        agent.tree.refusals.clear()  # Each was sent to its client.
        self._known[agent.name] = agent
        self._known.move_to_end(agent.name)
        if len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
        return agent


def _name(root: AgentRun, agent_id: str) -> str:
    return f"{root.name}/[{agent_id!r}]"


def _subagent(headers: Mapping[str, str]) -> _Subagent | None:
    if agent := headers.get("x-claude-code-agent-id"):
        kind, parent = "x-claude-code-agent-type", "x-claude-code-parent-agent-id"
        return _Subagent(agent, headers.get(kind, ""), headers.get(parent, ""))
    if (parent := headers.get("x-codex-parent-thread-id", "")) and "thread-id" in headers:
        return _Subagent(headers["thread-id"], headers.get("x-openai-subagent", ""), parent)
    return None


def _role_for(parent: Role, kind: str) -> Role | None:
    """The child of that name, or else the only one. With none, the calls are the parent's own."""
    if kind in parent.children or len(parent.children) <= 1:
        return parent.children.get(kind) or next(iter(parent.children.values()), None)
    raise InputError(
        f"the design gives {parent.name} no child called {kind!r}, only "
        f"{', '.join(parent.children)}; name its kinds after the client's types of subagent"
    )
