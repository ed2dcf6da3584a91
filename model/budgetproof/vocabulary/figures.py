"""The declarations of `Agent`, as a table for the code that treats every figure alike."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal, NamedTuple, get_args

from budgetproof.vocabulary.tree import About, Agent, Range

Form = Literal["number", "limit", "range", "flag", "name", "names"]
"""A `limit` and a `name` may be `None`."""

_FORMS: Mapping[object, Form] = {
    int: "number",
    int | None: "limit",
    Range: "range",
    bool: "flag",
    str | None: "name",
    tuple[str, ...]: "names",
}


class Figure(NamedTuple):
    form: Form
    default: Any
    about: About


def _declared(annotation: Any, default: Any) -> Figure:
    plain, about = (annotation, About()) if annotation in _FORMS else get_args(annotation)
    return Figure(_FORMS[plain], default, about)


FIGURES: Mapping[str, Figure] = {
    field.name: _declared(field.type, field.default)
    for field in fields(Agent)
    if field.name != "name"
}

ALL_TRAITS = tuple(
    dict.fromkeys(
        (
            *("work", "items", "handles", "inputs", "over-returns", "calls", "failure"),
            *("cancellation", "grading", "delegation", "cut-offs"),
            *(figure.about.trait for figure in FIGURES.values() if figure.about.trait),
        )
    )
)
"""What a tree may have in it. A proof or a search about trees without a trait is smaller."""

TRAITS = tuple(trait for trait in ALL_TRAITS if trait != "overruns")
"""Those of any tree that keeps SPEC.md's assumptions, by which no call overruns its maximum."""
