"""The guard for the OpenAI Agents SDK."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    ModelSettings,
    MultiProvider,
    Usage,
    default_tool_error_function,
)
from agents.tool_context import ToolContext

from budgetproof import guards
from budgetproof.meter.replies import is_cut_off
from budgetproof.vocabulary import InputError

__all__ = ["Guard"]

_ON_THE_WIRE = ("agents.models.openai_responses", "agents.models.openai_chatcompletions")
_CAPS = ("max_tokens", "max_output_tokens", "max_completion_tokens")


class Guard(guards.Guard):
    """A guard whose `model` and `as_tool` stand in for the SDK's own."""

    def model(self, model: Model | str, *, summary: bool = False) -> Model:
        """A model whose every request is reserved and settled. Set `summary` for a summariser's."""
        inner = MultiProvider().get_model(model) if isinstance(model, str) else model
        return _Guarded(inner, self, summary)

    def as_tool(
        self, kind: str, agent: Agent[Any], description: str, **options: Any
    ) -> FunctionTool:
        """`agent.as_tool`, run as a subagent of this kind. `options` are those of `as_tool`.

        The SDK's own tool turns every error into text, so a child that failed would pass as done.
        """
        if isinstance(agent.model, Model) and not (
            isinstance(agent.model, _Guarded) or _is_on_the_wire(agent.model)
        ):
            raise InputError(f"{agent.name}: its model must come from guard.model")
        on_error = options.pop("failure_error_function", default_tool_error_function)
        options = {"tool_name": kind, "tool_description": description, **options}
        tool = agent.as_tool(**options, failure_error_function=None)
        inner = tool.on_invoke_tool

        @self.subagent(kind)
        async def run(context: ToolContext[Any], arguments: str) -> Any:
            return await inner(context, arguments)

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            try:
                return await run(context, arguments)
            except Exception as error:
                if on_error is None or isinstance(error, InputError):
                    raise
                text = on_error(context, error)
                return text if isinstance(text, str) else await text

        tool.on_invoke_tool = invoke
        return tool


class _Guarded(Model):
    def __init__(self, inner: Model, guard: Guard, summary: bool) -> None:
        self._inner, self._guard, self._summary = inner, guard, summary

    def _call(self, request: dict[str, Any]) -> guards.ModelCall:
        if _is_on_the_wire(self._inner):
            return self._guard._on_the_wire(summary=self._summary)
        schema, name = request["output_schema"], getattr(self._inner, "model", "")
        prompt = [
            request["system_instructions"],
            request["input"],
            schema and not schema.is_plain_text() and schema.json_schema(),
            [
                [
                    getattr(tool, name, None)
                    for name in ("name", "description", "params_json_schema")
                ]
                for tool in request["tools"]
            ],
            [(x.tool_name, x.tool_description, x.input_json_schema) for x in request["handoffs"]],
        ]
        return self._guard.call(
            prompt,
            _asked(request["model_settings"]),
            summary=self._summary,
            continues=bool(request.get("previous_response_id") or request.get("conversation_id")),
            model=name if isinstance(name, str) else "",
        )

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        request = _by_name(args, kwargs)
        async with self._call(request) as call:
            response = await self._inner.get_response(**_capped(request, call))
            _bill(response, call)
        return response

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        request = _by_name(args, kwargs)
        async with self._call(request) as call:
            stream: Any = self._inner.stream_response(**_capped(request, call))
            async with aclosing(stream):
                async for event in stream:
                    call.sent()
                    if event.type in ("response.completed", "response.incomplete"):
                        _bill(event.response, call)
                    yield event

    def get_default_model_settings(self) -> ModelSettings | None:
        return self._inner.get_default_model_settings()

    def get_retry_advice(self, request: Any) -> Any:
        return self._inner.get_retry_advice(request)

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> ModelSettings:
        return self._inner._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._inner._cleanup_on_run_end(owner)

    async def close(self) -> None:
        await self._inner.close()


def _is_on_the_wire(model: Model) -> bool:
    """A WebSocket is not."""
    return guards.is_from(model, *_ON_THE_WIRE) and "WS" not in type(model).__name__


def _by_name(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    names = (
        *("system_instructions", "input", "model_settings", "tools"),
        *("output_schema", "handoffs", "tracing"),
    )
    return dict(zip(names, args, strict=False)) | kwargs


def _capped(request: dict[str, Any], call: guards.ModelCall) -> dict[str, Any]:
    if not call.reserves:
        return request
    settings = request["model_settings"]
    extra = {key: x for key, x in (settings.extra_args or {}).items() if key not in _CAPS}
    settings = replace(settings, max_tokens=call.max_output, extra_args=extra or None)
    return request | {"model_settings": settings}


def _asked(settings: ModelSettings) -> int | None:
    caps = [settings.max_tokens, *((settings.extra_args or {}).get(key) for key in _CAPS)]
    return min((cap for cap in caps if cap is not None), default=None)


def _bill(response: Any, call: guards.ModelCall) -> None:
    """The SDK drops most models' stop reason, so a reply that fills its cap counts as cut off."""
    usage = response.usage or Usage()
    cache, details = usage.input_tokens_details, getattr(response, "incomplete_details", None)
    call.used(
        usage.input_tokens,
        usage.output_tokens,
        cache_read=getattr(cache, "cached_tokens", None) or 0,
        cache_write=getattr(cache, "cache_write_tokens", None) or 0,
        cut_off=is_cut_off(details and details.reason) or usage.output_tokens >= call.max_output,
    )
