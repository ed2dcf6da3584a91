"""Refusals as clients and frameworks know them, and their errors as we must know them."""

import sys
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, cast

from budgetproof.reference import BudgetError, ContextBudgetInvariantError

E = TypeVar("E", bound=BaseException)

_LANGCHAIN = "langchain_core.exceptions", "ContextOverflowError"
_PYDANTIC_AI = "pydantic_ai.exceptions", "ModelContextWindowExceededError"
_OVERFLOWS = {
    "langchain_core.language_models": _LANGCHAIN,
    "langchain_openai": _LANGCHAIN,
    "langchain_anthropic": _LANGCHAIN,
    "langchain_google_genai": _LANGCHAIN,
    "budgetproof.guards.langchain": _LANGCHAIN,
    "pydantic_ai.models": _PYDANTIC_AI,
    "budgetproof.guards.pydantic_ai": _PYDANTIC_AI,
}
"""By the modules that call a model, the error on which their framework compacts."""
_CLIENTS = {"openai": "OpenAIError", "anthropic": "AnthropicError"}
"""These retry any error of the wire, and hide it, unless it is of their own family."""


def is_overflow(error: BaseException) -> bool:
    return isinstance(error, ContextBudgetInvariantError)


def as_overflow(error: E) -> E:
    """A call that does not fit its window is also the overflow of the framework that made it."""
    if not is_overflow(error) or (known := _caller(_OVERFLOWS)) is None:
        return error
    module, name = _OVERFLOWS[known]
    also = getattr(import_module(module), name, None)
    if also is None or isinstance(error, also):
        return error
    figures = {"message": str(error), "model_name": "", "body": None, "hint": None}
    return _blend(error, also, figures | {"provider_error_code": "context_length_exceeded"})


def for_client(error: E, response: Any) -> E:
    """The error to raise through a provider's client. `response` makes our refusal as its API's."""
    client, known = _caller({**_CLIENTS, "google.genai": ""}), as_overflow(error)
    if client and known is error and is_overflow(error):  # No framework: the client's own error.
        reply = response()
        if client == "google.genai":
            own = import_module("google.genai.errors").ClientError(400, reply.json(), reply)
        else:
            body = reply.json()
            own = import_module(client).BadRequestError(
                f"Error code: 400 - {body}",
                response=reply,
                body=body["error"] if client == "openai" else body,
            )
        return _blend(error, type(own), vars(own), words=str(own))
    if client in _CLIENTS:
        return _blend(known, getattr(import_module(client), _CLIENTS[client]), {})
    return known


def status_of(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, as the clients of OpenAI, Google and AWS each give it."""
    for _ in range(8):
        if error is None:
            break
        response = getattr(error, "response", None)
        aws = response.get("ResponseMetadata") if isinstance(response, dict) else None
        for status in (
            getattr(error, "status_code", None),
            getattr(error, "code", None),
            aws.get("HTTPStatusCode") if isinstance(aws, dict) else None,
        ):
            if isinstance(status, int) and 300 <= status < 600:
                return status
        error = error.__cause__
    return None


def _caller(modules: dict[str, Any]) -> str | None:
    """The innermost of these modules or packages that is on the stack."""
    frame: Any = sys._getframe()
    while frame:
        name = f"{frame.f_globals.get('__name__')}."
        if found := next((each for each in modules if name.startswith(f"{each}.")), None):
            return found
        frame = frame.f_back
    return None


def _blend(error: E, also: type, figures: dict[str, Any], words: str = "") -> E:
    """A copy of our error that is of another class too."""
    ours: type = type(error)
    blended = BaseException.__new__(_both(ours, also))
    blended.args = error.args
    vars(blended).update(figures | vars(error) | {"_words": words or str(error)})
    vars(blended).setdefault("_plain", error)
    return cast(E, blended)


@cache
def _both(ours: type, theirs: type) -> type[BudgetError]:
    members = {
        "__str__": lambda self: self._words,
        "__reduce__": lambda self: self._plain.__reduce__(),
        "__module__": ours.__module__,
    }
    return type(ours.__name__, (ours, theirs), members)
