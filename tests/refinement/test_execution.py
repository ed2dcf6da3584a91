"""Symbolic execution gives what Python gives, on every input of some small programs."""

from itertools import product

import pytest

from budgetproof.refinement.execution import Execution, current, summarised
from budgetproof.refinement.products import linear
from budgetproof.refinement.values import cases, lift, term_of
from budgetproof.solver import Solvers
from budgetproof.terms import BoolTerm, IntTerm, evaluate, implies

larger = summarised(max)


@summarised
def spend(amount):
    store = current().store
    if amount > store["left"]:
        return "short", amount - store["left"]
    current().write("left", store["left"] - amount)
    return None if amount else ("nothing", 0)


@summarised
def positives(*amounts):
    return [amount for amount in amounts if amount > 0]


def arithmetic(x, y, flag):
    return (2 * x - y + flag) * -y + (3 - x) * (x != y) + (flag | (x >= y)) - ((x < 1) & flag)


def state_between_calls(x, y, flag):
    refused = spend(x) or (flag and spend(y)) or spend(1)
    return refused[1] + (refused[0] == "short") if refused else current().store["left"]


def a_result_that_the_caller_changes(x, y, flag):
    found = positives(x, y)
    found += [5] if flag else [7, 7]
    return sum(found)


def an_argument_that_is_used_up(x, y, flag):
    return larger(each + flag for each in (x, y, 1))


def a_loop_that_may_raise(x, y, flag):
    for number in range(3):
        if larger(x, y) == number:
            return [4, 5][number] if flag else "low"
    return "high"


@pytest.mark.parametrize(
    "program",
    [
        arithmetic,
        state_between_calls,
        a_result_that_the_caller_changes,
        an_argument_that_is_used_up,
        a_loop_that_may_raise,
    ],
)
def test_exactly_one_outcome_holds_and_it_is_pythons(program):
    def outcomes(*arguments, merging):
        execution = Execution(merging=merging)
        execution.write("left", 3)
        return execution.outcomes(lambda: program(*map(lift, arguments)))

    def concrete(outcome, values):
        left = evaluate(term_of(outcome.writes.get("left", 3)), values, {})
        if outcome.raised:
            return type(outcome.value), left
        if hasattr(outcome.value, "cases") or isinstance(outcome.value, str):
            return [
                x for x, test in cases(outcome.value).items() if evaluate(test, values, {})
            ], left
        return evaluate(term_of(outcome.value), values, {}), left

    symbolic = outcomes(IntTerm("x"), IntTerm("y"), BoolTerm("flag"), merging=True)
    for x, y, flag in product(range(-1, 5), range(-1, 5), (False, True)):
        values = {"x": x, "y": y, "flag": flag}
        (holding,) = (each for each in symbolic if evaluate(each.test, values, {}))
        (plain,) = outcomes(x, y, flag, merging=False)
        assert concrete(holding, values) == concrete(plain, values), values


def test_a_goal_without_its_products_is_no_easier():
    x, y, z = map(IntTerm, "xyz")
    with Solvers(1) as solvers:

        def valid(goal):
            return solvers.run(lambda solver: solver.prove("goal", linear(goal)))

        assert valid(implies(y == z, x * y == z * x))
        assert not valid(x * y == x * z)
        assert not valid(x * y >= 0)
