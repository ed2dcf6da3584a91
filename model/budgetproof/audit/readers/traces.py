"""The agents and calls in OpenTelemetry traces."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf

from budgetproof.audit.readers.source import Source, picodollars, usage_in
from budgetproof.audit.readers.span_tree import model_calls, parents_first, tokens_of
from budgetproof.audit.readers.spans import Span, parse, unwrap
from budgetproof.audit.record import Call, Log, LoggedAgent, Overflow, depth_first
from budgetproof.records import count, table
from budgetproof.vocabulary import InputError

_OPEN_TOOLS = 64
"""How many of the tool spans that began last before an agent are tried as its caller."""
_CLOCK_ERROR = 0.005
"""The seconds by which one call may seem to begin before the last has ended."""


@dataclass(slots=True, eq=False)
class _Invocation:
    """An agent's span, which may turn out to be a wrapper."""

    span: Span
    parent: "_Invocation | None"
    tool: Span | None
    """The span of the tool that ran it."""
    calls: list[Span] = field(default_factory=list)
    wrapper: bool = False
    doubt: str = ""
    """Why its figures may be wrong."""


def recognises(record: object) -> bool:
    return any(unwrap(record))


def read(source: Source, records: Iterable[object]) -> Log:
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    format, stated, more_pages = "opentelemetry", {}, False
    for record in records:
        span = None
        for raw in unwrap(record):
            format = "langfuse" if raw.get("from_langfuse") else format
            span = parse(raw, source)
            traces[span.trace][span.id] = span
        # Langfuse's API gives a trace's cost, and its observations a page at a time.
        trace, meta = table(table(record).get("trace", record)), table(table(record).get("meta"))
        if span and "observations" in trace:
            stated[span.trace] = picodollars(trace.get("totalCost"))
        elif not span:
            source.unread(usage_in(record))
        pages = (count(meta.get(key)) or 0 for key in ("page", "totalPages"))
        more_pages = bool(meta.get("cursor")) or next(pages) < next(pages)
    if more_pages:
        source.lacks("its last page of observations is not the last that there is")
    trees = {id: parents_first(source.path, spans) for id, spans in traces.items()}
    found = [each for spans in trees.values() for each in _invocations(spans)]
    if not found:
        what = "no span of an agent or a model call in the GenAI or OpenInference convention"
        raise InputError(f"{source.path}: {what}")
    for each in (each for each in found if each.doubt):
        source.lacks(f"{each.span.name} {each.span.id}: {each.doubt}")
    paid = {call: call.usage.cost or 0 for each in found for call in each.calls if call.usage}
    cost = sum(max(stated.get(id, 0), _cost(spans, paid)) for id, spans in trees.items())
    cost = cost if cost > sum(paid.values()) else 0
    log = source.log(format, _tree(found), beyond=_unaccounted(found), cost=cost)
    unpriced = any(span.cost is None for spans in trees.values() for span in spans)
    return replace(log, unaccounted_cost=inf) if unpriced else log


def _cost(spans: list[Span], paid: dict[Span, int]) -> int:
    """A span costs what it says, or what its call and the spans under it cost if that is more."""
    costs: dict[Span, int] = {}
    for span in reversed(spans):
        under = sum(costs.pop(child) for child in span.children)
        costs[span] = max(span.cost or 0, paid.get(span, 0) + under)
    return sum(costs.values())


