"""A request's body: what it asks for, and the same body with a cap.

Only the fields that matter are decoded. The rest stay the bytes that the client wrote.
"""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import msgspec
from msgspec import Raw

from budgetproof.meter.ask import Ask
from budgetproof.meter.routes import Route
from budgetproof.meter.sizes import (
    TOOL_PROMPT,
    Count,
    LastCall,
    Part,
    add_part,
    json_part,
    text_of,
    with_margin,
)
from budgetproof.prices import Cache, Mode, find_model
from budgetproof.vocabulary import InputError

HOSTED_USES = 5
"""The cap that a hosted tool is given if its request has none, while the money allows."""
_BUILT_IN_TOOL = 10_000
"""What a provider may add for a tool that a request only names, such as Claude's computer."""
_LEAST_THINKING = 1_024
_MOST_OUTPUT = 128_000
_CACHES: tuple[Cache, ...] = ("none", "5m", "1h")

_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_items = msgspec.json.Decoder(list[Raw]).decode
_decode, _encode = msgspec.json.decode, msgspec.json.encode


class BadRequestError(InputError):
    """A model call whose body we cannot read, and so cannot bound."""


def read_request(route: Route, body: bytes, last: LastCall, betas: str = "") -> "Request":
    """`betas` is the header `anthropic-beta`."""
    try:
        request = _FORMS[route.wire](route, _fields(body), last)
    except (msgspec.MsgspecError, RecursionError, TypeError, AttributeError, ValueError) as error:
        raise BadRequestError(f"the body is not a request of this API: {error}") from error
    if "context-1m" in betas:
        request.ask.window = max(request.ask.window or 0, 1_000_000)
    return request


class Request:
    history: ClassVar[str]
    """The field that lists its messages."""
    counted: ClassVar[tuple[str, ...]] = ()
    """The fields that the endpoint for counting takes."""
    ignored: ClassVar[tuple[str, ...]] = ("metadata", "client_metadata", "stream", "model")
    """Fields that no model reads."""

    def __init__(self, route: Route, fields: dict[str, Raw], last: LastCall) -> None:
        self.route, self._fields, self._last = route, fields, last
        self.hides_usage = False
        """Whether we asked for a stream's usage, and the caller did not."""
        self._default_uses = HOSTED_USES
        self._not_in_count = 0
        """The tokens of what `count_body` left out."""
        model = route.model or self._get("model", str) or ""
        listed = find_model(model) if 0 < len(model) <= 200 else None
        self.ask = Ask(
            model=model, bound=None, estimate=0, window=listed.window if listed else None
        )
        self.ask.output_besides = bool(listed and listed.limits_input)
        self.ask.bytes_per_token = 1 if route.count_path else 4
        self.ask.fixed_cap = route.signed
        self._read()

    def body(self, cap: int | None, *, limited: bool, standard_tier: bool) -> bytes:
        """With this cap on output. If its spend is `limited`, hosted tools are capped too.

        Ask for it once, and last.
        """
        if cap is not None and cap != self.ask.cap:
            self._set_cap(cap)
        if limited:
            self._cap_tools()
        if standard_tier:
            self._set("service_tier", "default")
        fields, self._fields = self._fields, {}  # They hold the whole of the old body.
        return _encode(fields)

    def allow_one_use(self) -> None:
        """Cap each hosted tool that has no cap of its own at a single use."""
        self._default_uses = 1
        self._read_tools()

    def count_body(self) -> bytes:
        """Empty if the provider cannot count this request."""
        return _encode({key: self._fields[key] for key in self.counted if key in self._fields})

    def take_count(self, reply: bytes) -> None:
        """Use the provider's answer to `count_body`."""
        try:
            counts = _decode(reply, type=dict)
        except msgspec.MsgspecError:
            return
        tokens = counts.get("input_tokens", counts.get("totalTokens"))
        if type(tokens) is int and tokens > 0:
            ask, bound = self.ask, with_margin(tokens := tokens + self._not_in_count)
            ask.estimate, ask.counted = tokens, True
            ask.bound = max(min(bound, ask.bound or bound), tokens)

    def count_with(self, count: Count) -> None:
        """Use the user's tokenizer. It is trusted for room, and not for money."""
        if not self.ask.counted and (found := self._new_texts()):
            known, texts = found
            self.ask.estimate, self.ask.counted = known + sum(map(count, texts)), True

    def _new_texts(self) -> tuple[int, list[str]] | None:
        """The tokens that are known, and the rest of the request, if that is all text."""
        last, parts = self._last, self.ask.parts
        if not parts:
            return None
        grown = last.model == self.ask.model and last.parts and last.parts.keys() <= parts.keys()
        *keys, hidden = parts
        known, old = (last.input, last.parts) if grown else (0, {})
        new = [(key, x) for key, x in zip(keys, self._pieces(), strict=False) if key not in old]
        if any(parts[key].media for key, _ in new):
            return None
        texts = [
            text_of(_decode(raw)) if field == self.history else _encode(_decode(raw)).decode()
            for _, (field, raw) in new
        ]
        return known + (0 if hidden in old else parts[hidden].bound), texts

    def _pieces(self) -> Iterator[tuple[str, Raw]]:
        """Each message, and each other field that a model reads."""
        for field, raw in self._fields.items():
            if field == self.history and memoryview(raw)[0] == ord("["):
                yield from ((field, each) for each in _items(raw))
            elif field not in self.ignored:
                yield field, raw

    def _read(self) -> None:
        raise NotImplementedError

    def _set_cap(self, cap: int) -> None:
        raise NotImplementedError

    def _read_tools(self) -> None:
        """Work out how often hosted tools can be used, and so how often the model can run."""

    def _cap_tools(self) -> None:
        """Give each hosted tool the cap that `_read_tools` counted on."""

    def _get(self, key: str, kind: Any) -> Any:
        return _decode(self._fields[key], type=kind | None) if key in self._fields else None

    def _set(self, key: str, value: object) -> None:
        self._fields[key] = Raw(_encode(value))

    def _measure(self, hidden: int = 0, *, continues: str | None = None) -> None:
        """`hidden` is what the provider adds. `continues` names a history that it holds."""
        parts: dict[int, Part] = {}
        for field, raw in self._pieces():
            key = hash(bytes(raw)) ^ hash(field)
            add_part(parts, key, self._last.parts.get(key) or json_part(_decode(raw), len(raw)))
        add_part(parts, hash(("hidden", hidden)), Part(hidden + 32, 0))
        known = bool(continues) and continues == self._last.reply_id
        last = self._last if known or not continues else LastCall()
        ask = self.ask
        ask.bound, ask.estimate = last.size(ask.model, parts, continues=bool(continues))
        # A later request that sends these parts alone is not covered by the count of this one.
        ask.parts = {} if continues else parts
        ask.media |= any(part.media for part in parts.values()) or ask.bound is None
        ask.cache = _CACHES[max(part.cache for part in parts.values())]

    def _openai_prices(self) -> None:
        """OpenAI writes to its cache unasked, and a project may have a dearer tier as default."""
        tier = self._get("service_tier", str)
        self.ask.mode, self.ask.open_tier = Mode(tier or ""), tier in (None, "auto")
        options = self._get("prompt_cache_options", dict) or {}
        self.ask.cache = "5m" if options.get("ttl") in (None, "30m") else "1h"

    def _refuse(self, things: Iterable[object]) -> None:
        self.ask.unbounded = self.ask.unbounded or ", ".join(str(x)[:60] for x in things)


