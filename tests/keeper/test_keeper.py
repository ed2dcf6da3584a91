import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from budgetproof import Agent, BudgetError, ImpossibleEventError, InputError, Item, Keeper
from tests.reference.support import child, lead, started


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("work", ("lead", -1), "tokens must be a whole number"),
        ("work", ("lead", 1.5), "tokens must be a whole number"),
        ("work", ("lead", True), "tokens must be a whole number"),
        ("work", ("nobody", 1), "no agent is called 'nobody'"),
        ("hydrate", ("lead", "nothing"), "no item is called 'nothing'"),
        ("hydrate", ("lead", ["doc"]), "no item is called"),
        ("take_handle", ("lead", "doc"), "has no handle size"),
        ("evict", ("lead", "doc"), "does not hold doc"),
        ("settle", ("lead", 0), "no call in flight"),
        ("deliver", ("a", 0, "text"), "tuple or list of strings"),
        ("join", ("lead",), "its child a is running"),
        ("spawn", ("a",), "a is running, not waiting"),
        ("spawn", (child("a", floor=1),), "already declared"),
        ("spawn", (child("b", "nobody"),), "is not declared"),
        ("spawn", (child("b", floor=-1),), "b: floor must be"),
        ("spawn", (child("b", after="a"),), "b: after must be"),
        ("spawn", (Agent(name="b"),), "lead is the root"),
        ("spawn", (None,), "expected an Agent"),
        ("store", (Item("doc", 6),), "already stored"),
        ("store", (Item("new", "6"),), "new: tokens must be"),
        ("handoff", ("a",), "once it has ended"),
        ("shares", ("nobody",), "no agent"),
        ("entry", ("nothing",), "no item"),
    ],
)
def test_misuse_is_named_and_changes_nothing(method, arguments, message):
    keeper = started(lead(overhead=1), child("a", floor=2), items=[Item("doc", 5)])
    before = keeper.balance("lead")
    with pytest.raises(InputError, match=message):
        getattr(keeper, method)(*arguments)
    assert keeper.balance("lead") == before
    keeper.deliver("a", 0)
    keeper.deliver("lead", 0)


def test_an_impossible_spawn_declares_nobody():
    keeper = started(lead())
    keeper.join("lead")
    with pytest.raises(ImpossibleEventError, match="its parent lead has joined"):
        keeper.spawn(child("late"))
    keeper.deliver("lead", 0)


def test_a_declared_child_is_awaited_unless_it_is_optional():
    keeper = started(lead())
    keeper.declare(child("spare", optional=True))
    keeper.declare(child("a"))
    with pytest.raises(ImpossibleEventError, match="its child a is waiting"):
        keeper.join("lead")
    keeper.drop("a")
    keeper.join("lead")


def test_a_refusal_can_cross_processes():
    with pytest.raises(BudgetError) as caught:
        started(lead(window=1)).work("lead", 3)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.excess) == (caught.type, str(caught.value), 2)


def test_threads_take_exactly_the_pool_and_the_spend():
    keeper = Keeper()
    keeper.spawn(lead(pool=2_000, spend=3_000))

    def take(name):
        drawn = paid = 0
        keeper.spawn(child(name, overhead=0))
        for _ in range(500):
            with suppress(BudgetError):
                keeper.work(name, 1)
                drawn += 1
            with suppress(BudgetError):
                keeper.begin(name, 1)
                keeper.settle(name, 1)
                paid += 1
            assert keeper.balance("lead").charged_pool <= 2_000
        return drawn, paid

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            taken = list(pool.map(take, "abcdefgh"))
    finally:
        sys.setswitchinterval(interval)
    balance = keeper.balance("lead")
    assert [sum(column) for column in zip(*taken, strict=True)] == [2_000, 3_000]
    assert (balance.charged_pool, balance.settled_subtree) == (2_000, 3_000)


def test_running_events_loads_no_solver_and_no_pydantic():
    program = (
        "import sys, budgetproof as b; k = b.Keeper(); k.spawn(b.Agent(name='a'));"
        "k.deliver('a', 0); print({'z3', 'cvc5', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("first", [0, 2])
def test_the_manuals_example_prints_what_it_says(first, capsys):
    page = (Path(__file__).parents[2] / "docs" / "keeper.md").read_text(encoding="utf-8")
    program, output = re.findall(r"```(?:python|text)\n(.*?)```", page, re.DOTALL)[first:][:2]
    exec(program, {})
    assert capsys.readouterr().out == output
