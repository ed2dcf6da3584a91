"""The meter inside this process's HTTP clients.

The clients of OpenAI, Anthropic and Google send through `httpx` or `httpx2`. We wrap the method
that sends one request, so each retry and each redirect is seen. Outside a run's block, and for any
other request, the wrapper only passes it on.
"""

import copyreg
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from importlib import import_module
from threading import Lock
from typing import Any

from budgetproof.guards.context import carry_into_workers, hook, running
from budgetproof.guards.errors import for_client
from budgetproof.guards.exchange import Exchange, Reader
from budgetproof.guards.runs import CURRENT, AgentRun, Elsewhere
from budgetproof.guards.unseen import METERED, refuse_under_a_limit, watch_other_clients
from budgetproof.meter.errors import overflow_body
from budgetproof.meter.routes import Route, is_billed, model_route, polled_response
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import InputError

_installing, _installed = Lock(), False
_GOOGLE_SENDS = ContextVar("budgetproof google", default=False)


def _arrive() -> Elsewhere:
    """A process that is handed work of a run has to watch its own clients."""
    install()
    return Elsewhere()


copyreg.pickle(Elsewhere, lambda _: (_arrive, ()))


def install() -> None:
    global _installed
    with _installing:
        if _installed:
            return
        _installed = True
        carry_into_workers()
        watch_other_clients()
        for name in ("httpx", "httpx2"):
            sync, awaited = "Client._send_single_request", "AsyncClient._send_single_request"
            hook(name, {sync: partial(_send, name), awaited: partial(_send_async, name)})
        hook(
            "google.genai._api_client",
            {
                "BaseApiClient._request_once": _google_request,
                "BaseApiClient._async_request_once": _google_request_async,
                "BaseApiClient._use_aiohttp": _google_uses_aiohttp,
            },
        )


@contextmanager
def _switched_on(switch: ContextVar[bool]) -> Iterator[None]:
    token = switch.set(True)
    try:
        yield
    finally:
        switch.reset(token)


def _send(library: str, send: Callable[..., Any], client: Any, args: Any, kwargs: Any) -> Any:
    if CURRENT.get() is None:
        return send(*args, **kwargs)
    request = args[0] if args else kwargs["request"]
    hop = _Hop(import_module(library), request)

    def count(path: str, body: bytes) -> bytes:
        with suppress(hop.http.HTTPError):
            response = send(hop.changed(body, path))
            try:
                return bytes(response.read())
            finally:
                response.close()
        return b""

    try:
        if hop.route:
            request.read()
        if exchange := hop.exchange():
            request = hop.changed(exchange.open(count))
    except (BudgetError, InputError) as refusal:
        raise hop.refused(refusal) from None
    try:
        with _switched_on(METERED):
            return hop.watched(send(request), exchange)
    except BaseException as error:
        if exchange:
            exchange.broke(error)
        raise


async def _send_async(
    library: str, send: Callable[..., Any], client: Any, args: Any, kwargs: Any
) -> Any:
    if CURRENT.get() is None:
        return await send(*args, **kwargs)
    request = args[0] if args else kwargs["request"]
    hop = _Hop(import_module(library), request)

    async def count(path: str, body: bytes) -> bytes:
        with suppress(hop.http.HTTPError):
            response = await send(hop.changed(body, path))
            try:
                return bytes(await response.aread())
            finally:
                await response.aclose()
        return b""

    try:
        if hop.route:
            await request.aread()
        if exchange := hop.exchange():
            request = hop.changed(await exchange.open_async(count))
    except (BudgetError, InputError) as refusal:
        raise hop.refused(refusal) from None
    try:
        with _switched_on(METERED):
            return hop.watched(await send(request), exchange)
    except BaseException as error:
        if exchange:
            exchange.broke(error)
        raise


