"""The ASGI application: check a request, reserve its call, pass it on, and settle it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial
from hmac import compare_digest

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from budgetproof.books import BooksError
from budgetproof.gateway.callers import NAMING_HEADERS, Callers
from budgetproof.gateway.refusals import RefusedError, refusal
from budgetproof.guards.exchange import Exchange, Reader
from budgetproof.guards.tree import EndedError
from budgetproof.meter.routes import Route, Wire, is_free, model_route, polled_response
from budgetproof.reference import BudgetError
from budgetproof.vocabulary import InputError

LARGEST_BODY = 32 * 2**20
LONGEST_HEADER = 8_192
LONGEST_NAME = 200
_TIMEOUT = {"connect": 10.0, "read": 900.0, "write": 60.0, "pool": None}
_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"),
    *(b"content-length", b"content-encoding", b"accept-encoding", b"host", b"expect", b"alt-svc"),
    *(b"proxy-authorization", b"proxy-authenticate", b"date", b"server"),
}
_NOT_PASSED_ON = (b"x-budgetproof-", b"x-http-method", b"x-method-override")

log = logging.getLogger("budgetproof.gateway")


class Gateway:
    """It sends through a bare transport, which has no cookies, redirects or proxy settings."""

    def __init__(self, callers: Callers, upstream: str, token: str | None) -> None:
        self._callers, self._upstream, self._token = callers, _checked_upstream(upstream), token
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        self._transport = httpx.AsyncHTTPTransport(limits=limits)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        route = model_route(request.method, scope["path"])
        try:
            if scope["path"] == "/healthz" and request.method in ("GET", "HEAD"):
                self._callers.check_books()
                await JSONResponse({"ready": True})(scope, receive, send)
                return
            headers = self._checked(request, route)
            body = [await _read_body(request)]
            work = asyncio.create_task(self._pass_on(request, route, headers, body, send))
            await _unless_client_leaves(work, receive)
        except (RefusedError, BudgetError, BooksError, InputError) as error:
            log.info("refused %r: %r", scope["path"][:200], str(error))
            codex = scope["path"].endswith("/responses") and "thread-id" in request.headers
            answer = refusal(_wire(request, route), error, in_stream=codex)
            await answer(scope, receive, send)
        except ClientDisconnect:
            pass

    def _checked(self, request: Request, route: Route | None) -> dict[str, str]:
        """Gives the headers that name its caller."""
        path, headers = request.scope["path"], request.headers
        if self._token is not None:
            given = headers.get("x-budgetproof-token", "").encode("latin-1")
            if not compare_digest(given, self._token.encode()):
                raise RefusedError(401, "the header x-budgetproof-token is missing or wrong")
        elif "origin" in headers:
            raise RefusedError(403, "a web page may use this gateway only if it has a token")
        for name, value in headers.items():
            longest = LONGEST_NAME if name in NAMING_HEADERS else LONGEST_HEADER
            if len(value) > longest:
                raise RefusedError(431, f"the header {name:.80} is longer than {longest:,} bytes")
        odd = {".", ".."} & set(path.split("/")) or set(path) & set("\\;?#")
        if odd or not path.startswith("/") or "$httpMethod" in request.query_params:
            raise RefusedError(400, f"{path!r:.200} is not a plain path")
        if "upgrade" in headers and headers["upgrade"].lower() != "h2c":
            raise RefusedError(426, "a WebSocket cannot be metered; use plain HTTP")
        if headers.get("content-encoding", "identity") != "identity":
            raise RefusedError(415, "a compressed body cannot be metered; send it uncompressed")
        if (route is None or route.signed) and not is_free(request.method, path):
            what = f"{request.method} {path!r:.200}"
            raise RefusedError(403, f"{what} may be billed, and the gateway cannot meter it")
        return {
            name: headers[name].encode("latin-1").decode(errors="backslashreplace")
            for name in NAMING_HEADERS
            if name in headers
        }

    async def _pass_on(
        self,
        request: Request,
        route: Route | None,
        names: Mapping[str, str],
        body: list[bytes],
        send: Send,
    ) -> None:
        """`body` is a list, so that nothing holds its bytes once they have been sent."""
        exchange = None
        if route:
            try:
                exchange = await self._reserve(request, route, names, body)
            except EndedError:
                self._callers.forget()
                exchange = await self._reserve(request, route, names, body)
        try:
            response = await self._send(request, body)
        except BaseException as error:
            if exchange:
                exchange.broke(error)
            if isinstance(error, httpx.HTTPError):
                raise RefusedError(502, f"the upstream failed: {type(error).__name__}") from None
            raise
        content_type, reader = response.headers.get("content-type", ""), None
        try:
            if exchange:
                reader = exchange.answered(response.status_code, content_type)
                log.info("%r: %d", exchange.call.agent, response.status_code)
            elif call := self._callers.background.get(polled_response(request.url.path) or ""):
                reader = Reader.of_poll(call, content_type) if response.is_success else None
            if response.is_redirect and response.status_code != 304:
                raise RefusedError(421, "the upstream redirects; give --upstream its new address")
            await _relay(response, reader, send)
        finally:
            if reader:
                reader.close()
            await response.aclose()

    async def _reserve(
        self, request: Request, route: Route, names: Mapping[str, str], body: list[bytes]
    ) -> Exchange:
        betas = ",".join(request.headers.getlist("anthropic-beta"))
        exchange = Exchange(await self._callers.find(names), route, body[0], betas)
        body[0] = await exchange.open_async(partial(self._count, request))
        return exchange

    async def _count(self, request: Request, path: str, body: bytes) -> bytes:
        with suppress(httpx.HTTPError):
            response = await self._send(request, [body], path)
            try:
                return await response.aread()
            finally:
                await response.aclose()
        return b""

    async def _send(self, request: Request, body: list[bytes], path: str = "") -> httpx.Response:
        """With a `path` it asks for a count."""
        target, query = request.scope["raw_path"], request.scope["query_string"]
        if path:
            target = httpx.URL(path=path).raw_path
            query = b"&".join(part for part in query.split(b"&") if not part.startswith(b"alt="))
        target = self._upstream.raw_path.rstrip(b"/") + target + (b"?" + query if query else b"")
        headers = [
            (name, value)
            for name, value in request.headers.raw
            if name not in _OF_ONE_HOP and not name.startswith(_NOT_PASSED_ON)
            if not (path and name == b"idempotency-key")
        ]

        async def once() -> AsyncIterator[bytes]:
            yield body.pop()

        if posts := request.method == "POST":
            headers.append((b"content-length", b"%d" % len(body[0])))
        return await self._transport.handle_async_request(
            httpx.Request(
                request.method,
                self._upstream.copy_with(raw_path=target),
                headers=headers,
                content=once() if posts else None,
                extensions={"timeout": _TIMEOUT},
            )
        )


async def _read_body(request: Request) -> bytes:
    too_large = RefusedError(413, f"the body is larger than {LARGEST_BODY:,} bytes")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > LARGEST_BODY:
            raise too_large
    return b"".join(chunks)


async def _unless_client_leaves(work: "asyncio.Task[None]", receive: Receive) -> None:
    """The body has been read, so all that can still be received is that the client has gone."""
    gone = asyncio.ensure_future(receive())
    try:
        await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
        work.cancel()
        await asyncio.wait([work])
    if not work.cancelled():
        work.result()


async def _relay(response: httpx.Response, reader: Reader | None, send: Send) -> None:
    """If the upstream breaks off, so does our reply: the client must not take it for whole."""
    headers = [pair for pair in response.headers.raw if pair[0].lower() not in _OF_ONE_HOP]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    with suppress(httpx.HTTPError):
        async for chunk in response.aiter_bytes():
            passed = reader.feed(chunk) if reader else chunk
            await send({"type": "http.response.body", "body": passed, "more_body": True})
        await send({"type": "http.response.body", "body": reader.finish() if reader else b""})


def _wire(request: Request, route: Route | None) -> Wire:
    if route:
        return route.wire
    if "anthropic-version" in request.headers:
        return "messages"
    return "gemini" if "x-goog-api-client" in request.headers else "chat"


def _checked_upstream(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.query or url.userinfo):
            return url
    raise InputError(
        "--upstream must be a URL such as https://api.anthropic.com, with no query or password"
    )