def _count(value: object) -> int | None:
    """A whole number of at least 0, if one is given."""
    if value is None or (type(value) is int and value >= 0):
        return value
    if type(value) is float and value.is_integer() and value >= 0:
        return int(value)
    raise ValueError(f"expected a whole number of at least 0, not {value!r:.40}")


class _Chat(Request):
    """No endpoint counts for this API. For OpenAI's models, that of Responses counts the text."""

    history = "messages"
    _CAPS = ("max_completion_tokens", "max_tokens")

    def _read(self) -> None:
        ask, fields = self.ask, self._fields
        self._caps = {key: n for key in self._CAPS if (n := self._get(key, int)) is not None}
        # Some servers take -1 for no limit.
        ask.cap = min((cap for cap in self._caps.values() if cap >= 0), default=None)
        ask.copies = _count(self._get("n", int)) or 1
        ask.predicted = len(fields["prediction"]) if "prediction" in fields else 0
        ask.media = bool(self._get("audio", dict))
        if self._get("web_search_options", dict) is not None or "-search-" in ask.model:
            self._refuse(["web search in Chat Completions"])
        explained = any(key in fields for key in ("tools", "functions", "response_format"))
        self._measure(TOOL_PROMPT * explained)
        ask.bytes_per_token = 4
        self._openai = ask.model.startswith(("gpt-", "chatgpt-", "o1", "o3", "o4", "ft:"))
        if not self._openai:
            self.route = self.route._replace(count_path="")
        if ask.bound and ask.window:
            ask.bound = min(ask.bound, max(ask.window, ask.estimate))
        marked = ask.cache
        self._openai_prices()
        ask.cache = "1h" if marked == "1h" else ask.cache
        options = self._get("stream_options", dict) or {}
        if self._get("stream", bool) and not options.get("include_usage"):
            self.hides_usage = True
            self._set("stream_options", options | {"include_usage": True})
        if len(self._caps) > 1 and ask.cap is not None:
            self._set_cap(ask.cap)

    def count_body(self) -> bytes:
        if (found := self._new_texts()) is None:
            return b""
        self._not_in_count, texts = found
        return _encode({"model": self.ask.model, "input": "\n".join(texts) or "."})

    def _set_cap(self, cap: int) -> None:
        """OpenAI's newer models refuse `max_tokens`, and other servers may ignore the new name."""
        for key in self._caps or [self._CAPS[0] if self._openai else self._CAPS[1]]:
            self._set(key, cap)


