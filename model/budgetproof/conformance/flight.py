"""Holds a model call in flight inside code that wraps the call, whether sync or async."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from inspect import iscoroutinefunction
from typing import Any

from budgetproof.conformance.errors import RefusedError
from budgetproof.vocabulary import Agent


class Flight:
    """One run of an adapter's `call`, whose model does not answer until `end`."""

    def __init__(self) -> None:
        self._entered: Future[None] = Future()
        self._bill: Future[tuple[int, bool]] = Future()

    async def begin(self, call: Callable[..., Any], agent: Agent, tokens: int) -> None:
        """Run `call` up to its model call. Code that never makes it has refused."""
        if iscoroutinefunction(call):
            self._run = asyncio.ensure_future(call(agent, tokens, self._async_model))
        else:
            thread = ThreadPoolExecutor(1)
            self._run = asyncio.wrap_future(thread.submit(call, agent, tokens, self._model))
            thread.shutdown(wait=False)
        entered = asyncio.wrap_future(self._entered)
        await asyncio.wait([self._run, entered], return_when=asyncio.FIRST_COMPLETED)
        if not self._entered.done():
            self._run.result()
            raise RefusedError("call returned without calling the model")

    async def end(self, tokens: int, *, aborted: bool) -> None:
        """Let the model answer or be cancelled, and run `call` to its end."""
        self._bill.set_result((tokens, aborted))
        with suppress(*[asyncio.CancelledError] if aborted else []):
            await self._run

    def _enter(self) -> None:
        if self._entered.done():
            raise RuntimeError("call may call the model only once")
        self._entered.set_result(None)

    def _model(self) -> int:
        self._enter()
        return _answer(*self._bill.result())

    async def _async_model(self) -> int:
        self._enter()
        return _answer(*await asyncio.shield(asyncio.wrap_future(self._bill)))


def _answer(tokens: int, aborted: bool) -> int:
    if aborted:
        raise asyncio.CancelledError(tokens)
    return tokens
