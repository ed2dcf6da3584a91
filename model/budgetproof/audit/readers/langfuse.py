"""A Langfuse observation, rewritten as a span in the GenAI convention."""

from budgetproof.audit.readers.records import Record, count, embedded, name, table

_OPERATIONS = {
    "GENERATION": "chat",
    "AGENT": "invoke_agent",
    "TOOL": "execute_tool",
    "EMBEDDING": "embeddings",
}
_INPUT = ("input", "input_tokens", "prompt_tokens", "promptTokens")
_OUTPUT = ("output", "output_tokens", "completion_tokens", "completionTokens")
_TOTAL = ("total", "total_tokens", "totalTokens")


def recognises(record: object) -> bool:
    fields = table(record)
    linked = "parentObservationId" in fields or "traceId" in fields
    return linked and {"id", "type", "startTime"} <= fields.keys()


def as_span(observation: Record) -> Record:
    usage = table(embedded(observation.get("usageDetails"))) or table(observation.get("usage"))
    tokens = usage.get("unit") in (None, "TOKENS")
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
            "gen_ai.operation.name": _OPERATIONS.get(name(observation["type"]).upper(), "chain"),
            "gen_ai.request.model": observation.get("model"),
            "metadata": observation.get("metadata"),
            **(_usage(usage) if tokens else {}),
        },
        "attributes.output.value": observation.get("output"),
    }


def _usage(details: Record) -> Record:
    """`input` and `output` may leave out the cached and reasoning parts listed beside them.

    The total says whether they do. What it has beyond the reasoning is taken for input, which can
    only make a context look larger.
    """
    parts = {key: tokens for key, value in details.items() if (tokens := count(value)) is not None}
    sent, generated, total = (
        next((parts[key] for key in keys if key in parts), None)
        for keys in (_INPUT, _OUTPUT, _TOTAL)
    )
    others = {key: parts[key] for key in parts.keys() - {*_INPUT, *_OUTPUT, *_TOTAL}}

    def having(*words: str) -> dict[str, int]:
        return {key: others[key] for key in others if any(word in key.lower() for word in words)}

    reasoning = having("output", "completion", "reasoning", "thought")
    writes = having("creation", "write")
    read = sum(tokens for key, tokens in having("cache").items() if key not in writes)
    rest = max(0, total - (sent or 0) - (generated or 0)) if total else sum(others.values())
    more_output = min(rest, sum(reasoning.values()))
    if rest == sum(others.values()) - sum(reasoning.values()):
        more_output = 0
    return {
        "gen_ai.usage.input_tokens": None if sent is None else sent + rest - more_output,
        "gen_ai.usage.output_tokens": None if generated is None else generated + more_output,
        "gen_ai.usage.total_tokens": total,
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": sum(writes.values()),
    }