class _Responses(Request):
    history = "input"
    counted = (
        *("conversation", "input", "instructions", "model", "parallel_tool_calls"),
        *("previous_response_id", "reasoning", "text", "tool_choice", "tools", "truncation"),
    )
    _LOCAL = (
        *("function", "custom", "namespace", "local_shell", "apply_patch", "computer"),
        *("computer_use_preview", "shell", "tool_search"),
    )
    _HOSTED: ClassVar = {"web_search": "web_searches", "file_search": "storage_searches", "mcp": ""}

    def _read(self) -> None:
        ask = self.ask
        tools = self._tools = self._get("tools", list[dict[str, Any]]) or []
        ask.cap = _count(self._get("max_output_tokens", int))
        if self.route.compacts:
            ask.purpose, ask.cap, ask.fixed_cap = "summary", _MOST_OUTPUT, True
            ask.takes_room = False
        self._read_tools()
        built_in = sum(tool.get("type") not in ("function", "custom") for tool in tools)
        hidden = TOOL_PROMPT * bool(tools or "text" in self._fields) + _BUILT_IN_TOOL * built_in
        stored = self._get("conversation", str | dict) or self._get("prompt", dict)
        self._measure(hidden, continues="?" if stored else self._get("previous_response_id", str))
        if self._get("prompt", dict):
            self._refuse(["a stored prompt, which may bring its own model and tools"])
        self._openai_prices()

    def _read_tools(self) -> None:
        ask, fees = self.ask, []
        for tool in self._tools:
            kind = str(tool.get("type"))
            hosted = [fee for name, fee in self._HOSTED.items() if kind.startswith(name)]
            fees += hosted
            container = "container" in str((tool.get("environment") or {}).get("type"))
            if container or not (hosted or kind in self._LOCAL):
                self._refuse([f"the hosted tool {kind}"])
        uses = _count(self._get("max_tool_calls", int))
        self._hosted, self._uses = bool(fees), self._default_uses if uses is None else uses
        ask.uses = {fee: self._uses for fee in fees if fee}
        ask.rounds = self._uses + 1 if fees else 1
        if self._get("context_management", list):
            ask.rounds += 1

    def _set_cap(self, cap: int) -> None:
        self._set("max_output_tokens", cap)

    def _cap_tools(self) -> None:
        if self._hosted:
            self._set("max_tool_calls", self._uses)


class _Messages(Request):
    history = "messages"
    counted = (
        *("messages", "model", "system", "thinking", "tool_choice", "tools", "output_config"),
        "prefill",
    )
    _LOCAL = ("custom", "bash", "text_editor", "computer", "memory", "browser")
    _CAPPED = ("web_search", "web_fetch")

    def _read(self) -> None:
        ask = self.ask
        ask.cap = _count(self._get("max_tokens", int))
        ask.mode = Mode("", self._get("speed", str) or "", self._get("inference_geo", str) or "")
        self._read_tools()
        tools = self._tools
        built_in = sum((tool.get("type") or "custom") != "custom" for tool in tools)
        explained = bool(tools or "output_config" in self._fields or "thinking" in self._fields)
        thread = (self._get("thread", dict) or {}).get("previous_message_id")
        self._measure(TOOL_PROMPT * explained + _BUILT_IN_TOOL * built_in, continues=thread)
        if thread:  # The endpoint would count only what is new.
            self.route = self.route._replace(count_path="")
        if (control := self._get("cache_control", dict)) and ask.cache != "1h":
            ask.cache = "1h" if control.get("ttl") == "1h" else "5m"

    def _read_tools(self) -> None:
        ask, searches = self.ask, 0
        ask.rounds, self._tools = 1, self._get("tools", list[dict[str, Any]]) or []
        for tool in self._tools:
            kind = str(tool.get("type") or "custom")
            if kind.startswith(self._CAPPED):
                uses = _count(tool.get("max_uses"))
                tool["max_uses"] = uses = self._default_uses if uses is None else uses
                ask.rounds += uses
                searches += uses * kind.startswith("web_search")
            elif not kind.startswith(self._LOCAL):
                self._refuse([f"the hosted tool {kind}"])
        ask.uses = {"web_searches": searches} if searches else {}
        self._hosted = ask.rounds > 1
        self._refuse(key for key in ("mcp_servers", "fallbacks") if self._get(key, list | str))
        if self._hosted and self.route.signed:
            self._refuse(["a hosted tool in a signed request"])
        edits = (self._get("context_management", dict) or {}).get("edits") or []
        if any(str(edit.get("type")).startswith("compact") for edit in edits):
            ask.rounds *= 2

    def _set_cap(self, cap: int) -> None:
        self._set("max_tokens", cap)
        if not (thinking := thinking_below(cap, self.ask.cap, self._get("thinking", dict))):
            return
        self._set("thinking", thinking)
        if "budget_tokens" in thinking:
            return
        if managing := self._get("context_management", dict):  # Those edits need thinking.
            edits = [x for x in managing.get("edits") or [] if "thinking" not in str(x.get("type"))]
            self._set("context_management", managing | {"edits": edits})

    def _cap_tools(self) -> None:
        if self._hosted:
            self._set("tools", self._tools)