def _invocations(spans: list[Span]) -> list[_Invocation]:
    """The agents of one trace, each with its calls and its caller."""
    calls = model_calls(spans)
    found: list[_Invocation] = []
    tools: list[tuple[Span, _Invocation]] = []
    strays: list[Span] = []
    in_tools: set[Span] = set()
    above: dict[Span, tuple[_Invocation | None, Span | None]] = {}
    for span in spans:
        owner, tool = above.get(span, (None, None))
        if span.role == "agent":
            found.append(_Invocation(span, owner, tool))
            owner, tool = found[-1], None
        elif span.role == "tool":
            tool = span
            tools += [(span, owner)] if owner else []
        if span in calls:
            (owner.calls if owner else strays).append(span)
            in_tools |= {span} if tool else set()
        above.update(dict.fromkeys(span.children, (owner, tool)))
    _mark_wrappers(found)
    _mark_detached_wrappers(found)
    for each in found:
        if each.parent and each.parent.wrapper:
            each.tool, each.parent = each.tool or each.parent.tool, each.parent.parent
    found = [each for each in found if not each.wrapper]
    _find_callers(found, [(tool, owner) for tool, owner in tools if not owner.wrapper])
    found += _adopt(strays, found)
    cut_off = _cut_off(spans, strays)
    for each in found:
        each.doubt = next(_doubts(each.calls, cut_off, in_tools), "")
    return found


def _cut_off(spans: list[Span], strays: list[Span]) -> set[Span]:
    """The calls that may belong to an agent whose span is missing.

    A trace that is whole but for its top span's parent merely began in another service.
    """
    top: dict[Span, Span] = {}
    for span in spans:
        top.update(dict.fromkeys(span.children, top.setdefault(span, span)))
    several = len(set(top.values())) > 1
    return {call for call in strays if top[call].parent and (several or top[call] is call)}


def _doubts(calls: list[Span], cut_off: set[Span], in_tools: set[Span]) -> Iterator[str]:
    for call in filter(cut_off.__contains__, calls):
        yield f"a parent span of call {call.id} is missing, so it may be another agent's"
    in_order = pairwise(sorted(calls, key=lambda call: call.start))
    if len({call.name for call in calls} - {""}) > 1:
        yield "its calls name different agents, so several may be merged in it"
    elif len({call in in_tools for call in calls}) > 1:
        yield "some of its calls are made inside a tool, so a subagent may be merged in it"
    elif any(later.start < earlier.end - _CLOCK_ERROR for earlier, later in in_order):
        yield "its calls overlap in time, so several agents may be merged in it"


def _unaccounted(found: list[_Invocation]) -> int:
    """The tokens that spans claim in their totals, and that no call explains."""
    children = defaultdict(list)
    for each in found:
        children[each.parent].append(each)
    ordered = list(children[None])
    for each in ordered:
        ordered += children[each]
    missing, subtree = 0, dict[_Invocation, int]()
    for each in reversed(ordered):
        own = sum(call.usage.tokens + call.usage.beyond for call in each.calls if call.usage)
        seen = own + sum(subtree[child] for child in children[each])
        subtree[each] = max(seen, tokens_of(each.span))
        missing += subtree[each] - seen if own else 0
    return missing


def _mark_wrappers(found: list[_Invocation]) -> None:
    """A wrapper has agents under it, no call, and no usage but theirs in sum or their last."""
    below: dict[_Invocation | None, list[tuple[int, int]]] = defaultdict(list)
    for each in reversed(found):
        own = [tokens_of(call) for call in sorted(each.calls, key=lambda call: call.end)]
        total = sum(tokens for tokens, _ in below[each])
        lasts = [last for _, last in below[each]]
        each.wrapper = bool(lasts) and not own and tokens_of(each.span) in (0, total, *lasts)
        each.wrapper &= not each.span.overflowed
        if not each.wrapper and not any(own):
            own = [tokens_of(each.span)]
        below[each.parent].append((total + sum(own), own[-1] if own else lasts[0]))


def _mark_detached_wrappers(found: list[_Invocation]) -> None:
    """With a span missing between them, a wrapper is empty and encloses an agent of its name."""
    parents = {each.parent for each in found}
    orphans = defaultdict(list)
    for each in found:
        if each.parent is None and (each.calls or each in parents):
            orphans[_letters(each.span.name)].append(each.span)
    for each in found:
        if not (each.calls or each.span.usage or each in parents):
            namesakes = orphans[_letters(each.span.name)]
            each.wrapper = any(_encloses(each.span, inner) for inner in namesakes)


