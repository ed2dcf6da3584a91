"""Google's generateContent API."""

from typing import Any

from msgspec.json import encode

from budgetproof.meter.requests import BUILT_IN_TOOL, Request, whole_number
from budgetproof.meter.sizes import TOOL_PROMPT
from budgetproof.prices import Mode


class Gemini(Request):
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
        hidden = TOOL_PROMPT * bool(tools) + BUILT_IN_TOOL * ("computerUse" in kinds)
        self._measure(hidden, continues="?" if self._get("cachedContent", str) else None)

    def count_body(self) -> bytes:
        if "/publishers/" in self.route.count_path:  # Vertex AI
            keys = ("contents", "systemInstruction", "tools", "generationConfig")
            if "cachedContent" in self._fields:
                return b""
            return encode({key: self._fields[key] for key in keys if key in self._fields})
        model = {"model": f"models/{self.ask.model}"}
        return encode({"generateContentRequest": self._fields | model})

    def _set_cap(self, cap: int) -> None:
        """Thoughts count towards the cap, so their budget keeps its share of it."""
        config = self._config | {"maxOutputTokens": cap}
        thinking = _camel_keys(self._config.get("thinkingConfig"))
        if isinstance(budget := thinking.get("thinkingBudget"), int) and budget >= cap:
            share = budget * cap // max(self.ask.cap or 2 * budget, budget + 1)
            config["thinkingConfig"] = thinking | {"thinkingBudget": max(share, min(budget, 512))}
        self._set("generationConfig", config)


def _gemini_count(value: object) -> int | None:
    return whole_number(int(value) if isinstance(value, str) else value)


def _camel(key: str) -> str:
    first, *rest = key.split("_")
    return first + "".join(word.title() for word in rest)


def _camel_keys(table: dict[str, Any] | None) -> dict[str, Any]:
    return {_camel(key): value for key, value in (table or {}).items()}
