"""The guard for pydantic-ai."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import (
    Model,
    ModelRequestContext,
    ModelRequestParameters,
    StreamedResponse,
)
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from budgetproof import guards
from budgetproof.meter.replies import is_cut_off

__all__ = ["Guard"]

_ON_THE_WIRE = tuple(f"pydantic_ai.models.{name}" for name in ("openai", "anthropic", "google"))
_OFFLINE = tuple(f"pydantic_ai.models.{name}" for name in ("function", "test", "fallback"))


class Guard(guards.Guard):
    """A guard whose `model` goes wherever pydantic-ai takes one."""

    def model(self, model: Model | str, *, summary: bool = False) -> Model:
        """A model whose every request is reserved and settled. Set `summary` for a summariser's."""
        return _Guarded(model, self, summary)


class _Guarded(WrapperModel):
    """It wraps the model because summary calls pass by a capability's `wrap_model_request`."""

    def __init__(self, wrapped: Model | str, guard: Guard, summary: bool) -> None:
        super().__init__(wrapped)
        self._guard, self._summary = guard, summary

    def _call(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
        *,
        summary: bool = False,
    ) -> guards.ModelCall:
        summary |= self._summary
        inner = self.wrapped
        while isinstance(inner, WrapperModel):
            inner = inner.wrapped
        if guards.is_from(inner, *_ON_THE_WIRE):
            return self._guard._on_the_wire(summary=summary)
        prompt = [
            [getattr(part, name, None) for name in ("content", "tool_name", "args", "tool_call_id")]
            for message in messages
            for part in message.parts
        ]
        prompt.append([part.content for part in parameters.instruction_parts or ()])
        prompt.append([parameters.output_object and parameters.output_object.json_schema])
        for tool in (*parameters.function_tools, *parameters.output_tools):
            prompt.append([tool.name, tool.description, tool.parameters_json_schema])
        asked = {**(self.settings or {}), **(settings or {})}.get("max_tokens")
        name = "" if guards.is_from(inner, *_OFFLINE) else self.model_name
        return self._guard.call(prompt, asked, summary=summary, model=name)  # type: ignore[arg-type]

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        async with self._call(messages, model_settings, model_request_parameters) as call:
            settings = _capped(model_settings, call)
            return _billed(
                await super().request(messages, settings, model_request_parameters), call
            )

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        async with self._call(messages, model_settings, model_request_parameters) as call:
            async with super().request_stream(
                messages, _capped(model_settings, call), model_request_parameters, run_context
            ) as stream:
                call.sent()
                yield stream
            if (response := stream.get()).state == "complete":  # Or its usage is only a part.
                _billed(response, call)

    async def compact_messages(
        self, request_context: ModelRequestContext, *, instructions: str | None = None
    ) -> ModelResponse:
        asked = request_context
        async with self._call(
            asked.messages, asked.model_settings, asked.model_request_parameters, summary=True
        ) as call:
            capped = replace(asked, model_settings=_capped(asked.model_settings, call))
            return _billed(await super().compact_messages(capped, instructions=instructions), call)


def _capped(settings: ModelSettings | None, call: guards.ModelCall) -> ModelSettings | None:
    return {**(settings or {}), "max_tokens": call.max_output} if call.reserves else settings


def _billed(response: ModelResponse, call: guards.ModelCall) -> ModelResponse:
    usage = response.usage
    long = min(usage.details.get("ephemeral_1h_input_tokens", 0), usage.cache_write_tokens)
    call.used(
        usage.input_tokens,
        usage.output_tokens,
        cache_read=usage.cache_read_tokens,
        cache_write=usage.cache_write_tokens - long,
        hour_cache_write=long,
        cut_off=is_cut_off(response.finish_reason)
        or is_cut_off((response.provider_details or {}).get("finish_reason")),
    )
    return response
