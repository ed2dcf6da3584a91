"""A request's body: what it asks for, and the same body with a cap.

`apis/` has a subclass for each API. Only the fields that matter are decoded. The rest stay the
bytes that the client wrote.
"""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import msgspec
from msgspec import Raw

from budgetproof.meter.ask import Ask
from budgetproof.meter.routes import Route
from budgetproof.meter.sizes import (
    Count,
    LastCall,
    Part,
    add_part,
    json_part,
    text_of,
    with_margin,
)
from budgetproof.prices import Cache, find_model

HOSTED_USES = 5
"""The cap that a hosted tool is given if its request has none, while the money allows."""
BUILT_IN_TOOL = 10_000
"""What a provider may add for a tool that a request only names, such as Claude's computer."""
_CACHES: tuple[Cache, ...] = ("none", "5m", "1h")

_items = msgspec.json.Decoder(list[Raw]).decode
_decode, _encode = msgspec.json.decode, msgspec.json.encode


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
        self.ask.fixed_cap = route.signed
        self._read()
        self.ask.countable = bool(self.route.count_path)
        # A server of Chat Completions need not have the endpoint that counts for it.
        if self.ask.countable and route.wire != "chat":
            self.ask.paid_by = "provider"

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

    def _refuse(self, things: Iterable[object]) -> None:
        self.ask.unbounded = self.ask.unbounded or ", ".join(str(x)[:60] for x in things)


def whole_number(value: object) -> int | None:
    """A whole number of at least 0, if one is given."""
    if value is None or (type(value) is int and value >= 0):
        return value
    if type(value) is float and value.is_integer() and value >= 0:
        return int(value)
    raise ValueError(f"expected a whole number of at least 0, not {value!r:.40}")
