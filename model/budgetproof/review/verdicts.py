"""Deciding again, in both revisions, the claims that a change can affect."""

from collections.abc import Iterator

from budgetproof.review.claims import SPARE
from budgetproof.review.findings import Finding
from budgetproof.review.pair import Both, Pair, same
from budgetproof.review.protocol import Claim, Claims, Verdict
from budgetproof.review.revision import NotComparedError, Revision

_GROUP = "verdicts"
_MOST_NAMES = 8
_GRACE = 3
_RANKS = {"theorem": 0, "arithmetic": 0, "reachable": 1, "refuted": 2}


class Verdicts:
    """The new revision decides in a process of its own, while the comparison goes on."""

    def __init__(self, pair: Pair, decider: Revision, *, jobs: int | None, seconds: float) -> None:
        self._pair, self._decider = pair, decider
        self._limits = {"jobs": jobs, "seconds": seconds}
        self._old: dict[str, Claim] = {}
        self._new: dict[str, Claim] = {}
        self._first: list[str] = []
        self._affected: list[str] = []

    def start(self, *, everything: bool) -> None:
        """Begin with the guarantees and the edited claims. Only changed code affects others."""
        pair = self._pair
        both: Both[Claims] = pair.ask("claims", spare=SPARE)
        old, new = self._old, self._new = both.old["claims"], both.new["claims"]
        edited = [name for name in new if not same(new[name], old.get(name))]
        affected = list(new) if everything else edited
        self._first = [x for x in affected if x in edited or x in both.new["guarantees"]]
        self._affected = sorted(
            affected, key=lambda x: (x not in self._first, _RANKS[new[x]["kind"]])
        )
        if affected:
            self._decider.send(
                "verdicts", ids=self._affected, within=0.8 * pair.seconds_left, **self._limits
            )

    def findings(self) -> Iterator[Finding]:
        """The old verdict is only needed where the new one is not as expected, or may be a gain."""
        now = self._in_time(self._decider) if self._affected else {}
        amiss = [x for x in now if now[x]["verdict"] != self._new[x]["expected"]]
        asked = [x for x in dict.fromkeys([*amiss, *self._first]) if x in self._old and x in now]
        old = self._pair.revisions.old
        if asked:
            old.send("verdicts", ids=asked, within=self._pair.seconds_left, **self._limits)
        then = self._in_time(old) if asked else {}
        yield from (self._finding(name, then.get(name), now[name]) for name in now)
        if late := [name for name in self._affected if name not in now]:
            detail = [*late[:_MOST_NAMES], "..."] if len(late) > _MOST_NAMES else late
            summary = f"{len(late)} that the change can affect; raise --within, or run prove"
            facts = {"claims": late}
            yield Finding(
                _GROUP, "others", "out of time", None, summary, detail, facts, count=len(late)
            )
        for name in self._new:
            if name not in self._affected:
                summary = "neither they nor the code that decides them changed"
                yield Finding(_GROUP, name, "not decided again", False, summary)

    def _in_time(self, revision: Revision) -> dict[str, Verdict]:
        """A revision's verdicts, or none if it has to be stopped."""
        try:
            return dict(revision.receive(self._pair.seconds_left + _GRACE)["value"])
        except (NotComparedError, TimeoutError):
            if self._pair.seconds_left:
                raise
        return {}

    def _finding(self, name: str, old: Verdict | None, new: Verdict) -> Finding:
        before, after = old["verdict"] if old else None, new["verdict"]
        facts, moved = {"old": before, "new": after}, f"{before}, and now {after}"
        was_expected = old is not None and before == self._old[name]["expected"]
        if after == self._new[name]["expected"]:
            if before in (None, after):
                return Finding(_GROUP, name, "as expected", False, "", (), facts)
            return Finding(
                _GROUP, name, "changed" if was_expected else "won", False, moved, (), facts
            )
        if after == "contradicted":
            change, weaker, summary = after, None, "a fault of the tool"
        elif name not in self._old:
            change, weaker, summary = "not as expected", None, f"a new claim that is {after}"
        elif before is None:
            change, weaker, summary = "perhaps lost", None, f"now {after}; not decided before"
        else:
            change, weaker, summary = (
                "lost" if was_expected else "still not as expected",
                was_expected,
                moved,
            )
        return Finding(
            _GROUP, name, change, weaker, summary, new["detail"], facts, change == "contradicted"
        )