def _encloses(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _find_callers(found: list[_Invocation], tools: list[tuple[Span, _Invocation]]) -> None:
    """An agent beside its caller runs inside a tool's span that names it, or that it fills."""
    tools.sort(key=lambda pair: pair[0].start)
    for each in found:
        span = each.span
        if each.tool or span.end == span.start:
            continue
        position = bisect_right(tools, span.start, key=lambda pair: pair[0].start)
        for tool, owner in reversed(tools[max(0, position - _OPEN_TOOLS) : position]):
            beside = each.parent in (None, owner, owner.parent) and owner.span.start < span.start
            named = _letters(span.name) in _letters(tool.name)
            fills = span.end - span.start >= 0.95 * (tool.end - tool.start)
            if beside and _encloses(tool, span) and (named or fills) and not _under(owner, each):
                each.parent, each.tool = owner, tool
                break


def _under(inner: _Invocation | None, outer: _Invocation) -> bool:
    while inner and inner is not outer:
        inner = inner.parent
    return inner is outer


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold()) or text


def _adopt(strays: list[Span], found: list[_Invocation]) -> list[_Invocation]:
    """Calls under no agent's span go to the agent that they name, or to the only one."""
    named: dict[str, list[_Invocation]] = defaultdict(list)
    for each in sorted(found, key=lambda each: each.span.start):
        named[each.span.name].append(each)
    new = []
    for call in sorted(strays, key=lambda call: call.start):
        only = len(found) == 1 and _encloses(found[0].span, call)
        kind = call.name or (found[0].span.name if only else "main")
        if not named[kind]:
            span = replace(call, name=kind, usage=None, characters=None, overflowed=False)
            new.append(_Invocation(span, None, None))
            named[kind].append(new[-1])
        position = bisect_right(named[kind], call.start, key=lambda each: each.span.start)
        owner = named[kind][max(0, position - 1)]
        owner.calls.append(call)
        owner.span.end = max(owner.span.end, call.end)
    return new


def _tree(found: list[_Invocation]) -> tuple[LoggedAgent, ...]:
    found.sort(key=lambda each: each.span.start)
    run = LoggedAgent(id="run", kind="run", grouping=True)
    agents: dict[_Invocation | None, LoggedAgent] = {None: run}
    taken = {run.id}
    for each in found:
        span = each.span
        agents[each] = _agent(each, f"{span.trace}/{span.id}" if span.id in taken else span.id)
        taken.add(span.id)
    for each in found:
        span, returned = each.span, (each.tool or each.span).characters
        agents[each.parent].adopt(agents[each], span.start, span.end, returned)
    for agent in agents.values():
        agent.steps.sort(key=lambda step: step.time)
    tops = [agents[each] for each in found if each.parent is None]
    root = tops[0] if len(tops) == 1 else run
    root.parent = None
    return depth_first(root, agents.values())


def _agent(invocation: _Invocation, id: str) -> LoggedAgent:
    """An agent's own usage may be a sum or its last call, so it counts only if no call has any."""
    span, calls = invocation.span, sorted(invocation.calls, key=lambda call: call.start)
    agent = LoggedAgent(id=id, kind=span.name, doubtful=bool(invocation.doubt))
    agent.complete = bool(calls)
    for call in calls:
        if call.usage and (call.role in ("chain", "tool") or call.usage.purpose == "lump"):
            agent.steps.append(call.usage.as_lump(call.end))
            agent.complete = False
        elif call.usage or not call.overflowed:
            agent.steps.append(call.usage or Call(call.start, has_input=False, has_output=False))
    if span.usage and not any(call.usage for call in calls):
        agent.steps.append(span.usage.as_lump(span.end))
        agent.complete &= bool(agent.calls)
    agent.steps += [Overflow(each.end) for each in (*calls, span) if each.overflowed]
    return agent
