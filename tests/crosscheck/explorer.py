"""Every schedule of a small tree, on the reference alone."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from operator import itemgetter

import networkx

from budgetproof.reference import Run
from budgetproof.vocabulary import EVENTS, Phase
from tests.trees import every_event

MOST_STATES = 4_000
MOST_STARTS = 4
MOST_DEBITS = 40
FINISHED, STOPPED, UNSEEN = "finished", "stopped", "unseen"

_LASTING = (
    *("phase", "ok", "unsound", "debits", "results", "grant", "reserve", "slot"),
    *("settled", "reserved", "burned", "billed", "starts", "losses", "awaited", "earmarked"),
    "stranded",
)
_ended = itemgetter(*_LASTING)
_UNREAD = ("tokens_used", "charged_pool", "promised_window", "promised_pool", "occupancy_pool")
"""No event reads the first, and the others follow from the rest of the state."""
_MISHAPS = ("fail", "abort", "cancel", "drop")


@dataclass
class Search:
    """What was seen. A breach that was seen is real; one that was not is absent if `complete`."""

    excess: dict[str, int] = field(default_factory=dict)
    """The largest excess of each guarantee that is broken, or 0 if it is not about a limit."""
    peaks: Counter[str] = field(default_factory=Counter)
    """By kind, the most that a window needs. A looping agent's counts while it calls."""
    bill: int = 0
    complete: bool = True
    states: int = 1
    steps: list[tuple[object, object]] = field(default_factory=list)
    """Of a smooth search: from a state's number to the next, or to how its run ends."""

    @property
    def finishes(self):
        """Of a smooth search. `None` if it was cut short before it could tell."""
        return any(to == FINISHED for _, to in self.steps) or (False if self.complete else None)

    @property
    def ends(self):
        """Like `finishes`, but a stop at a limit counts too."""
        return any(to == STOPPED for _, to in self.steps) or self.finishes

    @property
    def never_stuck(self):
        """Of a whole smooth search. A state is stuck if it leads to no end, and not out."""
        graph = networkx.DiGraph([*self.steps, (UNSEEN, FINISHED), (STOPPED, FINISHED)])
        hopeful = networkx.ancestors(graph, FINISHED)
        return hopeful >= set(range(self.states)) and (self.complete or None)

    def note(self, breaches):
        for breach in breaches:
            excess = (breach.tokens or 0) - (breach.limit or 0)
            self.excess[breach.guarantee] = max(self.excess.get(breach.guarantee, 0), excess)

    def measure(self, agent, snapshot):
        if snapshot["flying"] or not agent.loops:
            self.peaks[agent.role] = max(self.peaks[agent.role], snapshot["occupancy"])


def explore(tree, rules, *, smooth=False, whole=False, plain=False, after=()):
    """Visit every state, unless a counter or the number of states passes its bound.

    A `smooth` search leaves out all that can go wrong. Unless `whole`, it ends if the root returns.
    A `plain` one tries every event and tells states apart by `Run.key`, to check the shortcuts.
    """
    agents = {agent.name: agent for agent in tree.agents}
    most = max(limit for x in tree.agents for limit in _most_tokens(x, tree).values())
    below = {name: [x for x in tree.agents if x.parent == name] for name in agents}
    moves = {name: [] for name in agents}
    for event in every_event(tree, range(most + 1)):
        wanted = not (smooth and (event.kind in _MISHAPS or event.unresolved))
        if wanted and (plain or _worth_trying(agents[event.agent], event, tree)):
            moves[event.agent].append(event)

    limited = any(agent.spend is not None for agent in tree.agents)  # Else no discount matters.
    discounted = {x.name for x in tree.agents if limited and x.least_input_price is not None}
    search, start, root = Search(), Run(tree, rules), tree.agents[0]
    for event in after:
        assert not start.apply(event).refusal
    first = {name: _part(start.snapshot(name)) for name in agents}
    seen, queue = {}, deque([(0, start, first)])
    while queue:
        number, run, parts = queue.pop() if smooth else queue.popleft()
        for event in _possible(run, moves, None if plain else parts, discounted):
            later = run.copy()
            refusal, breaches = later.apply(event)
            if smooth and refusal:
                if rules.end_on_refusal and _is_a_stop(run, tree, rules, event, refusal):
                    search.steps.append((number, STOPPED))
                continue
            search.note(breaches)
            own, parent = later.snapshot(event.agent), agents[event.agent].parent
            if smooth and parent is None and own["phase"] == Phase.DONE:
                search.steps.append((number, FINISHED))
                if whole:
                    continue
                search.complete = False
                return search
            changed = {**parts, event.agent: _part(own)}
            search.measure(agents[event.agent], own)
            while parent:
                above = later.snapshot(parent)
                search.measure(agents[parent], above)
                changed[parent], parent = _part(above), agents[parent].parent
            search.bill = max(search.bill, later.monitor.truths[root.name].billed_subtree)
            key = later.key() if plain else (later.charged, _subtree(root, below, changed))
            if key not in seen:
                if search.states == MOST_STATES * (20 if plain else 1):
                    search.complete = False
                    search.steps += [(each[0], UNSEEN) for each in ((number,), *queue)]
                    return search
                if own["starts"] > MOST_STARTS or own["debits"] > MOST_DEBITS:
                    search.complete = False
                else:
                    seen[key] = search.states
                    queue.append((search.states, later, changed))
                    search.states += 1
            if smooth:
                search.steps.append((number, seen.get(key, UNSEEN)))
    return search


