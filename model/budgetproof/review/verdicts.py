"""Deciding, in both revisions, the claims that a change can affect. No record is believed."""

from collections.abc import Iterator, Sequence

from budgetproof.review.alarm import alarm_after
from budgetproof.review.findings import Finding
from budgetproof.review.graph import same
from budgetproof.review.implication import SPARE
from budgetproof.review.protocol import Json
from budgetproof.review.revision import NotComparedError, Pair, Revision

_GROUP = "verdicts"
_MOST_NAMES = 8
_GRACE = 3
_RANKS = {"theorem": 0, "arithmetic": 0, "reachable": 1, "refuted": 2}


class Verdicts:
    """The new revision starts to decide at once, in a process of its own."""

    def __init__(
        self, pair: Pair, decider: Revision, *, everything: bool, jobs: int | None, seconds: float
    ) -> None:
        self._pair, self._decider = pair, decider
        self._limits = {"jobs": jobs, "seconds": seconds}
        old, new = pair.ask("claims", spare=SPARE)
        self._old, self._new = old["claims"], new["claims"]
        restated = {
            x for x, y in new["guarantees"].items() if not same(y, old["guarantees"].get(x))
        }
        edited = [name for name in self._new if not same(self._new[name], self._old.get(name))]
        touched = [
            name
            for name, claim in self._new.items()
            if everything or name in edited or restated & {*claim.get("guarantees", ())}
        ]
        self._first = [x for x in touched if x in edited or x in new["guarantees"]]
        self._affected = sorted(
            touched, key=lambda x: (x not in self._first, _RANKS.get(self._new[x]["kind"], 0))
        )
        if self._affected:
            within = pair.most_of_the_time
            decider.send("verdicts", ids=self._affected, within=within, **self._limits)

    def findings(self) -> Iterator[Finding]:
        """The old verdict is only needed where the new one is not as expected, or may be a gain."""
        now = self._in_time(self._decider) if self._affected else {}
        amiss = [x for x in now if now[x]["verdict"] != self._new[x]["expected"]]
        asked = [x for x in dict.fromkeys([*amiss, *self._first]) if x in self._old and x in now]
        then = {}
        if asked:
            self._pair.old.send(
                "verdicts", ids=asked, within=self._pair.seconds_left, **self._limits
            )
            then = self._in_time(self._pair.old)
        for name in now:
            yield self._finding(name, then.get(name), now[name])
        if late := [name for name in self._affected if name not in now]:
            yield _undecided(late)
        for name in self._new:
            if name not in self._affected:
                summary = "the change cannot affect them"
                yield Finding(_GROUP, name, "not decided again", False, summary, routine=True)

    def _in_time(self, revision: Revision) -> Json:
        """A revision's verdicts, or none if it has to be stopped."""
        with alarm_after(self._pair.seconds_left + _GRACE, revision.process.kill):
            try:
                return revision.receive()
            except NotComparedError:
                if self._pair.seconds_left:
                    raise
        return {}

    def _finding(self, name: str, old: Json, new: Json) -> Finding:
        before, after = old and old["verdict"], new["verdict"]
        facts = {"old": before, "new": after}
        was_expected = before and before == self._old[name]["expected"]
        if after == self._new[name]["expected"]:
            if before in (None, after):
                return Finding(_GROUP, name, "as expected", False, "", (), facts, routine=True)
            change = "changed" if was_expected else "won"
            return Finding(_GROUP, name, change, False, f"{before}, and now {after}", (), facts)
        if name not in self._old:
            change, weaker, summary = "not as expected", None, f"a new claim that is {after}"
        elif before is None:
            change, weaker, summary = "perhaps lost", None, f"now {after}; not decided before"
        elif was_expected:
            change, weaker, summary = "lost", True, f"{before}, and now {after}"
        else:
            change, weaker, summary = "still not as expected", False, f"{before}, and now {after}"
        if after == "contradicted":
            change, weaker, summary = "contradicted", None, "the model and the reference disagree"
        return Finding(_GROUP, name, change, weaker, summary, new["detail"], facts)


def _undecided(names: Sequence[str]) -> Finding:
    detail = [*names[:_MOST_NAMES], *(["..."] if names[_MOST_NAMES:] else [])]
    summary = f"{len(names)} that the change can affect; allow more time, or run prove"
    return Finding(_GROUP, "others", "out of time", None, summary, detail, {"claims": list(names)})
