"""How each provider's API says what a request asks for."""

import msgspec

from budgetproof.meter.apis.anthropic import Messages
from budgetproof.meter.apis.gemini import Gemini
from budgetproof.meter.apis.openai import Chat, Embeddings, Responses
from budgetproof.meter.requests import Request
from budgetproof.meter.routes import Route, Wire
from budgetproof.meter.sizes import LastCall
from budgetproof.vocabulary import InputError

_APIS: dict[Wire, type[Request]] = {
    "chat": Chat,
    "responses": Responses,
    "messages": Messages,
    "gemini": Gemini,
    "embeddings": Embeddings,
}
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_request(route: Route, body: bytes, last: LastCall, betas: str = "") -> Request:
    """`betas` is the header `anthropic-beta`."""
    try:
        request = _APIS[route.wire](route, _fields(body), last)
    except (msgspec.MsgspecError, RecursionError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"the body is not a request of this API: {error}") from error
    if "context-1m" in betas:
        request.ask.window = max(request.ask.window or 0, 1_000_000)
    return request
