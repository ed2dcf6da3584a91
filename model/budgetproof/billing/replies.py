"""Reading a `Usage` from the JSON in which a provider reports it.

`genai-prices` has extractors too, but they skip in silence what they do not know.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from budgetproof.prices.usage import Mode, Usage
from budgetproof.records import tables

Api = Literal["chat", "responses", "messages", "gemini", "converse"]
"""OpenAI's Chat Completions and Responses, Anthropic's Messages, generateContent, and Bedrock."""

_Json = Mapping[str, Any]
_MEDIA = {"audio": ["AUDIO"], "image": ["IMAGE", "DOCUMENT"], "video": ["VIDEO"]}


class Reading(NamedTuple):
    usage: Usage
    side_calls: list[tuple[str, Usage]]
    """Compactions and advice that are billed on top, each with its model, or "" for the same."""
    unread: list[str]
    """Fields that were not understood, or are missing. With any, the usage is a lower bound."""


def read_usage(api: Api, usage: _Json, reply: _Json | None = None) -> Reading:
    """`usage` is a reply's `usage` or `usageMetadata`.

    The rest of the `reply` gives the service tier and the uses of hosted tools, except Anthropic's.
    """
    fields = _Fields({key: value for key, value in usage.items() if key != "iterations"})
    used = _READERS[api](fields, reply or {})
    side_calls, unread = [], fields.unread()
    for step in tables(usage.get("iterations")):
        if step.get("type") in ("compaction", "advisor_message"):
            side = read_usage(api, step)
            model = _word(step.get("model"))
            side_calls.append((model, side.usage if model else replace(side.usage, mode=used.mode)))
            unread += [f"iterations.{path}" for path in side.unread]
        elif step.get("type") != "message":  # Those are in the totals.
            unread.append(f"iterations.{step.get('type')}")
    return Reading(used, side_calls, unread)


class _Fields:
    """The values of a usage by their dotted paths. Each is taken once, so the rest are unread."""

    def __init__(self, usage: _Json) -> None:
        self._left: dict[str, Any] = {}
        self.doubts: list[str] = []
        for path, value in _leaves("", usage):
            if path in self._left:
                self.doubts.append(path)
            self._left[path] = value

    def has(self, path: str) -> bool:
        return path in self._left

    def count(self, path: str, *, required: bool = False) -> int:
        value = self._left.pop(path, None if required else 0)
        if type(value) in (int, float) and 0 <= value < 2**63 and value == int(value):
            return int(value)
        self.doubts.append(path)
        return 0

    def word(self, path: str) -> str:
        return _word(self._left.pop(path, ""))

    def skip(self, *paths: str) -> None:
        """For counts that are free, or that are part of another at the same price."""
        for path in paths:
            self._left.pop(path, None)

    def unread(self) -> list[str]:
        """Of what is left, a zero or a word bills nothing."""
        left = [path for path, x in self._left.items() if type(x) in (int, float) and x]
        return self.doubts + left


def _openai(fields: _Fields, reply: _Json, sent: str, generated: str) -> Usage:
    """The input includes what is cached, and the output includes reasoning."""
    inner, outer = f"{sent}_details", f"{generated}_details"
    output = fields.count(generated, required=not fields.has("total_tokens"))
    total = fields.count(sent, required=True)
    read = max(fields.count(f"{inner}.cached_tokens"), fields.count("prompt_cache_hit_tokens"))
    long = fields.count(f"{inner}.cache_write_tokens_details.ttl_12h_tokens")
    short = fields.count(f"{inner}.cache_write_tokens_details.ttl_30m_tokens")
    written = max(fields.count(f"{inner}.cache_write_tokens"), short + long)
    if read + written > total:  # Some gateways leave the cache out.
        total += read + written
    output = max(output, fields.count("total_tokens") - total)  # And some the reasoning.
    uncached = total - read - written
    parts = {"output_reasoning": fields.count(f"{outer}.reasoning_tokens")}
    for medium in ("audio", "image"):
        parts[f"input_{medium}"] = min(uncached, fields.count(f"{inner}.{medium}_tokens"))
        parts[f"output_{medium}"] = fields.count(f"{outer}.{medium}_tokens")
    fields.skip(f"{inner}.text_tokens", f"{outer}.text_tokens", "prompt_cache_miss_tokens")
    fields.skip(f"{outer}.accepted_prediction_tokens", f"{outer}.rejected_prediction_tokens")
    return Usage(
        input=uncached,
        cache_read=read,
        cache_write=written - long,
        hour_cache_write=long,
        output=output,
        parts=_nonzero(parts),
        mode=Mode(_word(reply.get("service_tier"))),
    )


def _chat(fields: _Fields, reply: _Json) -> Usage:
    return _openai(fields, reply, "prompt_tokens", "completion_tokens")


def _responses(fields: _Fields, reply: _Json) -> Usage:
    uses = Counter[str]()
    for item in tables(reply.get("output")):
        match item:
            case {"type": "web_search_call", "action": {"type": "open_page" | "find_in_page"}}:
                pass  # Only a search has a fee.
            case {"type": "web_search_call"}:
                uses["web_searches"] += 1
            case {"type": "file_search_call"}:
                uses["storage_searches"] += 1
            case {"type": "code_interpreter_call" | "image_generation_call" as tool}:
                fields.doubts.append(f"output.{tool}")
    return replace(_openai(fields, reply, "input_tokens", "output_tokens"), uses=dict(uses))


def _messages(fields: _Fields, _: _Json) -> Usage:
    """The input leaves out what is cached. Priority is capacity bought ahead, with no surcharge."""
    long = fields.count("cache_creation.ephemeral_1h_input_tokens")
    short = fields.count("cache_creation.ephemeral_5m_input_tokens")
    fields.skip("server_tool_use.web_fetch_requests", "output_tokens_details.thinking_tokens")
    tier = "batch" if fields.word("service_tier") == "batch" else ""
    return Usage(
        input=fields.count("input_tokens", required=True),
        cache_read=fields.count("cache_read_input_tokens"),
        cache_write=max(short, fields.count("cache_creation_input_tokens") - long),
        hour_cache_write=long,
        output=fields.count("output_tokens", required=True),
        uses=_nonzero({"web_searches": fields.count("server_tool_use.web_search_requests")}),
        mode=Mode(tier, fields.word("speed"), fields.word("inference_geo")),
    )


def _gemini(fields: _Fields, reply: _Json) -> Usage:
    """The prompt includes what is cached. Thoughts and the results of hosted tools come on top."""

    def of(details: str, medium: str) -> int:
        fields.skip(f"{details}TokensDetails.TEXT.tokenCount")
        return sum(fields.count(f"{details}TokensDetails.{x}.tokenCount") for x in _MEDIA[medium])

    read, thoughts = fields.count("cachedContentTokenCount"), fields.count("thoughtsTokenCount")
    sent = max(read, fields.count("promptTokenCount", required=True))
    sent += fields.count("toolUsePromptTokenCount")
    output = fields.count("candidatesTokenCount") + thoughts
    parts = {"output_reasoning": thoughts}
    for medium in _MEDIA:
        cached = parts[f"cache_{medium}_read"] = of("cache", medium)
        parts[f"input_{medium}"] = of("prompt", medium) + of("toolUsePrompt", medium) - cached
        parts[f"output_{medium}"] = of("candidates", medium)
    searches = 0
    for candidate in tables(reply.get("candidates")):
        match candidate:
            case {"groundingMetadata": {"webSearchQueries": list(queries)}}:
                searches += len(queries)
    if _word(reply.get("modelVersion")).startswith("gemini-2"):  # It has one fee for them all.
        searches = min(searches, 1)
    traffic = fields.word("trafficType")  # Vertex AI's name for the tier: ON_DEMAND_PRIORITY
    tier = traffic.removeprefix("ON_DEMAND_") if traffic.startswith("ON_DEMAND_") else ""
    return Usage(
        input=sent - read,
        cache_read=read,
        output=max(output, fields.count("totalTokenCount") - sent),
        parts=_nonzero(parts),
        uses=_nonzero({"web_searches": searches}),
        mode=Mode((fields.word("serviceTier") or tier).lower()),
    )


def _converse(fields: _Fields, reply: _Json) -> Usage:
    """The input leaves out what is cached."""
    long = fields.count("cacheDetails.1h.inputTokens")
    short = fields.count("cacheDetails.5m.inputTokens")
    fields.skip("cacheReadInputTokenCount", "cacheWriteInputTokenCount")  # Second names.
    tier = reply.get("serviceTier")
    usage = Usage(
        input=fields.count("inputTokens", required=True),
        cache_read=fields.count("cacheReadInputTokens"),
        cache_write=max(short, fields.count("cacheWriteInputTokens") - long),
        hour_cache_write=long,
        output=fields.count("outputTokens", required=True),
        mode=Mode(_word(tier.get("type")) if isinstance(tier, Mapping) else ""),
    )
    if fields.count("totalTokens") > usage.tokens:
        fields.doubts.append("totalTokens")
    return usage


_READERS: dict[Api, Callable[[_Fields, _Json], Usage]] = {
    "chat": _chat,
    "responses": _responses,
    "messages": _messages,
    "gemini": _gemini,
    "converse": _converse,
}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """An entry of a list goes by its modality or its cache's lifetime, if it has one."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}" if path else key, inner)
    elif isinstance(value, list):
        for place, entry in enumerate(value):
            label = isinstance(entry, Mapping) and (entry.get("modality") or entry.get("ttl"))
            yield from _leaves(f"{path}.{label or place}", entry)
    elif value is not None:
        yield path, value


def _word(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _nonzero(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count > 0}
