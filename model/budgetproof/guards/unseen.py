"""Model calls that the meter cannot read: those through boto3, a WebSocket or another HTTP library.

Inside a wrapper's block they are reserved by it. Anywhere else they are refused, if they could pass
a `spend` or a peak that was proved.
"""

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from budgetproof.guards.calls import ModelCall, around
from budgetproof.guards.context import hook, running
from budgetproof.guards.reservations import UnboundedError
from budgetproof.guards.runs import CURRENT
from budgetproof.meter.apis.anthropic import thinking_below
from budgetproof.meter.replies import turned_away
from budgetproof.meter.routes import model_route

METERED = ContextVar("budgetproof metered", default=False)
"""Whether `httpx` is sending. Its transport may be another library."""

_BEDROCK = ("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream")
_NOT_CONNECTED = ("EndpointConnectionError", "ConnectTimeoutError", "ProxyConnectionError")
_MODEL_SOCKET = re.compile(r"/responses$|/(v1|openai)/(realtime|live)(/[\w/-]*)?$|\.BidiGenerate")


def watch_other_clients() -> None:
    hook("botocore.client", {"BaseClient._make_api_call": _bedrock_call})
    hook("botocore.endpoint", {"Endpoint._get_response": _bedrock_attempt})
    for module in ("websockets.asyncio.client", "websockets.sync.client"):
        hook(module, {"ClientConnection.send": _socket_send})
    hook("http.client", {"HTTPConnection.request": _http_request})
    hook("urllib3.connectionpool", {"HTTPConnectionPool.urlopen": _http_request})
    hook("aiohttp.client", {"ClientSession._request": _http_request})


def refuse_under_a_limit(
    what: str, remedy: str = "make it outside the run", *, takes_room: bool = True
) -> None:
    if (run := running(what)) is None:
        return
    role = run.role
    if role.limited or (takes_room and role.proved and role.peak is not None):
        raise UnboundedError(
            f"{run.name} cannot make {what}: it is billed, and a guard cannot meter it; "
            f"{remedy}, or inside `with guard.unmetered():`",
            "call-check",
            run.name,
        )


def _wrapper_of(what: str) -> ModelCall | None:
    run = running(what)
    if run and (call := around(run)) and call.reserves:
        return call
    refuse_under_a_limit(what, "make it through `guard.model` or `guard.call`")
    return None


def _http_request(send: Callable[..., Any], client: Any, args: Any, kwargs: Any) -> Any:
    """`urllib`, `requests` and `aiohttp` each end in a method of this form."""
    if CURRENT.get() is not None and not METERED.get():
        given = dict(zip(("method", "url", "body"), args, strict=False)) | kwargs
        path = urlsplit(str(given.get("url"))).path
        route = model_route(str(given.get("method")).upper(), path)
        if route and route.calls_a_model(_body(given)):
            _wrapper_of(f"a request to {path[-80:]} without httpx")
    return send(*args, **kwargs)


def _body(arguments: dict[str, Any]) -> bytes:
    """Of a JSON object, only its keys. Of a stream, nothing."""
    body = arguments.get("body") or arguments.get("data") or arguments.get("json")
    if isinstance(body, dict):
        body = json.dumps([str(key) for key in body])
    if isinstance(body, str):
        return body.encode(errors="replace")
    return bytes(body) if isinstance(body, bytes | bytearray) else b""


def _socket_send(send: Callable[..., Any], socket: Any, args: Any, kwargs: Any) -> Any:
    if CURRENT.get() is not None and _MODEL_SOCKET.search(socket.request.path.partition("?")[0]):
        _wrapper_of("a call over a WebSocket")
    return send(*args, **kwargs)


def _bedrock_call(send: Callable[..., Any], client: Any, args: Any, kwargs: Any) -> Any:
    """A wrapper has lowered the cap, and Claude's budget for thinking must stay below it."""
    if CURRENT.get() is None or len(args) != 2 or args[0] not in _BEDROCK:
        return send(*args, **kwargs)
    operation, request = args[0], dict(args[1])
    if call := _wrapper_of("a call to Bedrock"):

        def lowered(fields: dict[str, Any]) -> dict[str, Any]:
            thinking = thinking_below(call.max_output, call.ask.cap, fields.get("thinking"))
            return fields | {"thinking": thinking} if thinking else fields

        if fields := request.get("additionalModelRequestFields"):
            request["additionalModelRequestFields"] = lowered(fields)
        elif isinstance(body := request.get("body"), str) and '"budget_tokens"' in body:
            request["body"] = json.dumps(lowered(json.loads(body)))
    return send(operation, request)


def _bedrock_attempt(send: Callable[..., Any], endpoint: Any, args: Any, kwargs: Any) -> Any:
    """boto3 tries again by itself, even after a timeout, so each try is a call of its own."""
    if CURRENT.get() is None or len(args) < 2 or args[1].name not in _BEDROCK:
        return send(*args, **kwargs)
    if (call := _wrapper_of("a call to Bedrock")) is None:
        return send(*args, **kwargs)
    call.reopen()
    reply, error = send(*args, **kwargs)
    if error or reply[0].status_code >= 300:
        free = type(error).__name__ in _NOT_CONNECTED or turned_away(reply and reply[0].status_code)
        call.close(free=free, failed=True)
    return reply, error
