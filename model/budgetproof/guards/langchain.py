"""The guard for LangChain, LangGraph and deepagents."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from budgetproof import guards
from budgetproof.guards.calls import take_over
from budgetproof.guards.runs import STOPPED
from budgetproof.meter.replies import is_cut_off
from budgetproof.reference import BudgetError

__all__ = ["Guard"]

_ON_THE_WIRE = ("langchain_openai", "langchain_anthropic", "langchain_google_genai")
_CAPS = ("max_tokens", "max_output_tokens", "num_predict")
"""What chat models call their limit on output."""
_STOP_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "reason")

_Result = ToolMessage | Command[Any]


class Guard(guards.Guard):
    """A guard with middleware for `create_agent`, and a wrapper for any chat model."""

    def middleware(self) -> AgentMiddleware[Any, Any]:
        """Guards each model call, and runs each `task` of deepagents as a subagent.

        List it last, so that it sees retries too.
        """
        return BudgetGuard(self)

    def model(self, model: BaseChatModel, *, summary: bool = False) -> BaseChatModel:
        """A model whose every request is reserved and settled. Set `summary` for a summariser's."""
        if _is_on_the_wire(model) and not summary:
            return model
        inner, settings = _unbound(model, {})
        return _Guarded(
            guard=self, inner=inner, settings=settings, summary=summary, profile=inner.profile
        )

    def summariser(self, model: BaseChatModel) -> BaseChatModel:
        """The model to give `SummarizationMiddleware`, whose calls pass by all middleware."""
        return self.model(model, summary=True)


class BudgetGuard(AgentMiddleware[Any, Any]):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._schemas: dict[str, tuple[object, dict[str, Any]]] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._call(request) as call:
            response = handler(_capped(request, call))
            _bill((ChatGeneration(message=each) for each in response.result), call)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        async with self._call(request) as call:
            response = await handler(_capped(request, call))
            _bill((ChatGeneration(message=each) for each in response.result), call)
        return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        if (kind := self._subagent_kind(request)) is None:
            return handler(request)
        try:
            with self._guard._subagent(kind) as child:
                return _delivered(handler(request), child)
        except BudgetError:
            return ToolMessage(STOPPED, tool_call_id=request.tool_call["id"])

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        if (kind := self._subagent_kind(request)) is None:
            return await handler(request)
        try:
            async with self._guard._subagent(kind) as child:
                return _delivered(await handler(request), child)
        except BudgetError:
            return ToolMessage(STOPPED, tool_call_id=request.tool_call["id"])

    def _subagent_kind(self, request: ToolCallRequest) -> str | None:
        """A task runs as the kind of its name, or else as its parent's only kind of child."""
        asked = request.tool_call["args"].get("subagent_type")
        if request.tool_call["name"] != "task" or not isinstance(asked, str):
            return None
        kinds = self._guard._enclosing("a task").role.children
        return asked if asked in kinds else next(iter(kinds)) if len(kinds) == 1 else None

    def _call(self, request: ModelRequest[Any]) -> guards.ModelCall:
        model, settings = _unbound(request.model, request.model_settings)
        if isinstance(model, _Guarded) or _is_on_the_wire(model):
            return self._guard._on_the_wire(summary=False)
        messages = filter(None, [request.system_message, *request.messages])
        prompt = [_contents(messages), [self._schema(tool) for tool in request.tools]]
        return self._guard.call(prompt, _asked(model, settings), model=_name(model))

    def _schema(self, tool: Any) -> Any:
        """A tool's schema takes milliseconds to build, so it is kept."""
        if isinstance(tool, dict):
            return tool
        if self._schemas.get(tool.name, (None,))[0] is not tool:
            self._schemas[tool.name] = tool, convert_to_openai_tool(tool)
        return self._schemas[tool.name][1]


