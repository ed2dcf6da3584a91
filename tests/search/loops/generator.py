"""Random designs with one looping agent, and perhaps its children."""

import json
from random import Random


def design_text(seed, *, real):
    """At a real system's figures, or at figures so small that every gap between them shows."""
    random = Random(seed)

    def figure(small, large):
        return random.randint(0, large) if real else random.randint(0, small)

    def some_range(small, large):
        most = 1 + figure(small, large)
        return [random.choice((0, most // 20, most // 2, most)), most]

    def maybe(chance, **keys):
        return keys if random.random() < chance else {}

    turns = random.choice((5, 20, 60, 200) if real else (2, 3, 5, 8, 13))
    output = some_range(2, 8_000)
    lead = {
        "overhead": figure(3, 30_000),
        "calls": [1, turns],
        "output": output,
        "max_output": output[1] + random.choice((0, figure(2, 24_000))),
        **maybe(0.7, tool_results=some_range(3, 25_000)),
        **maybe(0.2, reads=["brief"]),
        **maybe(0.15, may_fail=True, retries=1),
        **maybe(0.1, may_cancel=True),
        **maybe(0.5, model="claude-sonnet-4-5", **maybe(0.4, cache_hits=True)),
    }
    tables = {"agents.lead": lead, "items.brief": {"tokens": 1 + figure(2, 9_000)}}
    tables["items.brief"] |= maybe(0.3, handle=1)
    if random.random() < 0.8:
        tables["agents.lead.compaction"] = {
            "at": (60_000 if real else 1) + figure(12, 200_000),
            **maybe(0.4, counts="last-call"),
            **maybe(0.7, keep=figure(4, 40_000)),
            **maybe(0.7, summary=some_range(2, 8_000)),
            **maybe(0.2, sends=figure(6, 100_000)),
        }
    for name in "bc"[: random.choice((0, 0, 1, 1, 2))]:
        child = {"parent": "lead", "count": 1 + figure(3, 20), "optional": True}
        child |= {"returns": some_range(3, 15_000), **maybe(0.6, per_turn=random.randint(1, 3))}
        tables[f"agents.{name}"] = child
    tables["rules"] = random.choice(({"breaker": "signature"},) * 4 + ({"all": True},))
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )
