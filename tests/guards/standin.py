"""A stand-in for the providers, on loopback. It shares no code with the meter.

It counts tokens in its own way, bills them at its own list of prices, keeps a ledger, and refuses
what the real APIs refuse. Run as a program, it prints its URL and serves until it is stopped.
"""

import asyncio
import gzip
import json
import re
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal

import pytest

uvicorn = pytest.importorskip("uvicorn")
starlette = pytest.importorskip("starlette")

from starlette.requests import Request  # noqa: E402
from starlette.responses import JSONResponse, Response, StreamingResponse  # noqa: E402
from starlette.websockets import WebSocket  # noqa: E402

PRICES = {  # Dollars for a million tokens sent and generated.
    "claude-haiku-4-5": ("1", "5"),
    "claude-sonnet-4-5": ("3", "15"),
    "claude-opus-4-5": ("5", "25"),
    "gpt-4o": ("2.5", "10"),
    "gpt-4o-mini": ("0.15", "0.6"),
    "gpt-5": ("1.25", "10"),
    "gemini-2.5-flash": ("0.3", "2.5"),
    "text-embedding-3-small": ("0.02", "0"),
    "house-model": ("3", "15"),
}
ENGLISH = "The committee reviewed the quarterly figures and agreed to publish them next week. "
FILE_TOKENS = 90_000
_TOKEN = re.compile(r" ?[a-z]{1,7}| ?[A-Z][a-z]{0,5}|.", re.DOTALL)
_SETTINGS = {
    *("model", "stream", "stream_options", "generationConfig", "metadata", "thinking"),
    *("client_metadata", "prompt_cache_key", "include"),
}


def count(value):
    """A digit or a sign is a token of its own, and a file is many, however short its name."""
    if isinstance(value, str):
        return _TOKEN.subn("", value)[1]
    if isinstance(value, list):
        return sum(3 + count(each) for each in value)
    if not isinstance(value, dict):
        return 0
    if value.get("type") in ("document", "input_file", "file") or "fileData" in value:
        return FILE_TOKENS
    if value.get("type") in ("image", "image_url", "input_image"):
        return 1_500
    return sum(count(inner) for key, inner in value.items() if key not in _SETTINGS)


@dataclass
class Call:
    api: str
    body: dict
    headers: dict
    model: str
    input: int
    cap: int | None
    output: int = 0
    dollars: Decimal = Decimal(0)
    id: str = ""
    text: str = "Done."
    tools: list = field(default_factory=list)
    """The name and the arguments of each tool that it calls."""
    cut_off: bool = False
    cache: str = ""
    searches: int = 0


class RefusedError(Exception):
    pass