class _Guarded(BaseChatModel):
    """It answers a request for a stream with the whole message."""

    guard: Guard
    inner: BaseChatModel
    settings: dict[str, Any]
    summary: bool

    @property
    def _llm_type(self) -> str:
        return self.inner._llm_type

    def _get_ls_params(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._get_ls_params(*args, **kwargs)

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        inner, settings = _unbound(self.inner.bind_tools(tools, **kwargs), {})
        return self.model_copy(update={"inner": inner}).bind(**settings)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        with self._call(messages, kwargs) as call:
            model, settings = _with_cap(self.inner, self.settings | kwargs, call)
            result = model._generate(messages, stop, **settings)
            _bill(result.generations, call, result.llm_output)
        return result

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        async with self._call(messages, kwargs) as call:
            model, settings = _with_cap(self.inner, self.settings | kwargs, call)
            result = await model._agenerate(messages, stop, **settings)
            _bill(result.generations, call, result.llm_output)
        return result

    def _call(self, messages: list[BaseMessage], kwargs: dict[str, Any]) -> guards.ModelCall:
        if _is_on_the_wire(self.inner):
            return self.guard._on_the_wire(summary=self.summary)
        settings = self.settings | kwargs
        call = self.guard.call(
            [_contents(messages), settings.get("tools")],
            _asked(self.inner, settings),
            summary=self.summary,
            model=_name(self.inner),
        )
        take_over(call.run, call.ask)
        return call


def _is_on_the_wire(model: object) -> bool:
    return guards.is_from(_unbound(model, {})[0], *_ON_THE_WIRE)


def _unbound(model: Any, settings: Mapping[str, Any]) -> tuple[BaseChatModel, dict[str, Any]]:
    """A model without its `bind`, and the settings with those that were bound."""
    while isinstance(model, RunnableBinding):
        model, settings = model.bound, {**model.kwargs, **settings}
    return model, dict(settings)


def _name(model: BaseChatModel) -> str:
    names = (vars(model).get(field) for field in ("model_name", "model_id", "model"))
    return next((name for name in names if isinstance(name, str)), "")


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
    model: BaseChatModel, settings: Mapping[str, Any], call: guards.ModelCall
) -> tuple[BaseChatModel, dict[str, Any]]:
    """Set the model's own field if it has one, since not every model takes it as an argument."""
    if not call.reserves:
        return model, dict(settings)
    name = _field(model)
    if name is None or name in settings:
        return model, {**settings, name or _CAPS[0]: call.max_output}
    return model.model_copy(update={name: call.max_output}), dict(settings)


def _capped(request: ModelRequest[Any], call: guards.ModelCall) -> ModelRequest[Any]:
    if not call.reserves:
        return request
    model, settings = _with_cap(*_unbound(request.model, request.model_settings), call)
    return request.override(model=model, model_settings=settings)


def _bill(
    generations: Iterable[ChatGeneration],
    call: guards.ModelCall,
    beside: dict[str, Any] | None = None,
) -> None:
    """Each of several answers to one request has the usage of them all."""
    usage: Mapping[str, Any] = {}
    cut_off = False
    for each in generations:
        usage = getattr(each.message, "usage_metadata", None) or usage
        said = each.message.response_metadata | (each.generation_info or {}) | (beside or {})
        said |= said.get("incomplete_details") or {}
        cut_off |= any(is_cut_off(said.get(key)) for key in _STOP_REASONS)
    cache = usage.get("input_token_details", {})
    long = cache.get("ephemeral_1h_input_tokens") or 0
    short = cache.get("ephemeral_5m_input_tokens") or 0
    call.used(
        usage.get("input_tokens", 0),
        usage.get("output_tokens", 0),
        cache_read=cache.get("cache_read") or 0,
        cache_write=max(short, (cache.get("cache_creation") or 0) - long),
        hour_cache_write=long,
        cut_off=cut_off,
    )


def _delivered(result: _Result, child: guards.AgentRun) -> _Result:
    """End a task with the message that it adds to its parent's history."""
    if isinstance(result, ToolMessage):
        return result.model_copy(update={"content": child.result_for_model(result.content)})
    if isinstance(result.update, dict) and (messages := result.update.get("messages")):
        last = _delivered(messages[-1], child)
        return replace(result, update=result.update | {"messages": [*messages[:-1], last]})
    return result
