"""The gateway's own answers, each in the form of the API that was called."""

import json

from starlette.responses import Response

from budgetproof.books import BooksError
from budgetproof.guards.errors import is_overflow
from budgetproof.meter.errors import error_body, overflow_body
from budgetproof.meter.routes import Wire
from budgetproof.reference import BudgetError


class RefusedError(Exception):
    """A request that the gateway does not pass on, whatever the budget."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal(wire: Wire, error: Exception, *, in_stream: bool) -> Response:
    """Codex knows an overflow only `in_stream`, as a response that failed."""
    message, status = f"budgetproof: {error}", _status(error)
    code = "budget_exceeded" if isinstance(error, BudgetError) else "refused_by_gateway"
    body = error_body(wire, status, message, code)
    if isinstance(error, BudgetError) and is_overflow(error):
        status, body = 400, overflow_body(wire, error.tokens or 0, error.limit or 0, message)
        if in_stream:
            failed = {"type": "response.failed", "response": {"status": "failed", **body}}
            event = f"event: response.failed\ndata: {json.dumps(failed)}\n\n"
            return Response(event, media_type="text/event-stream")
    headers = {} if status in (429, 502, 503) else {"x-should-retry": "false"}
    return Response(json.dumps(body), status, headers, "application/json")


def _status(error: Exception) -> int:
    if isinstance(error, RefusedError):
        return error.status
    if isinstance(error, BudgetError):
        return 429 if isinstance(error, TimeoutError) else 402
    return 503 if isinstance(error, BooksError) else 400
