"""One token either side of a boundary flips the verdict, at any depth and width."""

import pytest

from budgetproof.check.designs import check
from budgetproof.designs import parse_design
from budgetproof.search.shrink import shrink


@pytest.fixture
def decide(solvers, prover):
    def one(text, guarantee):
        return check(solvers, prover, [(parse_design(text, "test"), guarantee)], fixes=False)[0]

    return one


def layers(depth, top="", last="", rules=""):
    """Two of each below the root. Each holds 10 to 15, returns up to 4 and joins with 3."""
    body = "overhead = 10\nwork = [0, 5]\nreturns = [1, 4]\ncalls = [1, 2]\ncall_cost = [1, 7]\n"
    tables = [f"[agents.a0]\n{top}\nsynthesis = 3\n{body}"]
    for n in range(1, depth + 1):
        extra = f"synthesis = 3\n{last if n == depth - 1 else ''}" if n < depth else ""
        tables.append(f'[agents.a{n}]\nparent = "a{n - 1}"\ncount = 2\n{extra}\n{body}')
    return "".join(tables) + f"[rules]\n{rules}"


@pytest.mark.parametrize("depth", [2, 3, 6])
@pytest.mark.parametrize(
    ("guarantee", "where", "key", "most"),
    [
        ("no-overflow", "last", "window", lambda agents: 15 + 2 * 4 + 3),
        ("no-overflow", "top", "pool", lambda agents: 15 * agents),
        ("synthesis-fits", "top", "pool", lambda agents: 15 * agents - 2 * 15 + 2 * 4 + 3),
        ("spend-bounded", "top", "spend", lambda agents: 14 * agents),
    ],
)
def test_one_token_flips_the_verdict(decide, depth, guarantee, where, key, most):
    limit = most(2 ** (depth + 1) - 1)
    assert decide(layers(depth, **{where: f"{key} = {limit}"}), guarantee).verdict == "proved"
    result = decide(layers(depth, **{where: f"{key} = {limit - 1}"}), guarantee)
    assert (result.verdict, result.worst.tokens, result.worst.exact) == ("violated", limit, True)


def test_a_floor_under_a_checked_pool(decide):
    def design(pool):
        children = '[agents.b]\nparent = "a"\ncount = 50\nwork = [3, 10]\n'
        return f"[agents.a]\npool = {pool}\n{children}[rules]\nconservation = true"

    assert decide(design(49 * 10 + 3), "floors-honoured").verdict == "proved"
    assert decide(design(49 * 10 + 2), "floors-honoured").verdict == "violated"


def test_finishing(decide):
    def verdict(limit):
        return decide(layers(3, top=limit, rules="all = true"), "can-finish").verdict

    assert (verdict("fuel = 14"), verdict("fuel = 13")) == ("proved", "violated")
    assert (verdict("spend = 21"), verdict("spend = 14")) == ("proved", "violated")


def test_figures_that_fit_a_cut_of_endless_delegation_prove_nothing(decide):
    endless = "[agents.a]\nspend = 1_000_000\ncalls = 1\ncall_cost = 1\ndelegates.fanout = 1\n"
    assert decide(endless, "spend-bounded").verdict == "bounded"
    assert decide(endless + "delegates.depth = 5\n", "spend-bounded").verdict == "proved"
    assert decide(endless + "[rules]\nall = true", "spend-bounded").verdict == "proved"


def test_shrinking_reaches_the_exact_minimum():
    def judge(events):
        return events if {3, 11, 12} <= set(events) else None

    assert shrink(list(range(40)), judge) == ([3, 11, 12], True)


def test_a_design_that_only_its_own_invariants_make_safe(decide):
    def design(repeats):
        children = '[agents.b]\nparent = "a"\ncount = 3\nreturns = 4\ntask = "t"\n'
        return (
            f'[agents.a]\nwindow = 8\n{children}repeats = {repeats}\n[rules]\nbreaker = "signature"'
        )

    assert decide(design(2), "no-overflow").verdict == "proved"
    assert decide(design(3), "no-overflow").verdict == "violated"


def test_a_claim_is_refused_again_and_again_once_the_parent_has_filled_its_window(decide):
    text = (
        "[agents.lead]\nwindow = 40\nwork = [10, 20]\n"
        "[agents.child]\nparent = 'lead'\nreturns = 30\nslice = 10\n"
        "[rules]\nover-return = 'claim'"
    )
    assert decide(text, "terminates").verdict == "violated"


@pytest.mark.parametrize(("resumes", "most"), [("resumes = true", 1_500), ("", 4_500)])
def test_it_takes_every_retry_of_every_agent_to_pass_a_spend(decide, resumes, most):
    def design(spend, resumes):
        each = "count = 50\ncalls = 1\ncall_cost = 10\nmay_fail = true\nretries = 2\n"
        rules = '[rules]\nbreaker = "signature"'
        return f'[agents.a]\nspend = {spend}\n{resumes}\n[agents.b]\nparent = "a"\n{each}{rules}'

    assert decide(design(most, resumes), "spend-bounded").verdict == "proved"
    assert decide(design(most - 1, resumes), "spend-bounded").verdict == "violated"
