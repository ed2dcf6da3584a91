"""Anthropic's Messages API."""

from typing import Any

from budgetproof.meter.requests import BUILT_IN_TOOL, Request, whole_number
from budgetproof.meter.sizes import TOOL_PROMPT
from budgetproof.prices import Mode

_LEAST_THINKING = 1_024


class Messages(Request):
    history = "messages"
    counted = (
        *("messages", "model", "system", "thinking", "tool_choice", "tools", "output_config"),
        "prefill",
    )
    _LOCAL = ("custom", "bash", "text_editor", "computer", "memory", "browser")
    _CAPPED = ("web_search", "web_fetch")

    def _read(self) -> None:
        ask = self.ask
        ask.cap = whole_number(self._get("max_tokens", int))
        ask.mode = Mode("", self._get("speed", str) or "", self._get("inference_geo", str) or "")
        self._read_tools()
        tools = self._tools
        built_in = sum((tool.get("type") or "custom") != "custom" for tool in tools)
        explained = bool(tools or "output_config" in self._fields or "thinking" in self._fields)
        thread = (self._get("thread", dict) or {}).get("previous_message_id")
        self._measure(TOOL_PROMPT * explained + BUILT_IN_TOOL * built_in, continues=thread)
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
                uses = whole_number(tool.get("max_uses"))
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
