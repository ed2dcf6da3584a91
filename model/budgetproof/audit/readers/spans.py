"""Spans in any envelope, in the GenAI or the OpenInference convention, as one record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from budgetproof.audit.readers import langfuse
from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.records import (
    Record,
    characters,
    count,
    embedded,
    name,
    seconds,
    table,
    tables,
)
from budgetproof.audit.record import Call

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
    "observations",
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
_TOTAL = ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total")
_CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.details.cache_read_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
_ERRORS = ("error.type", "exception.type", "exception.message", "gen_ai.response.finish_reasons")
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
    usage: Call | None
    unaccounted: int
    """What its own total has beyond its input and output."""
    cache_left_out: bool
    """Whether its input was too small to include its cached tokens, so that they were added."""
    overflowed: bool
    graph: str
    """The LangChain agent that it belongs to."""
    names_graph: bool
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
        elif langfuse.recognises(value):
            yield langfuse.as_span(table(value))
        elif isinstance(value, dict):
            pending.append(embedded(value.get("raw_otel_json")))
            pending += [value[key] for key in _ENVELOPES if key in value]


def parse(span: Record) -> Span:
    attributes = _attributes(span)
    operation = name(_first(attributes, *_OPERATION) or span.get("span_kind")).lower()
    start, end = (
        seconds(
            _first(span, f"{at}TimeUnixNano", f"{at}_time_unix_nano", f"{at}_time", f"{at}Time")
        )
        for at in ("start", "end")
    )
    usage = Call(
        start or 0.0,
        count(_first(attributes, *_INPUT)),
        count(_first(attributes, *_OUTPUT)),
        model=name(_first(attributes, *_MODEL)),
        cache_read=count(_first(attributes, *_CACHE_READ)) or 0,
        cache_write=count(_first(attributes, *_CACHE_WRITE)) or 0,
    )
    total, cached = count(_first(attributes, *_TOTAL)) or 0, usage.cache_read + usage.cache_write
    # Some exporters leave cached tokens out of the input. Their total may show it.
    if cached and total == (usage.tokens or 0) + cached:
        usage.context = (usage.context or 0) + cached
    left_out = usage.add_left_out_cache()
    used = usage.tokens and not operation.startswith("embedding")
    role = _ROLES.get(operation, "other")
    if role == "other" and used and usage.model:
        role = "model"
    metadata = attributes.get("metadata")
    if isinstance(metadata, str) and "lc_agent_name" not in metadata:
        metadata = None
    graph = name(
        attributes.get("metadata.lc_agent_name") or table(embedded(metadata)).get("lc_agent_name")
    )
    called = name(_first(attributes, *_TOOL) if role == "tool" else _first(attributes, *_AGENT))
    called = called or (graph if role != "tool" else "")
    if not called and role in ("agent", "tool"):
        called = name(span.get("name")).removeprefix("invoke_agent").strip() or role
    context = table(span.get("context"))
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
        unaccounted=max(0, total - (usage.tokens or 0)),
        cache_left_out=left_out,
        overflowed=any(map(tells_of_overflow, _errors(span, attributes))),
        graph=graph,
        names_graph=graph == name(span.get("name")),
        response=name(attributes.get("gen_ai.response.id")),
        characters=characters(_first(attributes, *_RESULT)),
    )


def _errors(span: Record, attributes: Record) -> Iterator[object]:
    status = table(span.get("status"))
    yield from (status.get("message"), status.get("description"), span.get("status_message"))
    for source in (attributes, *map(_attributes, tables(span.get("events")))):
        yield from (str(source[key]) for key in _ERRORS if key in source)


def _id(span: Record) -> str:
    direct = _first(span, "spanId", "span_id", "context.span_id")
    return name(direct or table(span.get("context")).get("span_id"))


def _first(record: Record, *keys: str) -> object:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def _attributes(span: Record) -> Record:
    """By dotted key, from OTLP's list of typed values, a table that may nest, or columns."""
    given = span.get("attributes")
    flat = _pairs(given)
    flat |= {key.removeprefix("attributes."): span[key] for key in span if "." in key}
    pending = [("", table(given))]
    for prefix, nested in pending:
        for key, value in nested.items():
            flat[prefix + key] = value
            if isinstance(value, dict):
                pending.append((f"{prefix}{key}."[:200], value))
    return flat


def _pairs(entries: object) -> Record:
    return {name(entry.get("key")): _plain(entry.get("value")) for entry in tables(entries)}


def _plain(typed: object) -> object:
    """One of OTLP's typed values, without the types."""
    kind, value = next(iter(table(typed).items()), ("", None))
    if kind.startswith("kvlist"):
        return _pairs(table(value).get("values"))
    if kind.startswith("array"):
        return [_plain(each) for each in tables(table(value).get("values"))]
    return value
