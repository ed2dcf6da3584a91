"""OpenAI's APIs, which many other servers offer too."""

from typing import Any, ClassVar

from msgspec.json import encode

from budgetproof.meter.requests import BUILT_IN_TOOL, Request, whole_number
from budgetproof.meter.sizes import TOOL_PROMPT, LastCall
from budgetproof.prices import Mode

_MOST_OUTPUT = 128_000
"""What a compaction, which takes no cap, can generate."""


class _Priced(Request):
    def _read_prices(self) -> None:
        """OpenAI writes to its cache unasked, and a project may have a dearer tier as default."""
        tier = self._get("service_tier", str)
        self.ask.mode, self.ask.open_tier = Mode(tier or ""), tier in (None, "auto")
        options = self._get("prompt_cache_options", dict) or {}
        self.ask.cache = "5m" if options.get("ttl") in (None, "30m") else "1h"


class Chat(_Priced):
    """No endpoint counts for this API. For OpenAI's models, that of Responses counts the text."""

    history = "messages"
    _CAPS = ("max_completion_tokens", "max_tokens")

    def _read(self) -> None:
        ask, fields = self.ask, self._fields
        self._caps = {key: n for key in self._CAPS if (n := self._get(key, int)) is not None}
        # Some servers take -1 for no limit.
        ask.cap = min((cap for cap in self._caps.values() if cap >= 0), default=None)
        ask.copies = whole_number(self._get("n", int)) or 1
        ask.predicted = len(fields["prediction"]) if "prediction" in fields else 0
        ask.media = bool(self._get("audio", dict))
        if self._get("web_search_options", dict) is not None or "-search-" in ask.model:
            self._refuse(["web search in Chat Completions"])
        explained = any(key in fields for key in ("tools", "functions", "response_format"))
        self._measure(TOOL_PROMPT * explained)
        self._openai = ask.model.startswith(("gpt-", "chatgpt-", "o1", "o3", "o4", "ft:"))
        if not self._openai:
            self.route = self.route._replace(count_path="")
        if ask.bound and ask.window:
            ask.bound = min(ask.bound, max(ask.window, ask.estimate))
        marked = ask.cache
        self._read_prices()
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
        return encode({"model": self.ask.model, "input": "\n".join(texts) or "."})

    def _set_cap(self, cap: int) -> None:
        """OpenAI's newer models refuse `max_tokens`, and other servers may ignore the new name."""
        for key in self._caps or [self._CAPS[0] if self._openai else self._CAPS[1]]:
            self._set(key, cap)


class Responses(_Priced):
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
        ask.cap = whole_number(self._get("max_output_tokens", int))
        if self.route.compacts:
            ask.purpose, ask.cap, ask.fixed_cap = "summary", _MOST_OUTPUT, True
            ask.takes_room = False
        self._read_tools()
        built_in = sum(tool.get("type") not in ("function", "custom") for tool in tools)
        hidden = TOOL_PROMPT * bool(tools or "text" in self._fields) + BUILT_IN_TOOL * built_in
        stored = self._get("conversation", str | dict) or self._get("prompt", dict)
        self._measure(hidden, continues="?" if stored else self._get("previous_response_id", str))
        if self._get("prompt", dict):
            self._refuse(["a stored prompt, which may bring its own model and tools"])
        self._read_prices()

    def _read_tools(self) -> None:
        ask, fees = self.ask, []
        for tool in self._tools:
            kind = str(tool.get("type"))
            hosted = [fee for name, fee in self._HOSTED.items() if kind.startswith(name)]
            fees += hosted
            container = "container" in str((tool.get("environment") or {}).get("type"))
            if container or not (hosted or kind in self._LOCAL):
                self._refuse([f"the hosted tool {kind}"])
        uses = whole_number(self._get("max_tool_calls", int))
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


class Embeddings(Request):
    history = ""

    def _read(self) -> None:
        self._last = LastCall()
        self._measure()
        self.ask.purpose, self.ask.cap, self.ask.fixed_cap = "aside", 0, True
