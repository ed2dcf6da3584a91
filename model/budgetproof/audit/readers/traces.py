"""The agents and calls in OpenTelemetry traces."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from budgetproof.audit.readers.spans import Span, parse, unwrap
from budgetproof.audit.record import (
    Bill,
    Call,
    Log,
    LoggedAgent,
    Return,
    Spawn,
    depth_first,
    estimate_result,
)
from budgetproof.vocabulary import InputError

_OPEN_TOOLS = 64
"""How many of the tool spans that began last before an agent are tried as its caller."""


@dataclass(slots=True, eq=False)
class _Invocation:
    """An agent's span, which may turn out to be a wrapper."""

    span: Span
    parent: "_Invocation | None"
    tool: Span | None
    """The span of the tool that ran it."""
    calls: list[Span] = field(default_factory=list)
    wrapper: bool = False


def read(path: Path, records: Iterable[object], warnings: list[str]) -> Log:
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for record in records:
        for span in map(parse, unwrap(record)):
            traces[span.trace][span.id] = span
    found = [
        each for spans in traces.values() for each in _invocations(_parents_first(path, spans))
    ]
    if not found:
        raise InputError(
            f"{path}: no span of an agent or a model call in the GenAI or OpenInference convention"
        )
    return Log(
        source=str(path), format="opentelemetry", agents=_tree(found), warnings=tuple(warnings)
    )


def _parents_first(path: Path, spans: dict[str, Span]) -> list[Span]:
    ordered: list[Span] = []
    for span in sorted(spans.values(), key=lambda span: span.start):
        (spans[span.parent].children if span.parent in spans else ordered).append(span)
    for span in ordered:
        ordered += span.children
    if len(ordered) < len(spans):
        lost = min(span.id for span in set(spans.values()) - set(ordered))
        raise InputError(f"{path}: the ancestors of span {lost} form a cycle")
    return ordered


def _calls(spans: list[Span]) -> set[Span]:
    """One span for each call: the innermost that has usage, or if none has, the innermost.

    What lies behind a tool's or an agent's span is another call, even under a model's span.
    """
    calls: set[Span] = set()
    any_usage, same_usage, same_call = set(), set(), set()
    responses = set()
    for span in reversed(spans):
        inner = [child for child in span.children if child.role not in ("agent", "tool")]
        repeats = any(child in same_usage for child in inner)
        sums = span.role != "model" and any(child in any_usage for child in span.children)
        nested = any(child in same_call for child in inner)
        if span.usage and span.role != "agent" and not repeats and not sums:
            if not span.response or (span.response, span.usage) not in responses:
                calls.add(span)
            responses.add((span.response, span.usage))
            while inner:
                calls.discard(below := inner.pop())
                inner += [child for child in below.children if child.role not in ("agent", "tool")]
        elif span.role == "model" and not nested and not repeats:
            calls.add(span)
        if repeats or (span.usage and not sums):
            same_usage.add(span)
        if nested or span.role == "model":
            same_call.add(span)
        if span.usage or any(child in any_usage for child in span.children):
            any_usage.add(span)
    return calls


def _invocations(spans: list[Span]) -> list[_Invocation]:
    """The agents of one trace, each with its calls and its caller."""
    calls = _calls(spans)
    found: list[_Invocation] = []
    tools: list[tuple[Span, _Invocation]] = []
    strays: list[Span] = []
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
        above.update(dict.fromkeys(span.children, (owner, tool)))
    _mark_wrappers(found)
    _mark_detached_wrappers(found)
    for each in found:
        if each.parent and each.parent.wrapper:
            each.tool, each.parent = each.tool or each.parent.tool, each.parent.parent
    found = [each for each in found if not each.wrapper]
    _find_callers(found, [(tool, owner) for tool, owner in tools if not owner.wrapper])
    return found + _adopt(strays, found)


def _mark_wrappers(found: list[_Invocation]) -> None:
    """A wrapper has agents under it, no call, and no usage but theirs in sum or their last."""
    below: dict[_Invocation | None, list[tuple[int, int]]] = defaultdict(list)
    for each in reversed(found):
        own = [_tokens(call) for call in sorted(each.calls, key=lambda call: call.end)]
        total = sum(tokens for tokens, _ in below[each])
        lasts = [last for _, last in below[each]]
        each.wrapper = bool(lasts) and not own and _tokens(each.span) in (0, total, *lasts)
        if not each.wrapper and not any(own):
            own = [_tokens(each.span)]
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


def _tokens(span: Span) -> int:
    return sum(filter(None, span.usage or ()))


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
            span = replace(call, name=kind, usage=None, characters=None)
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
        agent, parent = agents[each], agents[each.parent]
        agent.parent = parent.id
        parent.steps += [Spawn(each.span.start, agent.id), Return(each.span.end, agent.id)]
        if each.parent:
            last = agent.calls[-1].output if agent.calls else None
            agent.result = estimate_result((each.tool or each.span).characters, last)
    for agent in agents.values():
        agent.steps.sort(key=lambda step: step.time)
    tops = [agents[each] for each in found if each.parent is None]
    root = tops[0] if len(tops) == 1 else run
    root.parent = None
    return depth_first(root, agents.values())


def _agent(invocation: _Invocation, id: str) -> LoggedAgent:
    """An agent's own usage may be a sum or its last call, so it counts only if no call has any."""
    span, calls = invocation.span, sorted(invocation.calls, key=lambda call: call.start)
    agent = LoggedAgent(id=id, kind=span.name, complete=bool(calls))
    for call in calls:
        if call.role in ("chain", "tool"):
            agent.steps.append(Bill(call.end, _tokens(call)))
            agent.complete = False
        else:
            agent.steps.append(Call(call.start, *(call.usage or (None, None))))
    if span.usage and not any(call.usage for call in calls):
        agent.steps.append(Bill(span.end, _tokens(span)))
    return agent