def thinking_below(cap: int, own_cap: int | None, thinking: Any) -> dict[str, Any] | None:
    """Claude's `thinking` under a lowered cap, or `None` if it can stay as it is.

    Its budget must be below the cap, and has a least value.
    """
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if not isinstance(budget, int) or budget < cap:
        return None
    if cap <= _LEAST_THINKING:
        return {"type": "disabled"}
    share = budget * cap // max(own_cap or 0, budget + 1)
    return {**thinking, "budget_tokens": max(share, _LEAST_THINKING)}


class _Gemini(Request):
    """This API takes each key in camel case or in snake case, and numbers as text too."""

    history = "contents"
    _LOCAL = ("functionDeclarations", "computerUse")

    def _read(self) -> None:
        ask = self.ask
        self._fields = {_camel(key): raw for key, raw in self._fields.items()}
        config = self._config = _camel_keys(self._get("generationConfig", dict))
        ask.cap = _gemini_count(config.get("maxOutputTokens")) or None
        ask.copies = _gemini_count(config.get("candidateCount")) or 1
        ask.mode = Mode((self._get("serviceTier", str) or "").lower())
        modalities = {str(each).upper() for each in config.get("responseModalities") or ()}
        ask.media = bool(modalities - {"TEXT"}) or "image" in ask.model
        tools = self._get("tools", list[dict[str, Any]]) or []
        kinds = [kind for tool in tools for kind, x in _camel_keys(tool).items() if x is not None]
        self._refuse(f"the hosted tool {kind}" for kind in kinds if kind not in self._LOCAL)
        hidden = TOOL_PROMPT * bool(tools) + _BUILT_IN_TOOL * ("computerUse" in kinds)
        self._measure(hidden, continues="?" if self._get("cachedContent", str) else None)

    def count_body(self) -> bytes:
        if "/publishers/" in self.route.count_path:  # Vertex AI
            keys = ("contents", "systemInstruction", "tools", "generationConfig")
            if "cachedContent" in self._fields:
                return b""
            return _encode({key: self._fields[key] for key in keys if key in self._fields})
        model = {"model": f"models/{self.ask.model}"}
        return _encode({"generateContentRequest": self._fields | model})

    def _set_cap(self, cap: int) -> None:
        """Thoughts count towards the cap, so their budget keeps its share of it."""
        config = self._config | {"maxOutputTokens": cap}
        thinking = _camel_keys(self._config.get("thinkingConfig"))
        if isinstance(budget := thinking.get("thinkingBudget"), int) and budget >= cap:
            share = budget * cap // max(self.ask.cap or 2 * budget, budget + 1)
            config["thinkingConfig"] = thinking | {"thinkingBudget": max(share, min(budget, 512))}
        self._set("generationConfig", config)


def _gemini_count(value: object) -> int | None:
    return _count(int(value) if isinstance(value, str) else value)


def _camel(key: str) -> str:
    first, *rest = key.split("_")
    return first + "".join(word.title() for word in rest)


def _camel_keys(table: dict[str, Any] | None) -> dict[str, Any]:
    return {_camel(key): value for key, value in (table or {}).items()}


class _Embeddings(Request):
    history = ""

    def _read(self) -> None:
        self._last = LastCall()
        self._measure()
        self.ask.purpose, self.ask.cap, self.ask.fixed_cap = "aside", 0, True


_FORMS: dict[str, type[Request]] = {
    "chat": _Chat,
    "responses": _Responses,
    "messages": _Messages,
    "gemini": _Gemini,
    "embeddings": _Embeddings,
}