class Provider:
    def __init__(self):
        self.reset()

    def reset(self):
        self.calls, self.paths, self.stored = [], [], {}
        self.trouble = deque()
        """For each of the next calls: a status to answer with, "half" a reply, or `None`."""
        self.script = lambda call: None
        """May set a call's `text`, `tools` and `output`."""
        self.output, self.delay, self.pause = 100, 0, 0
        self.flying = self.most_flying = self.together = 0
        self.default_tier, self.compresses = "default", False

    @property
    def dollars(self):
        return sum(call.dollars for call in self.calls)

    def start(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(self, log_level="critical", lifespan="off", timeout_keep_alive=600)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        return self

    def stop(self):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()

    async def __call__(self, scope, receive, send):
        if scope["type"] == "websocket":
            return await self._socket(WebSocket(scope, receive, send))
        request = Request(scope, receive)
        self.paths.append(request.url.path)
        try:
            response = await self._answer(request, request.url.path)
        except RefusedError as refusal:
            response = _error(400, str(refusal))
        return await response(scope, receive, send)

    async def _socket(self, socket):
        await socket.accept()
        async for body in socket.iter_json():
            cap = _cap("responses", body)
            self._bill(call := Call("responses", body, {}, body["model"], self._input(body), cap))
            for event in _response_events(call):
                await socket.send_json(event)

    async def _answer(self, request, path):
        if path == "/ledger":
            return JSONResponse({"dollars": str(self.dollars), "calls": len(self.calls)})
        if request.method == "GET":
            call = self.stored.get(path.rpartition("/")[2])
            return JSONResponse(_response(call) if call else {"data": []})
        body = await request.json()
        if path.endswith(("/converse", "/invoke")):  # Bedrock's two ways to ask Claude.
            body |= body.pop("additionalModelRequestFields", {}) | {"model": "claude-haiku-4-5"}
            body.setdefault("max_tokens", body.pop("inferenceConfig", {}).get("maxTokens"))
            body.setdefault("tools", body.pop("toolConfig", {}).get("tools"))
        if path.endswith(("count_tokens", "input_tokens", ":countTokens")):
            tokens = self._input(body.get("generateContentRequest", body))
            return JSONResponse({"input_tokens": tokens, "totalTokens": tokens})
        api = next((api for api in _REPLIES if api in path.lower()), None)
        if api is None:
            return JSONResponse({"data": []})
        trouble = self.trouble.popleft() if self.trouble else None
        if isinstance(trouble, int):
            return _error(trouble, "Try again.")
        model = body.get("model") or re.search(r"([^/]+):", path)[1]
        call = Call(api, body, dict(request.headers), model, self._input(body), _cap(api, body))
        self._bill(call)
        await self._think()
        if body.get("background"):
            return JSONResponse(_response(call) | {"status": "queued", "usage": None, "output": []})
        whole, events = _REPLIES[api]
        if body.get("stream") or ":stream" in path:
            return StreamingResponse(
                self._stream(events(call), trouble), media_type="text/event-stream"
            )
        if self.compresses:
            packed = gzip.compress(json.dumps(whole(call)).encode())
            return Response(
                packed, headers={"content-encoding": "gzip"}, media_type="application/json"
            )
        counts = {"input": call.input, "output": call.output} if api == "invoke" else {}
        headers = {f"x-amzn-bedrock-{name}-token-count": str(n) for name, n in counts.items()}
        return JSONResponse(whole(call), headers=headers)

    async def _think(self):
        self.flying += 1
        self.most_flying = max(self.most_flying, self.flying)
        for _ in range(1_000):  # Hold each answer until so many calls have been here at once.
            if self.most_flying >= self.together:
                break
            await asyncio.sleep(0.02)
        await asyncio.sleep(self.delay)
        self.flying -= 1

    async def _stream(self, events, trouble):
        events = list(events)
        for event in events[: len(events) // 2] if trouble == "half" else events:
            name = f"event: {event['type']}\n" if "type" in event and event != "[DONE]" else ""
            text = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n"
            yield text[:17]
            yield text[17:]
            await asyncio.sleep(self.pause)

    def _input(self, body):
        held = 0
        if earlier := body.get("previous_response_id"):
            known = self.stored.get(earlier)
            held = known.input + known.output if known else 120_000
        return held + count(body) + 350 * bool(body.get("tools"))

    def _bill(self, call):
        body = call.body
        if call.model not in PRICES:
            raise RefusedError(f"no model is called {call.model}")
        call.output = 0 if call.api == "embeddings" else self.output
        self.script(call)
        if call.cap is not None and call.output > call.cap:
            call.output, call.cut_off = call.cap, True
        call.output *= body.get("n") or body.get("generationConfig", {}).get("candidateCount", 1)
        sent, generated = map(Decimal, PRICES[call.model])
        for tool in body.get("tools") or ():
            if str(tool.get("type")).startswith("web_search"):
                call.searches = tool.get("max_uses", body.get("max_tool_calls", 50))
                call.input += call.searches * 20_000
        if call.api == "messages" and "cache_control" in (text := json.dumps(body)):
            call.cache = "1h" if '"ttl": "1h"' in text else "5m"
            sent *= {"1h": 2, "5m": Decimal("1.25")}[call.cache]
        if body.get("service_tier", "auto") == "auto" and call.api in ("completions", "responses"):
            body["billed_tier"] = self.default_tier
        else:
            body["billed_tier"] = body.get("service_tier")
        tier = 2 if body["billed_tier"] == "priority" else 1
        call.dollars = tier * (call.input * sent + call.output * generated) / 10**6
        call.dollars += call.searches * Decimal("0.01")
        call.id = f"resp_{len(self.calls)}"
        self.calls.append(call)
        self.stored[call.id] = call


def _error(status, message):
    body = {"type": "error", "error": {"type": "error", "code": status, "message": message}}
    return JSONResponse(body, status, {"retry-after-ms": "1"})


def _cap(api, body):
    if api in ("messages", "converse", "invoke"):
        budget = body.get("thinking", {}).get("budget_tokens")
        if "max_tokens" not in body:
            raise RefusedError("max_tokens: field required")
        if budget is not None and not 1_024 <= budget < body["max_tokens"]:
            raise RefusedError("thinking.budget_tokens must be at least 1024, and below max_tokens")
    if "max_tokens" in body and ("max_completion_tokens" in body or body["model"] == "gpt-5"):
        raise RefusedError("use max_completion_tokens instead of max_tokens")
    if api == "completions" and "stream_options" in body and not body.get("stream"):
        raise RefusedError("stream_options is only allowed when stream is enabled")
    keys = {"messages": ["max_tokens"], "responses": ["max_output_tokens"]}.get(
        api, ["max_tokens", "max_completion_tokens", "maxOutputTokens"]
    )
    settings = body.get("generationConfig", {}) if api == "generatecontent" else body
    return next((settings[key] for key in keys if settings.get(key) is not None), None)


def _chat(call):
    tools = [
        {"index": n, "id": f"{call.id}_{n}", "type": "function"}
        | {"function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(call.tools)
    ]
    message = {"role": "assistant", "content": call.text} | ({"tool_calls": tools} if tools else {})
    reason = "length" if call.cut_off else "tool_calls" if tools else "stop"
    usage = {"prompt_tokens": call.input, "completion_tokens": call.output}
    return {
        **{"id": call.id, "object": "chat.completion", "created": 1, "model": call.model},
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "service_tier": call.body["billed_tier"],
        "usage": usage | {"total_tokens": call.input + call.output},
    }


def _chat_events(call):
    whole = _chat(call) | {"object": "chat.completion.chunk"}
    (choice,), usage = whole.pop("choices"), whole.pop("usage")
    asked = call.body.get("stream_options", {}).get("include_usage")
    whole |= {"usage": None} if asked else {}
    yield whole | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if asked:
        yield whole | {"choices": [], "usage": usage}
    yield "[DONE]"


def _response(call):
    text = {"type": "output_text", "text": call.text, "annotations": []}
    output = [
        {"type": "function_call", "id": f"fc_{call.id}_{n}", "call_id": f"{call.id}_{n}"}
        | {"name": name.rpartition(".")[2], "arguments": json.dumps(given), "status": "completed"}
        | ({"namespace": name.rpartition(".")[0]} if "." in name else {})
        for n, (name, given) in enumerate(call.tools)
    ] or [
        {"type": "message", "id": f"msg_{call.id}", "role": "assistant", "status": "completed"}
        | {"content": [text]}
    ]
    search = {"type": "web_search_call", "id": "ws", "status": "completed"}
    return {
        **{"id": call.id, "object": "response", "created_at": 1, "model": call.model},
        **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
        "status": "incomplete" if call.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if call.cut_off else None,
        "background": bool(call.body.get("background")),
        "service_tier": call.body["billed_tier"],
        "output": [search | {"action": {"type": "search", "query": "q"}}] * call.searches + output,
        "usage": {
            "input_tokens": call.input,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": call.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": call.input + call.output,
        },
    }


def _response_events(call):
    whole = _response(call)
    opening = whole | {"status": "in_progress", "usage": None, "output": []}
    yield {"type": "response.created", "sequence_number": 0, "response": opening}
    for n, item in enumerate(whole["output"]):
        place = {"sequence_number": 1, "output_index": n}
        yield {"type": "response.output_item.added", "item": item} | place
        if item["type"] == "message":
            delta = {"item_id": item["id"], "content_index": 0, "delta": call.text, "logprobs": []}
            yield {"type": "response.output_text.delta"} | delta | place
        yield {"type": "response.output_item.done", "item": item} | place
    yield {"type": f"response.{whole['status']}", "sequence_number": 2, "response": whole}


def _message(call):
    content = [{"type": "text", "text": call.text}] + [
        {"type": "tool_use", "id": f"{call.id}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(call.tools)
    ]
    written = call.input if call.cache else 0
    lifetimes = {f"ephemeral_{x}_input_tokens": written * (x == call.cache) for x in ("5m", "1h")}
    return {
        **{"id": call.id, "type": "message", "role": "assistant", "model": call.model},
        "content": content,
        "stop_reason": "max_tokens" if call.cut_off else "tool_use" if call.tools else "end_turn",
        "usage": {
            "input_tokens": call.input - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": 0,
            "cache_creation": lifetimes,
            "output_tokens": call.output,
            "server_tool_use": {"web_search_requests": call.searches, "web_fetch_requests": 0},
        },
    }


def _message_events(call):
    whole = _message(call)
    opening = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": whole | opening}
    for n, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": n, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": n, "delta": delta}
        yield {"type": "content_block_stop", "index": n}
    stop = {"stop_reason": whole["stop_reason"]}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": call.output}}
    yield {"type": "message_stop"}


def _converse(call):
    usage = {"inputTokens": call.input, "outputTokens": call.output}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": call.text}]}},
        "stopReason": "max_tokens" if call.cut_off else "end_turn",
        "usage": usage | {"totalTokens": call.input + call.output},
    }


def _gemini(call):
    content = {"role": "model", "parts": [{"text": call.text}]}
    usage = {"promptTokenCount": call.input, "candidatesTokenCount": call.output}
    return {
        "candidates": [
            {"content": content, "finishReason": "MAX_TOKENS" if call.cut_off else "STOP"}
        ],
        "usageMetadata": usage | {"totalTokenCount": call.input + call.output},
        "modelVersion": call.model,
    }


def _gemini_events(call):
    usage = {"promptTokenCount": call.input, "totalTokenCount": call.input}
    content = {"role": "model", "parts": [{"text": "Well. "}]}
    yield {"candidates": [{"content": content}], "usageMetadata": usage}
    yield _gemini(call)


def _embeddings(call):
    usage = {"prompt_tokens": call.input, "total_tokens": call.input}
    return {"data": [{"index": 0, "embedding": [0.5]}], "model": call.model, "usage": usage}


_REPLIES = {
    "completions": (_chat, _chat_events),
    "responses": (_response, _response_events),
    "messages": (_message, _message_events),
    "generatecontent": (_gemini, _gemini_events),
    "embeddings": (_embeddings, None),
    "converse": (_converse, None),
    "invoke": (_message, None),
}

if __name__ == "__main__":
    import sys

    provider = Provider().start()
    provider.pause = float(sys.argv[1]) if sys.argv[1:] else 0
    print(provider.url, flush=True)
    sys.stdin.read()
