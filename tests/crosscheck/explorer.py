"""Every schedule of a small tree, on the reference alone."""

from collections import deque
from dataclasses import dataclass, field
from operator import itemgetter

from budgetproof.reference import Run
from budgetproof.vocabulary import Phase
from tests.trees import every_event

MOST_STATES = 4_000
MOST_STARTS = 4
MOST_DEBITS = 24

_LASTING = (
    *("phase", "ok", "unsound", "debits", "results", "grant", "reserve", "slot"),
    *("settled", "reserved", "burned", "billed", "starts", "losses"),
)
_PASSING = (
    *("joined", "deferred", "unjoined", "unpaid", "shortfall", "calls", "flying", "degraded"),
    *("notes", "work", "holds", "handles", "received", "starved"),
)
_ended, _not_ended = itemgetter(*_LASTING), itemgetter(*_LASTING, *_PASSING)
_MISHAPS = ("fail", "abort", "cancel", "drop")


@dataclass
class Search:
    """What was seen. A breach that was seen is real; one that was not is absent if `complete`."""

    excess: dict[str, int] = field(default_factory=dict)
    """The largest excess of each guarantee that is broken, or 0 if it is not about a limit."""
    finishes: bool = False
    complete: bool = True
    states: int = 1

    def note(self, breaches):
        for breach in breaches:
            excess = (breach.tokens or 0) - (breach.limit or 0)
            self.excess[breach.guarantee] = max(self.excess.get(breach.guarantee, 0), excess)


def explore(tree, rules, *, smooth=False, plain=False):
    """Visit every state, unless a counter or the number of states passes its bound.

    A `smooth` search looks only for a schedule in which the root returns and nothing goes wrong.
    A `plain` one tries every event and tells states apart by `Run.key`, to check the shortcuts.
    """
    agents = {agent.name: agent for agent in tree.agents}
    most = max(max(x.work.most, x.returns.most, x.call_cost.most) for x in tree.agents)
    moves = {name: [] for name in agents}
    for event in every_event(tree, range(most + 1)):
        wanted = not (smooth and (event.kind in _MISHAPS or event.unresolved))
        if wanted and (plain or _worth_trying(agents[event.agent], event, tree)):
            moves[event.agent].append(event)

    search, start = Search(), Run(tree, rules)
    first = {name: _part(start.snapshot(name)) for name in agents}
    seen, queue = set(), deque([(start, first)])
    while queue:
        run, parts = queue.pop() if smooth else queue.popleft()
        for event in _possible(run, moves, None if plain else parts):
            after = run.copy()
            refusal, breaches = after.apply(event)
            if smooth and refusal:
                continue
            search.note(breaches)
            own, parent = after.snapshot(event.agent), agents[event.agent].parent
            if smooth and parent is None and own["phase"] == Phase.DONE:
                search.finishes = True
                return search
            changed = {**parts, event.agent: _part(own)}
            if parent:
                changed[parent] = _part(after.snapshot(parent))
            key = after.key() if plain else (after.charged, *changed.values())
            if key in seen:
                continue
            if own["starts"] > MOST_STARTS or own["debits"] > MOST_DEBITS:
                search.complete = False
            elif search.states == MOST_STATES * (20 if plain else 1):
                search.complete = False
                return search
            else:
                search.states += 1
                seen.add(key)
                queue.append((after, changed))
    return search


def _part(snapshot):
    """What the rest of a run can depend on. It starts with the phase."""
    return (_ended if snapshot["phase"] >= Phase.DONE else _not_ended)(snapshot)


def _possible(run, moves, parts):
    for name, events in moves.items():
        phase = parts[name][0] if parts else Phase.RUNNING
        if phase == Phase.WAITING:
            events = [event for event in events if event.kind in ("spawn", "drop")]
        if phase < Phase.DONE:
            yield from (event for event in events if not run.obstacle(event))


def _worth_trying(agent, event, tree):
    """False of an event that changes nothing, or that the agent's behaviour never allows."""
    match event.kind:
        case "turn":
            return False
        case "work":
            return 1 <= event.tokens <= agent.work.most
        case "hydrate" | "take-handle" | "resolve" | "evict":
            return event.item in agent.reads
        case "return":
            within = agent.returns.least <= event.tokens <= agent.returns.most
            return within and event.unresolved <= agent.may_fail
        case "grade":
            return any(each.grades for each in tree.agents)
        case "begin" | "settle" | "abort":
            return agent.calls.most > 0 and event.tokens <= agent.call_cost.most
    return True
