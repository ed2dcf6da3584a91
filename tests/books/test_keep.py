"""The entry `Keep` does to the spend books what two events of the model would do."""

import random
from collections import Counter
from contextlib import suppress

from budgetproof import Agent, Keeper, SpendLimitError
from budgetproof.books.entries import Close, Keep, Open, Start, Used
from budgetproof.books.state import State
from budgetproof.designs import parse_design
from budgetproof.guards.policy import Policy
from budgetproof.reference.spend import check_call

DESIGN = """
agents.lead = { spend = 1_000 }
agents.middle = { parent = "lead", spend = 400 }
agents.leaf = { parent = "middle" }
agents.other = { parent = "lead" }
"""
PARENTS = {"lead": None, "middle": "lead", "leaf": "middle", "other": "lead"}
LIMITS = Policy(parse_design(DESIGN, "-"), tool_call=0).limits


def spend_books(keeper):
    accounts = (keeper._machine.accounts[name] for name in PARENTS)
    return [
        (x.kept_back, x.kept_back_subtree, x.settled_subtree, x.reserved_subtree) for x in accounts
    ]


def after_an_empty_child(keeper, parent, cost):
    """A copy in which a spawn has named this cost, or `None` if that is refused."""
    twin = Keeper.from_json(keeper.to_json())
    with suppress(SpendLimitError):
        twin.spawn(Agent(name="empty", parent=parent, optional=True), cost=cost)
        twin.deliver("empty", 0)
        return twin
    return None


def keep(state, name, cost):
    """Checks the entry against the model, and gives what it did."""
    before, account = Keeper.from_json(state.keeper.to_json()), state.machine.accounts[name]
    earlier = account.kept_back
    state.apply(Keep(agent=name, cost=cost), 0, "")
    kept = account.kept_back
    assert spend_books(after_an_empty_child(before, name, kept)) == spend_books(state.keeper)
    if kept != cost:  # It is the most that a spawn could have named.
        assert kept < cost
        assert after_an_empty_child(before, name, kept + 1) is None
    return "short" if kept < cost else "raised" if kept > earlier else "lowered"


def test_a_keep_is_the_spawn_and_return_of_an_empty_child():
    seen = Counter()
    for seed in range(8):
        rng, state = random.Random(seed), State(lambda *ended: None)
        state.apply(LIMITS, 0, "")
        for name, parent in PARENTS.items():
            state.apply(Start(agent=name, kind=name, parent=parent), 0, "")
        for _ in range(25):
            name, amount = rng.choice([*PARENTS]), rng.randrange(300)
            account = state.machine.accounts[name]
            if rng.random() < 0.6:
                seen[keep(state, name, amount)] += 1
            elif account.flying:
                used = Used(input=min(amount, account.maximum))
                state.apply(Close(agent=name, call="", used=used), 0, "")
            elif check_call(state.machine, account, amount):
                assert amount > account.kept_back
                seen["refused"] += 1
            else:
                state.apply(Open(agent=name, call="", most=amount, tokens=amount), 0, "")
    assert seen.keys() == {"raised", "lowered", "short", "refused"}
