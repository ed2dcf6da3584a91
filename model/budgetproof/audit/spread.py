"""Many runs side by side, so that their owner can choose a limit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from budgetproof.audit.account import Figure, combined
from budgetproof.audit.judge import worst
from budgetproof.audit.summary import Summary, document, figures

RANKS = {"median": 0.5, "p95": 0.95, "highest": 1.0}


class Spread(NamedTuple):
    """One figure of each run that has it, in rising order."""

    label: str
    values: list[Figure]
    limit: int | None
    """The limit on it, if all runs have the same one."""

    @property
    def ranks(self) -> dict[str, Figure]:
        """Each is some run's own figure: the least that covers that share of the runs."""
        exact = all(each.mark == "exact" for each in self.values)
        found = {key: self.values[ceil(len(self.values) * at) - 1] for key, at in RANKS.items()}
        return {key: each if exact else each.at_least() for key, each in found.items()}

    def document(self) -> dict[str, object]:
        return {"runs": len(self.values), **figures(**self.ranks)}


class Runs:
    def __init__(self, runs: Sequence[Summary]) -> None:
        self.runs = runs
        self.outcome = worst(run.judgement.outcome for run in runs if run.judgement)
        self.total_tokens = combined([run.billed for run in runs], sum)
        self.dollars = combined([run.cost for run in runs], sum)
        self.costs: dict[str, Spread] = {}
        self.peaks: dict[str, Spread] = {}
        """By kind, the highest context that an agent of it had in each run."""
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        """For `window`, `pool` and `spend`, how many runs had each outcome under that limit."""
        seen: dict[tuple[bool, str], list[tuple[Figure, int | None]]] = defaultdict(list)
        for run in runs:
            root = run.limits[run.log.agents[0].id]
            seen[True, "tokens"].append((run.billed, None if root.dollars else root.spend))
            seen[True, "dollars"].append((run.cost, root.spend if root.dollars else None))
            kinds = defaultdict(list)
            for id, account in run.accounts.items():
                kinds[account.agent.kind].append(id)
            for kind, ids in kinds.items():
                peak = combined([run.accounts[id].peak_context for id in ids], max)
                window = _common([run.limits[id].window for id in ids])
                seen[False, kind].append((peak.at_least() if run.log.partial else peak, window))
            for key, outcome in run.judgement.outcomes.items() if run.judgement else ():
                self.outcomes[key][outcome] += 1
        for (is_cost, key), pairs in seen.items():
            if any(figure.value is not None for figure, _ in pairs):
                nothing = Figure(0, "lower-bound", money=is_cost and key == "dollars")
                known = [nothing if figure.value is None else figure for figure, _ in pairs]
                known.sort(key=lambda figure: figure.value or 0)
                label = f"{key} of a run" if is_cost else f"peak of {key}"
                limit = _common([limit for _, limit in pairs])
                (self.costs if is_cost else self.peaks)[key] = Spread(label, known, limit)
        self.spreads = [*self.costs.values(), *self.peaks.values()]

    def document(self) -> dict[str, object]:
        return {
            "outcome": self.outcome,
            "runs": [document(run) for run in self.runs],
            **figures(total_tokens=self.total_tokens, dollars=self.dollars),
            "costs": {key: each.document() for key, each in self.costs.items()},
            "peaks": {kind: each.document() for kind, each in self.peaks.items()},
            "cut_off": {
                key: {"runs": counts["violated"], "undecided": counts["unknown"]}
                for key, counts in self.outcomes.items()
            },
        }


def _common(limits: list[int | None]) -> int | None:
    return limits[0] if len(set(limits)) == 1 else None
