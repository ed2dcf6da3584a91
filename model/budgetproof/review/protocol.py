"""How a revision's exporter talks to `diff`, which may be of a later revision.

A request is one line of JSON: `{"ask": NAME, ...arguments}`. A reply is one line too:
`{"nodes": [...], "value": ...}` or `{"error": TEXT}`. The value is one of the records below. A term
in it is `{"$": N}`, where N is its position among the nodes. A node is a constant, or one of these:

    ["Int", NAME] and ["Bool", NAME]   a variable
    ["sum", GROUP, N]                  the measure N, added up over a group's unnamed agents
    [OPERATOR, N, ...]                 an SMT-LIB operator

Formulas about any tree name the agents `a` (who acts), `p` (its parent) and `u0`, `u1`, ... (the
`spare` ones). `a.window` is a figure of the first, and `s0.phase` is a part of its state.

Released exporters cannot change, so a member that is added later must be `NotRequired`.
"""

from typing import Any, Literal, NotRequired, TypedDict

from budgetproof.terms import Bool, Int, Value
from budgetproof.vocabulary import Mode

VERSION = 1
"""Raised when a reply, or the name of a variable in one, changes its meaning."""

REST_OF_LINE = "rest_of_line"
"""The variable that marks each statement about an agent and all its ancestors."""

Values = dict[str, Value]
Statement = dict[str, Bool]
"""What a property says of a state, or of each kind of step."""

Shape = TypedDict(
    "Shape",
    {
        "state variable": dict[str, str],
        "figure": dict[str, str],
        "rule": dict[str, list[Mode]],
        "event": dict[str, list[str]],
        "check": list[str],  # The checks that are made whatever the rules.
    },
)
"""The names that formulas use, with their sorts, modes or fields."""


class Setting(TypedDict):
    facts: Bool  # What every proof assumes of a tree.
    initial: Values


class Transition(TypedDict):
    """All that a later event or a property can see of a step."""

    possible: Bool
    accepted: Bool
    refused_by: dict[str, Bool]
    for_room: Bool
    size: Int
    attempt: Values
    after: Values


class Last(Transition):
    """An event of a small tree in any state, whose variables are the keys of a prefix's `state`."""

    facts: Bool


class Prefix(TypedDict):
    """Some events of a small tree, from the start."""

    facts: Bool
    state: Values
    agents: list[str]
    rules: dict[str, int]  # Each rule's variable, with its level under all rules.
    figures: dict[str, int]  # Each figure's variable, with its default.


class Fate(TypedDict):
    possible: bool
    refused: str | None
    why: NotRequired[str]


class Replay(TypedDict):
    """What the reference does with a schedule."""

    conditions: str
    story: list[str]
    steps: list[Fate]
    breaks: list[str]
    state: dict[str, object]
    disagreement: str | None  # Where it departs from its own revision's model.


class Claim(TypedDict, total=False):
    kind: Literal["theorem", "refuted", "reachable", "arithmetic"]
    expected: str
    holds: Bool  # An arithmetic claim has this, and nothing below.
    guarantees: list[str]
    properties: list[Statement]
    witness: Statement | None
    given: Bool
    given_names: list[str]
    lemmas: Bool
    rules: dict[str, int]
    any_rules: bool
    faults: list[str]
    traits: list[str]
    bounds: dict[str, int]
    design: dict[str, dict[str, Any]] | None


class Claims(TypedDict):
    guarantees: dict[str, Statement]
    claims: dict[str, Claim]
    defaults: dict[str, Any]  # The default figures of a design's agents.


class Verdict(TypedDict):
    verdict: str
    detail: list[str]
