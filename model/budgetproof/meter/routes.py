"""Which requests are model calls, by their method and path."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

Wire = Literal["chat", "responses", "messages", "gemini", "embeddings"]


class Route(NamedTuple):
    wire: Wire
    model: str = ""
    """Where the path names it."""
    count_path: str = ""
    """Where the provider counts a request's tokens, free of charge."""
    compacts: bool = False
    """It is OpenAI's own compaction, which takes no cap."""
    signed: bool = False
    """Its body cannot be changed, as on Bedrock."""

    def calls_a_model(self, body: bytes) -> bool:
        """Another service may have a route of the same name. Azure's bodies name no model."""
        return (
            bool(self.model)
            or b'"model"' in body
            or (self.wire == "chat" and b'"messages"' in body)
        )


_GEMINI = re.compile(r"(.*/([^/:]+)):(?:generateContent|streamGenerateContent)")
_GEMINI_EMBEDDING = re.compile(r".*/([^/:]+):(?:embedContent|batchEmbedContents)")
_VERTEX_CLAUDE = re.compile(r".*/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)")
_BEDROCK_CLAUDE = re.compile(r".*/model/(.*anthropic.*)/invoke(?:-with-response-stream)?")
_POLL = re.compile(r".*/responses/([^/]+)(?:/cancel)?")
_FREE_POST = re.compile(
    r".*(/messages/count_tokens|/responses/input_tokens|:countTokens|/moderations"
    r"|/responses/[^/]+/cancel)"
)
_UNMETERED = re.compile(
    r".*(/completions|/batches|/interactions|/runs|/cachedContents|/videos(/.+)?|/images/\w+"
    r"|/audio/(speech|transcriptions|translations)|/fine_tuning/jobs|/v1/complete"
    r"|:(predict|predictLongRunning|batchGenerateContent|asyncBatchEmbedContent))"
)


def model_route(method: str, path: str) -> Route | None:
    """The API of a request that we meter."""
    if method != "POST":
        return None
    path = path.rstrip("/")
    if path.endswith("/chat/completions"):
        base = path.removesuffix("/chat/completions")
        return Route("chat", count_path=f"{base}/responses/input_tokens")
    if path.endswith("/responses"):
        return Route("responses", count_path=f"{path}/input_tokens")
    if path.endswith("/responses/compact"):
        count_path = f"{path.removesuffix('/compact')}/input_tokens"
        return Route("responses", count_path=count_path, compacts=True)
    if path.endswith("/v1/messages"):
        return Route("messages", count_path=f"{path}/count_tokens")
    if path.endswith("/embeddings"):
        return Route("embeddings")
    if found := _GEMINI.fullmatch(path):
        return Route("gemini", found[2], f"{found[1]}:countTokens")
    if found := _GEMINI_EMBEDDING.fullmatch(path):
        return Route("embeddings", found[1])
    if (found := _VERTEX_CLAUDE.fullmatch(path)) and found[1] != "count-tokens":
        return Route("messages", found[1].replace("@", "-"))
    if found := _BEDROCK_CLAUDE.fullmatch(path):
        return Route("messages", unquote(found[1]).rpartition("/")[2], signed=True)
    return None


def polled_response(path: str) -> str | None:
    """The id of the background response that a request asks after."""
    found = _POLL.fullmatch(path)
    return found[1] if found else None


def is_free(method: str, path: str) -> bool:
    """Whether no provider bills this request."""
    return method in ("GET", "HEAD") or (method == "POST" and bool(_FREE_POST.fullmatch(path)))


def is_billed(method: str, path: str) -> bool:
    """Whether a request to a provider that has no `model_route` is known to cost money."""
    return method == "POST" and bool(_UNMETERED.fullmatch(path.rstrip("/")))
