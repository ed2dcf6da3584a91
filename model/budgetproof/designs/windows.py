"""The window that an agent's `model` gives it, and what is left of that if it states its own.

A provider limits either input and output together, or the input alone. A table that has such an
`input_limit` can have a `total_limit` too: a stated `window`, or that of another of its models.
"""

from typing import Any

from budgetproof.designs.loops import Table

_DERIVED = ("window", "window_of_model", "window_unknown", "input_limit", "total_limit")


def with_window(table: Table, stated: int | None) -> dict[str, Any]:
    """An agent's table with the limits of its models, and of the `window` that it states."""
    filled = {key: value for key, value in table.items() if key not in _DERIVED}
    models = table["model"].choices() if "model" in table else ()
    known = [(x, x.window) for x in models if x.window is not None]
    if stated is not None:
        # A window that only adds the room for output is the advertised total, and lifts no limit.
        on_input = [size for x, size in known if size < stated <= size + x.output_besides]
        filled["window"], totals = stated, [stated]
    elif len(known) < len(models):
        return filled | {"window_unknown": True}
    elif not known:
        return filled
    else:
        on_input = [size for x, size in known if x.limits_input]
        totals = [size for x, size in known if not x.limits_input]
        filled |= {"window": min(on_input + totals), "window_of_model": True}
    if on_input and not (totals and min(totals) <= min(on_input)):
        filled["input_limit"] = min(on_input)
        if totals:
            filled["total_limit"] = min(totals)
    return filled