def _is_a_stop(run, tree, rules, event, refusal):
    """Whether a refused event is a stop, as SPEC.md defines it, in the state before it."""
    agents = {x.name: x for x in tree.agents}
    books = {name: run.snapshot(name) for name in agents}

    def line(name):
        return [name, *line(agents[name].parent)] if name else []

    def has_left_enough(owner):
        subtree = [books[name] for name in agents if owner.name in line(name)]
        settled, reserved, kept = (
            sum(x[key] for x in subtree) for key in ("settled", "reserved", "kept_back")
        )
        if owner.spend is None or not kept:
            return True
        if rules.call_check == "settled" and settled >= owner.spend:
            return False
        reserving = rules.call_check == "reserve" or rules.reserve_last_call
        return not reserving or settled + reserved + kept <= owner.spend

    me = books[event.agent]
    if event.kind == "spawn":
        stops = refusal.rule == "reserve-last-call" and not agents[event.agent].optional
    else:
        calling = event.kind in ("begin", "call", "compact")
        stops = calling and not me["live_children"] and not me["kept_back"]
    return stops and all(has_left_enough(agents[name]) for name in line(event.agent))


def _part(snapshot):
    """What the rest of a run can depend on. It starts with the phase."""
    if snapshot["phase"] >= Phase.DONE:
        return _ended(snapshot)
    snapshot = snapshot | {"started": frozenset(snapshot["started"].items())}
    return tuple(value for name, value in snapshot.items() if name not in _UNREAD)


def _subtree(agent, below, parts):
    """It does not say which copy is in which state."""
    children = Counter((x.role, _subtree(x, below, parts)) for x in below[agent.name])
    return parts[agent.name], frozenset(children.items())


def _possible(run, moves, parts, discounted):
    for name, events in moves.items():
        phase = parts[name][0] if parts else Phase.RUNNING
        if phase == Phase.WAITING:
            events = [event for event in events if event.kind in ("spawn", "drop")]
        if name in discounted:
            answers = [event for event in events if event.kind == "answer"]
            costs = range(run.snapshot(name)["maximum"])
            events = [*events, *(replace(x, cost=cost) for x in answers for cost in costs)]
        if phase < Phase.DONE:
            yield from (event for event in events if not run.obstacle(event))


def _most_tokens(agent, tree):
    """For each event that has an amount, the most that the agent's behaviour allows."""
    assert not (agent.loops and agent.may_cancel), "its abort is billed a price, not tokens"
    calls = dict.fromkeys(("begin", "settle", "abort"), agent.call_cost.most)
    loop = {
        "call": agent.max_output,
        "compact": max(agent.keep, _longest_turn(agent, tree) if agent.keeps_last_turn else 0),
        "answer": max(agent.output.most, agent.summary.most),
        "tools": agent.tool_results.most,
    }
    calls = (loop if agent.loops else calls) if agent.calls.most else {}
    return {"work": agent.work.most, "return": agent.returns.most, **calls}


def _longest_turn(agent, tree):
    """No less than what can join its history in one turn, or before its first."""
    results = sum(x.returns.most for x in tree.agents if x.parent == agent.name)
    turn = max(agent.output.most, agent.summary.most) + agent.tool_results.most + results
    items = sum(item.tokens + (item.handle or 0) for item in tree.items)
    return max(turn, MOST_DEBITS if agent.inherits else agent.work.most + items)


def _worth_trying(agent, event, tree):
    """False of an event that changes nothing, or that the agent's behaviour never allows."""
    if "tokens" in EVENTS[event.kind] and event.tokens > _most_tokens(agent, tree).get(
        event.kind, -1
    ):
        return False
    match event.kind:
        case "turn":
            return False
        case "hydrate" | "take-handle" | "resolve" | "evict":
            return event.item in agent.reads
        case "return":
            return agent.returns.least <= event.tokens and event.unresolved <= agent.may_fail
        case "grade":
            return any(each.grades for each in tree.agents)
        case "fail":
            return agent.may_fail
        case "cancel":
            return agent.may_cancel
    return True
