"""Spans in any envelope, in the GenAI or the OpenInference convention, as one record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from budgetproof.audit.readers.records import Record, count, name, seconds, table, tables

Role = Literal["agent", "model", "tool", "chain", "other"]

_ENVELOPES = (
    "resourceSpans",
    "resource_spans",
    "batches",
    "scopeSpans",
    "scope_spans",
    "instrumentationLibrarySpans",
    "spans",
    "trace",
    "result",
    "data",
)
_ROLES: dict[str, Role] = {
    "invoke_agent": "agent",
    "agent": "agent",
    "chat": "model",
    "text_completion": "model",
    "generate_content": "model",
    "llm": "model",
    "execute_tool": "tool",
    "tool": "tool",
    **dict.fromkeys(("invoke_workflow", "workflow", "task", "chain"), "chain"),
}
_OPERATION = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
_INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = (
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
)
_MODEL = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_AGENT = ("gen_ai.agent.name", "agent.name", "graph.node.id")
_TOOL = ("gen_ai.tool.name", "tool.name")
_RESULT = ("gen_ai.tool.call.result", "output.value")


@dataclass(slots=True, kw_only=True, eq=False)
class Span:
    trace: str
    id: str
    parent: str
    role: Role
    name: str
    """Of its tool if it is a tool's span, and else of its agent; "" if it gives none."""
    start: float
    end: float
    usage: tuple[int | None, int | None] | None
    """Input, cached tokens included, and output."""
    response: str
    characters: int | None
    """The length of its result."""
    children: list["Span"] = field(default_factory=list)


def unwrap(record: object) -> Iterator[Record]:
    """The spans in a JSON value."""
    pending = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict) and _id(value):
            yield value
        elif isinstance(value, dict):
            pending += [value[key] for key in _ENVELOPES if key in value]


def parse(span: Record) -> Span:
    attributes = _attributes(span)
    operation = name(_first(attributes, *_OPERATION)).lower()
    usage = (count(_first(attributes, *_INPUT)), count(_first(attributes, *_OUTPUT)))
    used = any(usage) and not operation.startswith("embedding")
    role = _ROLES.get(operation, "other")
    if role == "other" and used and _first(attributes, *_MODEL):
        role = "model"
    called = name(_first(attributes, *(_TOOL if role == "tool" else _AGENT)))
    if not called and role in ("agent", "tool"):
        called = name(span.get("name")).removeprefix("invoke_agent").strip() or role
    start, end = (
        seconds(
            _first(span, f"{at}TimeUnixNano", f"{at}_time_unix_nano", f"{at}_time", f"{at}Time")
        )
        for at in ("start", "end")
    )
    context = table(span.get("context"))
    result = _first(attributes, *_RESULT)
    return Span(
        trace=name(
            _first(span, "traceId", "trace_id", "context.trace_id") or context.get("trace_id")
        ),
        id=_id(span),
        parent=name(_first(span, "parentSpanId", "parent_span_id", "parent_id", "parentId")),
        role=role,
        name=called,
        start=start or 0.0,
        end=max(end or 0.0, start or 0.0),
        usage=usage if used else None,
        response=name(attributes.get("gen_ai.response.id")),
        characters=len(result) if isinstance(result, str) else None,
    )


def _id(span: Record) -> str:
    direct = _first(span, "spanId", "span_id", "context.span_id")
    return name(direct or table(span.get("context")).get("span_id"))


def _first(record: Record, *keys: str) -> object:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def _attributes(span: Record) -> Record:
    """By dotted key, from OTLP's list of typed values, a table that may nest, or columns."""
    given = span.get("attributes")
    flat = {
        name(entry.get("key")): next(iter(table(entry.get("value")).values()), None)
        for entry in tables(given)
    }
    flat |= {key.removeprefix("attributes."): span[key] for key in span if "." in key}
    pending = [("", table(given))]
    for prefix, nested in pending:
        for key, value in nested.items():
            if isinstance(value, dict):
                pending.append((f"{prefix}{key}."[:200], value))
            else:
                flat[prefix + key] = value
    return flat
