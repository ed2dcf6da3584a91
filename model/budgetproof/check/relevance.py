"""Whether a design gives a guarantee anything to judge.

Every guarantee is decided all the same. This only keeps an empty proof from being shown as one, so
a mistake here cannot hide a violation.
"""

from functools import lru_cache

from budgetproof.designs import Design
from budgetproof.results import Result
from budgetproof.semantics.trees import traits_of
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK, Agent


def applies(design: Design, result: Result) -> bool:
    """False of a proof about nothing."""
    return result.applies and (result.verdict != "proved" or speaks_of(design, result.id))


def speaks_of(design: Design, name: str) -> bool:
    return _subjects(design).get(name, True)


def can_restart(design: Design) -> bool:
    """Whether some agent can be retried, or be sent back for a smaller result."""
    traits = traits_of([kind.agent for kind in design.kinds], design.items)
    return "failure" in traits or (
        "over-returns" in traits and design.rules.over_return != "accept"
    )


def limited(design: Design) -> set[str]:
    """The kinds that have a window, or are inside a pool."""
    pooled: set[str] = set()
    for agent in (kind.agent for kind in design.kinds):
        if agent.pool is not None or agent.parent in pooled:
            pooled.add(agent.name)
    return pooled | {kind.agent.name for kind in design.kinds if kind.agent.window is not None}


@lru_cache(8)
def _subjects(design: Design) -> dict[str, bool]:
    """For each guarantee, whether the design has what it speaks of."""
    agents, rules = [kind.agent for kind in design.kinds], design.rules
    traits, confined = traits_of(agents, design.items), limited(design)
    receiving = {agent.parent for agent in agents if agent.returns.most}
    sizes = {item.name: item.tokens for item in design.items}

    def joins(agent: Agent) -> bool:
        return not agent.loops and (agent.synthesis > 0 or agent.name in receiving)

    def has_floor(agent: Agent) -> bool:
        """Above what it holds anyway, which `no-overflow` judges."""
        held = agent.overhead + agent.work.least + sum(sizes[x] for x in agent.reads)
        return agent.floor > held + agent.max_output

    denies_room = bool(confined) and (rules.conservation == "operation" or rules.check_synthesis)
    claims = "over-returns" in traits and rules.over_return == "claim"
    admits = rules.admit_by_floor or rules.reserve_children
    refuses_room = denies_room or (bool(confined) and (admits or claims))
    spend_limits = any(agent.spend is not None for agent in agents) and "calls" in traits
    refuses = (
        refuses_room
        or (bool(confined) and rules.conservation != "off")
        or (spend_limits and (rules.call_check != "off" or rules.reserve_calls))
        or ("over-returns" in traits and rules.over_return != "accept")
        or ("inputs" in traits and rules.wait_for_inputs)
        or rules.breaker != "off"
    )
    waits = refuses or any(agent.slots is not None for agent in agents)
    loses = refuses or bool({"failure", "cancellation", "cut-offs"} & traits)
    return {
        "no-overflow": bool(confined),
        "floors-honoured": denies_room,
        "synthesis-fits": any(joins(x) for x in agents if x.name in confined),
        "no-false-pass": loses
        or "inputs" in traits
        or any(has_floor(x) for x in agents if x.name in confined),
        "nothing-silent": loses,
        "spend-bounded": spend_limits,
        "no-leak": "cancellation" in traits
        or ("failure" in traits and (rules.keeps_books or "slots" in traits)),
        "no-needless-refusal": refuses_room,
        "no-self-grading": "grading" in traits,
        "terminates": can_restart(design)
        or bool(design.frontier)
        or any(x.fuel is not None and x.fuel < design.size - 1 for x in agents),
        "compaction-helps": any(agent.compact_at is not None for agent in agents),
        CAN_FINISH: waits,
        NEVER_STUCK: waits,
    }
