"""Our refusals, in the form that each API gives its own errors."""

from typing import Any

from budgetproof.meter.routes import Wire

_ANTHROPIC = {401: "authentication_error", 402: "billing_error", 413: "request_too_large"}
_GOOGLE = {401: "UNAUTHENTICATED", 402: "FAILED_PRECONDITION", 403: "PERMISSION_DENIED"}


def error_body(wire: Wire, status: int, message: str, code: str) -> dict[str, Any]:
    if wire == "messages":
        kind = _ANTHROPIC.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}
    if wire == "gemini":
        kind = _GOOGLE.get(status, "UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": kind}}
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def overflow_body(wire: Wire, tokens: int, limit: int, why: str) -> dict[str, Any]:
    """Clients know an overflow by the provider's own words or code, and then compact."""
    if wire == "messages":
        opening = f"prompt is too long: {tokens} tokens > {limit} maximum"
    elif wire == "gemini":
        opening = (
            f"The input token count ({tokens}) exceeds the maximum number of tokens allowed "
            f"({limit})"
        )
    else:
        opening = (
            f"Your input exceeds the context window: the maximum context length is {limit} tokens"
        )
    return error_body(wire, 400, f"{opening}. {why}", "context_length_exceeded")
