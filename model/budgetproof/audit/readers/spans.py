"""Spans in any envelope and convention, and Langfuse's observations, as one record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from budgetproof.audit.readers.errors import tells_of_overflow
from budgetproof.audit.readers.source import Source, name, picodollars, usage_in
from budgetproof.audit.record import Call, lump
from budgetproof.prices import Usage
from budgetproof.records import Record, characters, embedded, first, seconds, table, tables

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
    **dict.fromkeys(("chat", "text_completion", "generate_content", "llm", "generation"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(
        ("invoke_workflow", "workflow", "task", "chain", "span", "create_agent"), "chain"
    ),
}
_OPERATION = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
_COUNT = re.compile(r"(?:gen_ai|llm|ai)\.(?:usage|aggregated_usage|token_count)\.(?!.*cost)")
_COST = (
    "operation.cost",
    "gen_ai.usage.cost",
    "gen_ai.usage.total_cost",
    "gen_ai.cost.total_cost",
    "llm.cost.total",
)
_NO_BILL = re.compile(
    r"(input|output|metadata|gen_ai\.request|ai\.telemetry|langfuse\.trace)\.|.*(messages|parameters|\.tool\.)"
)
_TIER = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")
_MODEL = (
    "gen_ai.response.model",
    "gen_ai.request.model",
    "llm.model_name",
    "embedding.model_name",
    "ai.model.id",
)
_ERRORS = ("error.type", "exception.type", "exception.message", "gen_ai.response.finish_reasons")
_AGENT = ("gen_ai.agent.name", "agent.name", "graph.node.id")
_TOOL = ("gen_ai.tool.name", "tool.name")
_OF_LANGFUSE = {"parentObservationId", "traceId"}
_READ_IN_LANGFUSE = re.compile(
    r"(calculated|provided)?(prompt|completion|input|output|total)?(tokens|usage|cost)?(details)?$",
    re.IGNORECASE,
)
"""The fields of an observation that are read, or that repeat those under another name."""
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
    cost: int | None
    """What it says that it and the spans under it cost. For an embedding, its price if known."""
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
    pending: list[Any] = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict) and _id(value, "span"):
            yield value
        elif {"id", "type", "startTime"} <= table(value).keys() and _OF_LANGFUSE & value.keys():
            yield _from_langfuse(value)
        elif isinstance(value, dict):
            pending.append(embedded(value.get("raw_otel_json")))
            pending += [value[key] for key in _ENVELOPES if key in value]


def _from_langfuse(observation: Record) -> Record:
    usage = table(embedded(observation.get("usageDetails"))) or table(observation.get("usage"))
    counts = usage if usage.get("unit") in (None, "TOKENS") else {}
    cost = first(observation, "totalCost", "calculatedTotalCost")
    return {
        "from_langfuse": True,
        "trace_id": observation.get("traceId"),
        "span_id": observation["id"],
        "parent_id": observation.get("parentObservationId"),
        "name": observation.get("name"),
        "start_time": observation["startTime"],
        "end_time": observation.get("endTime"),
        "status_message": observation.get("statusMessage"),
        "attributes": {
            "gen_ai.operation.name": observation["type"],
            "gen_ai.request.model": first(observation, "model", "providedModelName"),
            "operation.cost": cost or table(embedded(observation.get("costDetails"))).get("total"),
            "metadata": observation.get("metadata"),
            "output.value": observation.get("output"),
            **{key: x for key, x in observation.items() if not _READ_IN_LANGFUSE.match(key)},
            **{f"gen_ai.usage.{key}": value for key, value in counts.items()},
        },
    }


def parse(span: Record, source: Source) -> Span:
    attributes = _attributes(span)
    operation = name(first(attributes, *_OPERATION) or span.get("span_kind")).lower()
    start, end = (
        seconds(first(span, f"{at}TimeUnixNano", f"{at}_time_unix_nano", f"{at}_time", f"{at}Time"))
        for at in ("start", "end")
    )
    model = name(first(attributes, *_MODEL))
    fields = {key: value for key, value in attributes.items() if not isinstance(value, dict)}
    counted = {key: value for key, value in fields.items() if _COUNT.match(key)}
    usage = source.call(
        counted,
        start or 0.0,
        model,
        apart=("cache", "sent", "generated") if span.get("from_langfuse") else (),
        reply={"service_tier": first(attributes, *_TIER)},
    )
    cost: int | None = picodollars(first(attributes, *_COST))
    usage.stated_cost = cost or 0
    rest = (key for key in fields if key not in counted and not (cost and "cost" in key))
    source.unread(usage_in({key: fields[key] for key in rest if not _NO_BILL.match(key)}))
    role = _ROLES.get(operation, "agent" if "agent" in operation else "other")
    labels = (operation, model, first(attributes, "llm.request.type", "ai.operationId"))
    if "embed" in str(labels).lower() or name(span.get("name")).startswith("ai.embed"):
        # An embedding costs money, but is in no agent's context or tokens.
        usage.usage = Usage(input=usage.tokens + usage.beyond)
        cost, role, usage = usage.cost, "other", Call(0)
    elif not usage.tokens and usage.beyond:
        usage = lump(end or 0.0, usage.beyond, cost or 0)
    elif role == "other" and usage.tokens and model:
        role = "model"
    metadata = table(embedded(attributes.get("metadata")))
    graph = name(attributes.get("metadata.lc_agent_name") or metadata.get("lc_agent_name"))
    called = name(first(attributes, *_TOOL) if role == "tool" else first(attributes, *_AGENT))
    called = called or (graph if role != "tool" else "")
    if not called and role in ("agent", "tool"):
        called = name(span.get("name")).removeprefix("invoke_agent").strip() or role
    return Span(
        trace=_id(span, "trace"),
        id=_id(span, "span"),
        parent=name(first(span, "parentSpanId", "parent_span_id", "parent_id", "parentId")),
        role=role,
        name=called,
        start=start or 0.0,
        end=max(end or 0.0, start or 0.0),
        usage=usage if usage.tokens else None,
        cost=cost,
        overflowed=any(map(tells_of_overflow, _errors(span, attributes))),
        graph=graph,
        names_graph=graph == name(span.get("name")),
        response=name(attributes.get("gen_ai.response.id")),
        characters=characters(first(attributes, *_RESULT)),
    )


def _errors(span: Record, attributes: Record) -> Iterator[object]:
    status = table(span.get("status"))
    yield from (status.get("message"), status.get("description"), span.get("status_message"))
    for source in (attributes, *map(_attributes, tables(span.get("events")))):
        yield from (str(source[key]) for key in _ERRORS if key in source)


def _id(span: Record, of: str) -> str:
    direct = first(span, f"{of}Id", f"{of}_id", f"context.{of}_id")
    return name(direct or table(span.get("context")).get(f"{of}_id"))


def _attributes(span: Record) -> Record:
    """By dotted key, from OTLP's list of typed values, a table that may nest, or columns."""
    given = span.get("attributes")
    columns = {key.removeprefix("attributes."): span[key] for key in span if "." in key}
    flat, pending = {}, [("", _pairs(given) | columns | table(given))]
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
