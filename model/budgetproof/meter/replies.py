"""Reading a reply as it passes: its usage, and why the model stopped."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

import msgspec

from budgetproof.billing.replies import Reading, read_usage
from budgetproof.meter.routes import Wire

_EVENT_END = re.compile(rb"\r?\n\r?\n")
_BEDROCK_EVENT = re.compile(rb'"bytes":"([\w+/=]*)"')
_CUT_OFF = {
    *("length", "model_length", "max_tokens", "max_output_tokens"),
    "model_context_window_exceeded",
}
_UNFINISHED = ("queued", "in_progress")


def turned_away(status: object) -> bool:
    """Whether an HTTP status says that no model was run. After any other error, one may be."""
    return (
        isinstance(status, int) and (status in (503, 529) or 300 <= status < 499) and status != 408
    )


def is_cut_off(stop_reason: object) -> bool:
    """Whether a model stopped because it had no room to go on, in any provider's words."""
    return str(stop_reason).lower() in _CUT_OFF


class Reply:
    """Feed it the body of a successful reply, in chunks of any size."""

    def __init__(self, wire: Wire, content_type: str, *, hides_usage: bool = False) -> None:
        self._wire = wire
        self._events, self._bedrock = "event-stream" in content_type, "amazon" in content_type
        self._hides_usage = hides_usage and self._events
        self._buffer = bytearray()
        self._usage: dict[str, Any] = {}
        self._rest: dict[str, Any] = {}
        self._stopped = False
        self.id = ""
        self.ended = False
        """Whether its last event has been seen."""
        self.cut_off = False
        """Whether the model stopped because it had no room to go on."""
        self.unfinished = False
        """Whether it is a background response whose usage a later poll will give."""

    def feed(self, chunk: bytes) -> bytes:
        """Gives what the caller is to receive of it."""
        searched = max(len(self._buffer) - 3, 0)
        self._buffer += chunk
        if self._bedrock:
            matches = list(_BEDROCK_EVENT.finditer(bytes(self._buffer)))
            for match in matches:
                self._read(b64decode(match[1]))
            del self._buffer[: matches[-1].end() if matches else 0]
        if not self._events:
            return chunk
        passed, start = [], 0
        for end in [match.end() for match in _EVENT_END.finditer(self._buffer, searched)]:
            passed.append(self._event(bytes(self._buffer[start:end])))
            start = end
        del self._buffer[:start]
        return b"".join(passed) if self._hides_usage else chunk

    def finish(self) -> bytes:
        """The body has ended. Gives what was held back of it."""
        rest, self._buffer = bytes(self._buffer), bytearray()
        if self._events:
            rest = self._event(rest)
        elif not self._bedrock and self._read(rest):
            self._stopped = True
        return rest if self._hides_usage else b""

    def reading(self) -> Reading | None:
        """The whole usage, or `None` if the reply broke off before it gave that."""
        if not (self._usage and self._stopped):
            return None
        api = "chat" if self._wire == "embeddings" else self._wire
        return read_usage(api, self._usage, self._rest)

    def _event(self, event: bytes) -> bytes:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip() == b"[DONE]":
            self.ended = True
        found = self._read(data)
        if not (self._hides_usage and isinstance(found, dict) and "usage" in found):
            return event
        if not found.get("choices") and found["usage"]:
            return b""
        if found["usage"]:  # This server would have sent it anyway.
            return event
        del found["usage"]
        return b"data: " + msgspec.json.encode(found) + b"\n\n"

    def _read(self, text: bytes) -> Any:
        """What is not as the API has it is left for the client to complain of."""
        with suppress(msgspec.DecodeError, RecursionError, AttributeError, TypeError, ValueError):
            found = msgspec.json.decode(text)
            for each in found if isinstance(found, list) else [found]:
                getattr(self, f"_{self._wire}")(each)
            return found
        return None

    def _stop(self, reason: object) -> None:
        self._stopped |= bool(reason)
        self.cut_off |= is_cut_off(reason)

    def _chat(self, chunk: dict[str, Any]) -> None:
        for choice in chunk.get("choices") or ():
            self._stop(choice.get("finish_reason"))
        if tier := chunk.get("service_tier"):
            self._rest["service_tier"] = tier
        if usage := chunk.get("usage"):
            self._usage = dict(usage)
            self._stopped |= not chunk.get("choices")

    _embeddings = _chat

    def _responses(self, event: dict[str, Any]) -> None:
        response = event.get("response") if self._events else event
        if not response:
            return
        self.id, status = str(response.get("id") or ""), response.get("status")
        self.unfinished = status in _UNFINISHED and bool(response.get("background", True))
        if self._events:
            self.unfinished &= bool(response.get("background"))
        if status not in _UNFINISHED:
            self._usage, self._rest = dict(response.get("usage") or {}), response
            self._stopped = self.ended = True
            self._stop((response.get("incomplete_details") or {}).get("reason"))

    def _messages(self, event: dict[str, Any]) -> None:
        message = event.get("message") or event
        self.id = self.id or str(message.get("id") or "")
        usage = message.get("usage") or {}
        self._usage |= {key: value for key, value in usage.items() if value is not None}
        self._stop((event.get("delta") or message).get("stop_reason"))
        self.ended |= event.get("type") == "message_stop"

    def _gemini(self, chunk: dict[str, Any]) -> None:
        """Each chunk has the usage so far."""
        self._usage = dict(chunk.get("usageMetadata") or self._usage)
        self._rest |= {key: chunk[key] for key in ("candidates", "modelVersion") if key in chunk}
        if candidates := chunk.get("candidates"):
            self._stopped = False
            for candidate in candidates:
                self._stop(candidate.get("finishReason"))
        self._stop((chunk.get("promptFeedback") or {}).get("blockReason"))
