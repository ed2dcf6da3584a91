"""The spans of one trace as a tree, and which of them are model calls."""

from pathlib import Path

from budgetproof.audit.readers.spans import Span
from budgetproof.vocabulary import InputError


def parents_first(path: Path, spans: dict[str, Span]) -> list[Span]:
    """Link the spans, and settle what only a span's place in the tree says of it."""
    ordered: list[Span] = []
    for span in sorted(spans.values(), key=lambda span: span.start):
        (spans[span.parent].children if span.parent in spans else ordered).append(span)
    for span in ordered:
        ordered += span.children
    if len(ordered) < len(spans):
        lost = min(span.id for span in set(spans.values()) - set(ordered))
        raise InputError(f"{path}: the ancestors of span {lost} form a cycle")
    for span in ordered:
        if span.graph and span.role not in ("model", "tool"):
            span.role = "agent" if _begins_agent(span, spans.get(span.parent)) else "chain"
            span.name = span.graph
    # An error is repeated by every span that it passes on its way up.
    failed: set[Span] = set()
    for span in reversed(ordered):
        repeated = not failed.isdisjoint(span.children)
        if repeated or span.overflowed:
            failed.add(span)
        span.overflowed &= not repeated
    return ordered


def tokens_of(span: Span) -> int:
    return span.usage.tokens if span.usage else 0


def model_calls(spans: list[Span]) -> set[Span]:
    """One span for each call: the innermost that has usage, or if none has, the innermost.

    What lies behind a tool's or an agent's span is another call, even under a model's span.
    """
    calls: set[Span] = set()
    any_usage, same_usage, same_call = set(), set(), set()
    responses = set()
    for span in reversed(spans):
        inner = _inner(span)
        repeats = any(child in same_usage for child in inner)
        sums = span.role != "model" and any(child in any_usage for child in span.children)
        nested = any(child in same_call for child in inner)
        if span.usage and span.role == "model" and repeats:
            if not _merge(span, calls):
                calls.add(span)
        elif span.usage and span.role != "agent" and not repeats and not sums:
            response = (span.response, span.usage.context, span.usage.tokens)
            if not span.response or response not in responses:
                calls.add(span)
            responses.add(response)
            while inner:
                if not (below := inner.pop()).overflowed:
                    calls.discard(below)
                inner += _inner(below)
        elif span.role == "model" and not nested and not repeats:
            calls.add(span)
        if span.overflowed and span.role != "agent":
            calls.add(span)
        if repeats or (span.usage and not sums):
            same_usage.add(span)
        if nested or span.role == "model":
            same_call.add(span)
        if span.usage or any(child in any_usage for child in span.children):
            any_usage.add(span)
    return calls


def _begins_agent(span: Span, parent: Span | None) -> bool:
    """LangChain marks a span as an agent by its name alone, but says whose each span is."""
    if parent is None:
        return span.names_graph or not span.parent
    return parent.graph != span.graph or (parent.role == "tool" and span.names_graph)


def _inner(span: Span) -> list[Span]:
    return [child for child in span.children if child.role not in ("agent", "tool")]


def _merge(outer: Span, calls: set[Span]) -> bool:
    """Whether a model's span only repeats the calls under it: one of them, or their sum.

    Two records of one call may differ in one count, as when one leaves out the cache. Then the call
    takes the larger.
    """
    under, pending = [], _inner(outer)
    for span in pending:
        if span in calls and span.usage:
            under.append(span)
        else:
            pending += _inner(span)
    sizes = list(map(tokens_of, under))
    if not under or tokens_of(outer) in (*sizes, sum(sizes)):
        return True
    ours, theirs = outer.usage, under[-1].usage
    assert ours and theirs
    if ours.context != theirs.context and ours.usage.output != theirs.usage.output:
        return False
    if tokens_of(outer) > sizes[-1]:
        ours.model = ours.model or theirs.model
        under[-1].usage = ours
    return True