class _Hop:
    """One request inside a run's block."""

    def __init__(self, http: Any, request: Any) -> None:
        self.http, self._request = http, request
        self.route = model_route(request.method, request.url.path)

    def exchange(self) -> Exchange | None:
        request, route = self._request, self.route
        official = "x-stainless-lang" in request.headers or "x-goog-api-client" in request.headers
        if route is None:
            if official and is_billed(request.method, request.url.path):
                refuse_under_a_limit(f"a request to {request.url.path[-80:]}", takes_room=False)
            return None
        if not (official or route.calls_a_model(request.content)):
            return None
        run = running("a model call")
        betas = request.headers.get("anthropic-beta", "")
        return Exchange(run, route, request.content, betas) if run else None

    def changed(self, body: bytes, path: str | None = None) -> Any:
        """The request with another body. With a `path` it asks for a count."""
        old = self._request
        if self.route and self.route.signed:
            return old
        headers, url = old.headers.copy(), old.url
        for name in ("content-length", "transfer-encoding", *["idempotency-key"] * bool(path)):
            headers.pop(name, None)
        if path:
            url = url.copy_with(path=path).copy_remove_param("alt")
        new = self.http.Request("POST", url, headers=headers, content=body)
        new.extensions = old.extensions
        return new

    def refused(self, refusal: Exception) -> Exception:
        def response() -> Any:
            assert isinstance(refusal, BudgetError)
            wire = (self.route or Route("chat")).wire
            body = overflow_body(wire, refusal.tokens or 0, refusal.limit or 0, str(refusal))
            return self.http.Response(400, json=body, request=self._request)

        return for_client(refusal, response)

    def watched(self, response: Any, exchange: Exchange | None) -> Any:
        """The response, with a body that settles the call as it is read."""
        content_type, reader = response.headers.get("content-type", ""), None
        if exchange:
            reader = exchange.answered(response.status_code, content_type)
        elif response.is_success and isinstance(run := CURRENT.get(), AgentRun):
            call = run.tree.background.get(polled_response(self._request.url.path) or "")
            reader = Reader.of_poll(call, content_type) if call else None
        if reader is None:
            return response
        if hasattr(response, "_content"):  # Its transport has read it already.
            response._content = reader.feed(response.content) + reader.finish()
            return response
        decoded = self.http.Response(200, headers=response.headers, stream=response.stream)
        for name in ("content-encoding", "content-length"):
            response.headers.pop(name, None)
        response.stream = _stream_class(self.http)(decoded, reader)
        return response


@cache
def _stream_class(http: Any) -> Any:
    return type("MeteredStream", (_Metered, http.SyncByteStream, http.AsyncByteStream), {})


class _Metered:
    def __init__(self, decoded: Any, reader: Reader) -> None:
        self._decoded, self._reader = decoded, reader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._decoded.stream, name)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._decoded.iter_bytes():
                yield self._reader.feed(chunk)
            yield self._reader.finish()
        finally:
            self._reader.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._decoded.aiter_bytes():
                yield self._reader.feed(chunk)
            yield self._reader.finish()
        finally:
            self._reader.close()

    def close(self) -> None:
        self._reader.close()
        self._decoded.close()

    async def aclose(self) -> None:
        self._reader.close()
        await self._decoded.aclose()


def _google_request(send: Callable[..., Any], client: Any, args: Any, kwargs: Any) -> Any:
    if CURRENT.get() is not None and getattr(client, "_use_google_auth_sync", bool)():
        refuse_under_a_limit("a request with a client certificate")
    return send(*args, **kwargs)


async def _google_request_async(
    send: Callable[..., Any], client: Any, args: Any, kwargs: Any
) -> Any:
    """Google's client prefers `aiohttp` if that is installed, but has an `httpx` client as well."""
    if CURRENT.get() is None:
        return await send(*args, **kwargs)
    if client._async_httpx_client is None:
        refuse_under_a_limit("a request with a client certificate")
        return await send(*args, **kwargs)
    with _switched_on(_GOOGLE_SENDS):
        return await send(*args, **kwargs)


def _google_uses_aiohttp(uses: Callable[..., Any], client: Any, args: Any, kwargs: Any) -> bool:
    return not _GOOGLE_SENDS.get() and bool(uses(*args, **kwargs))
