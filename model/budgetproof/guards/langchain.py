"""The guard for LangChain."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from budgetproof import guards

__all__ = ["Guard"]

_CAPS = ("max_tokens", "max_output_tokens", "num_predict")
"""What chat models call their limit on output."""


class Guard(guards.Guard):
    """A guard with middleware for `create_agent`."""

    def middleware(self) -> AgentMiddleware[Any, Any]:
        """Reserves and settles each model call. List it last, so that it sees retries too."""
        return BudgetGuard(self)

    def summariser(self, model: BaseChatModel) -> BaseChatModel:
        """The model to give `SummarizationMiddleware`, whose calls pass by all middleware."""
        return _Summariser(guard=self, inner=model, profile=model.profile)


class BudgetGuard(AgentMiddleware[Any, Any]):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._schemas: dict[str, tuple[object, dict[str, Any]]] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._call(request) as call:
            response = handler(_capped(request, call))
            _bill(response.result, call)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        async with self._call(request) as call:
            response = await handler(_capped(request, call))
            _bill(response.result, call)
        return response

    def _call(self, request: ModelRequest[Any]) -> guards.ModelCall:
        messages = filter(None, [request.system_message, *request.messages])
        prompt = [_contents(messages), [self._schema(tool) for tool in request.tools]]
        return self._guard.call(prompt, _asked(request.model, request.model_settings))

    def _schema(self, tool: Any) -> Any:
        """A tool's schema takes milliseconds to build, so it is kept."""
        if isinstance(tool, dict):
            return tool
        if self._schemas.get(tool.name, (None,))[0] is not tool:
            self._schemas[tool.name] = tool, convert_to_openai_tool(tool)
        return self._schemas[tool.name][1]


class _Summariser(BaseChatModel):
    guard: Guard
    inner: BaseChatModel

    @property
    def _llm_type(self) -> str:
        return self.inner._llm_type

    def _get_ls_params(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._get_ls_params(*args, **kwargs)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        with self._call(messages, kwargs) as call:
            model, settings = _with_cap(self.inner, kwargs, call.max_output)
            result = model._generate(messages, stop, **settings)
            _bill((each.message for each in result.generations), call)
        return result

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        async with self._call(messages, kwargs) as call:
            model, settings = _with_cap(self.inner, kwargs, call.max_output)
            result = await model._agenerate(messages, stop, **settings)
            _bill((each.message for each in result.generations), call)
        return result

    def _call(self, messages: list[BaseMessage], settings: Mapping[str, Any]) -> guards.ModelCall:
        return self.guard.call(_contents(messages), _asked(self.inner, settings), summary=True)


def _contents(messages: Iterable[BaseMessage]) -> list[object]:
    return [
        (each.content, each.tool_calls) if isinstance(each, AIMessage) else each.content
        for each in messages
    ]


def _field(model: BaseChatModel) -> str | None:
    return next((name for name in _CAPS if name in vars(model)), None)


def _asked(model: BaseChatModel, settings: Mapping[str, Any]) -> int | None:
    name = _field(model) or _CAPS[0]
    asked = settings.get(name, vars(model).get(name))
    return asked if isinstance(asked, int) and asked >= 0 else None  # Some take -1 for no limit.


def _with_cap(
    model: BaseChatModel, settings: Mapping[str, Any], cap: int
) -> tuple[BaseChatModel, dict[str, Any]]:
    """Set the model's own field if it has one, since not every model takes it as an argument."""
    name = _field(model)
    if name is None or name in settings:
        return model, {**settings, name or _CAPS[0]: cap}
    return model.model_copy(update={name: cap}), dict(settings)


def _capped(request: ModelRequest[Any], call: guards.ModelCall) -> ModelRequest[Any]:
    model, settings = _with_cap(request.model, request.model_settings, call.max_output)
    return request.override(model=model, model_settings=settings)


def _bill(messages: Iterable[BaseMessage], call: guards.ModelCall) -> None:
    for message in messages:
        if isinstance(message, AIMessage) and (usage := message.usage_metadata):
            cache = usage.get("input_token_details", {})
            call.used(
                usage["input_tokens"],
                usage["output_tokens"],
                cache_read=cache.get("cache_read") or 0,
                cache_write=cache.get("cache_creation") or 0,
            )
