"""Seeded random schedules, with every running total worked out again from its definition."""

from random import Random

from budgetproof import ALL, Agent, Item, Phase
from budgetproof.reference import Run
from budgetproof.vocabulary import EVENTS, FAULTS, MODES, Event, Tree

ITEMS = (Item("x", 5, handle=1), Item("y", 3))
KINDS = [*EVENTS, *["spawn"] * 8, *["work", "return", "hydrate"] * 2]
RECORDED = {"deferred", "unjoined", "unpaid", "shortfall", "starved", "phase", "stage"}


def some_tree(random):
    agents = []
    for number in range(random.randint(2, 5)):
        limits = {
            key: random.choice([None, random.randint(4, 25)]) for key in ("window", "pool", "spend")
        }
        amounts = {key: random.randint(0, 4) for key in ("overhead", "floor", "slice", "synthesis")}
        agent = Agent(
            name=f"n{number}",
            parent=random.choice(agents).name if agents else None,
            role=random.choice("pq"),
            after=random.choice([(), (), ("p",)]),
            optional=random.random() < 0.3,
            slots=random.choice([None, None, 1, 2]),
            loops=random.random() < 0.3,
            inherits=random.random() < 0.3,
            fuel=random.choice([None, 3]),
            **limits,
            **amounts,
        )
        agents.append(agent)
    return Tree(tuple(agents), ITEMS)


def walk(random, run):
    """Each event of a schedule, with the run before it and its outcome."""
    names = [agent.name for agent in run.tree.agents]
    for _ in range(300):
        kind, agent, subject = random.choice(KINDS), random.choice(names), random.choice(names)
        event = Event(
            kind, agent, random.randint(0, 9), random.choice("xy"), subject, random.randint(0, 1)
        )
        ends_early = kind in ("drop", "cancel") and random.random() < 0.7
        state = run.snapshot(agent)
        bill = event.tokens + state["sent"] * (kind == "answer")
        overruns = kind in ("settle", "abort", "answer") and bill > state["maximum"]
        if not (ends_early or overruns) and not run.obstacle(event, behaviour=False):
            yield event, run.copy(), run.apply(event, behaviour=False)


def sums(tree, states, agent):
    def below(name):
        children = [each.name for each in tree.agents if each.parent == name]
        return children + [lower for each in children for lower in below(each)]

    def own(state):
        return max(state["debits"], state["grant"]) + state["results"] + state["reserve"]

    state, lower = states[agent.name], [states[name] for name in below(agent.name)]
    slots = sum(states[each.name]["slot"] for each in tree.agents if each.parent == agent.name)
    held = sum(item.tokens for item in ITEMS if item.name in state["holds"]) + len(state["handles"])
    used = agent.overhead + state["work"] + held + agent.synthesis * state["joined"]
    used += state["inherited"] + state["transcript"] + state["room"]
    live = Phase.RUNNING <= state["phase"] <= Phase.FAILED
    return {
        "occupancy": (used + state["received"]) * live,
        "occupancy_pool": sum(each["occupancy"] for each in [state, *lower]),
        "charged_pool": sum(each["debits"] + each["results"] for each in [state, *lower]),
        "promised_window": own(state) + slots,
        "promised_pool": own(state) + sum(max(own(each), each["slot"]) for each in lower),
        "billed_subtree": sum(each["billed"] for each in [state, *lower]),
    }


def snapshots(run):
    return {agent.name: run.snapshot(agent.name) for agent in run.tree.agents}


def test_the_full_rules_break_no_guarantee():
    accepted, refusing = set(), set()
    for seed in range(300):
        random = Random(seed)
        for event, _, outcome in walk(random, Run(some_tree(random), ALL)):
            assert outcome.breaches == [], seed
            if outcome.refusal:
                refusing.add(outcome.refusal.rule)
            else:
                accepted.add(event.kind)
    assert accepted == set(EVENTS)
    assert len(refusing) >= 10


def test_totals_refusals_and_copies_under_any_rules_and_faults():
    for seed in range(150):
        random = Random(seed)
        rules = ALL.but(
            **{rule: random.choice(modes + modes[-1:]) for rule, modes in MODES.items()}
        )
        faults = frozenset(fault for fault in FAULTS if random.random() < 0.15)
        run = Run(some_tree(random), rules, faults)
        for event, before, outcome in walk(random, run):
            old, new = snapshots(before), snapshots(run)
            for agent in run.tree.agents:
                assert sums(run.tree, new, agent).items() <= new[agent.name].items(), seed
                if outcome.refusal and "debit-then-raise" not in faults:
                    changed = {
                        key for key, now in new[agent.name].items() if now != old[agent.name][key]
                    }
                    assert changed <= RECORDED, seed
            assert old == new or before.key() != run.key(), seed
            assert before.apply(event, behaviour=False).breaches == outcome.breaches, seed
            assert {before.key()} == {run.key()}, seed
