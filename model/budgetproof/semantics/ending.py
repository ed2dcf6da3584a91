"""What happens whenever an agent ends, however it does."""

from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.terms import Bool, Int, not_, when
from budgetproof.vocabulary import Phase

ENDINGS = ("return", "truncate", "drop", "cancel")


def lose(state: State, agent: Ref, count: Int = 1) -> State:
    return state.add(agent, losses=count, notes=count)


def report(state: State, agent: Ref) -> Int:
    """How many notes an agent hands on."""
    return when(state.world.rule("structured-handoff"), state[agent].notes)


def end(state: State, agent: Ref, phase: Phase, *, ok: Bool, release: Bool = True) -> State:
    """Release an agent's books, and hand its report to its parent."""
    world, parent = state.world, agent.parent
    forgets_spend = agent.figures.has_parent & not_(world.rule("refund-unspent-only"))
    missed = phase != Phase.DONE and not_(agent.figures.optional)
    return (
        state.set(agent, phase=phase, ok=ok)
        .set(agent, only=release, debits=0, results=0, grant=0, reserve=0, slot=0)
        .set(agent, only=forgets_spend, settled=0)
        .add(parent, notes=report(state, agent), tokens_used=state[agent].tokens_used)
        .set(parent, only=world.rule("structured-handoff") & not_(ok), degraded=True)
        .set(parent, only=missed, unsound=True)
        .add(parent, only=state[agent].live, live_children=-1)
    )
