"""How many tokens a request sends: a bound for money, and an estimate for room.

A token of text is at least a byte, so bytes bound it. A request is a list of *parts*, such as its
messages. Those that the agent's last call also sent are covered by that call's exact count.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

Count = Callable[[str], int]

BYTES_PER_TOKEN = 3
"""What `estimate` takes. English averages about four, so this errs high for it."""
ATTACHMENT = 1_600
"""The estimate for an image or a file, whose bytes say little about its tokens."""
TOOL_PROMPT = 1_000
"""What a provider may add to explain tools or a schema to its model. Claude adds up to 530."""
_IMAGE = 50_000
"""No model is documented to count more for one image; gpt-4o-mini counts up to 48,169."""
_FRAMING = 8
"""What a provider may add around one text, such as the role of a message."""

_IMAGES = {"image", "image_url", "input_image", "computer_screenshot"}
_FILES = {"document", "file", "input_file", "input_audio", "container_upload", "video_url"}
_REFERENCES = {"item_reference", "compaction", "web_search_call", "file_search_call"}
_GEMINI_FILES = ("inlineData", "inline_data", "fileData", "file_data")
_BASE64 = re.compile(r"data:[\w/+.-]+;base64,|iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0")
"""How a data URL begins, and in base64 a PNG, JPEG, GIF, WebP or WAV, and PDF file."""
_ATTACHMENT_CLASSES = {"ImageUrl", "AudioUrl", "DocumentUrl", "VideoUrl", "UploadedFile"}


class Part(NamedTuple):
    bound: int
    estimate: int
    opaque: bool = False
    """It holds or names something whose bytes do not bound its tokens, such as a PDF."""
    media: bool = False
    cache: int = 0
    """The dearest cache that it asks for: none, the short-lived or the long-lived."""
    changes: bool = False
    """It is many texts taken as one, so the next request will not have the same part."""


class Size(NamedTuple):
    bound: int | None
    """`None` if only the model's window bounds it."""
    estimate: int


@dataclass(slots=True)
class LastCall:
    """What an agent's last call sent, by a hash of each part, and what the provider counted."""

    model: str = ""
    parts: Mapping[int, Part] = field(default_factory=dict)
    input: int = 0
    output: int = 0
    reply_id: str = ""

    def size(self, model: str, parts: Mapping[int, Part], *, continues: bool = False) -> Size:
        """Of the next request. If it `continues`, the provider holds the last call's history."""
        bound = sum(part.bound for part in parts.values())
        guess = sum(part.estimate for part in parts.values())
        opaque = any(part.opaque for part in parts.values())
        if not self.input or model != self.model:
            return Size(None if opaque or continues else bound, guess)
        if continues:
            held = self.input + self.output
            return Size(None if opaque else held + bound, held + guess)
        new = [part for key, part in parts.items() if key not in self.parts]
        bounds = []
        if not any(part.opaque for part in new):
            bounds.append(self.input + sum(part.bound for part in new))
        if not opaque:
            unseen = self.input - sum(part.bound for part in self.parts.values())
            bounds.append(bound + max(unseen, 0))
        before = sum(part.estimate for part in self.parts.values())
        if guess >= before:
            guess += self.input - before
        else:
            guess = min(guess, guess * self.input // before)
        return Size(min(bounds, default=None), min([guess, *bounds]))


def add_part(parts: dict[int, Part], key: int, part: Part) -> None:
    """A part that is sent twice counts twice."""
    if key in parts:
        key = hash((key, len(parts)))
    parts[key] = part


def json_part(value: Any, size: int) -> Part:
    """A part of a request's body, which takes `size` bytes there. JSON covers its framing."""
    images = encoded = cache = 0
    files = int(type(value) is dict and value.keys() == {"id"})  # An item that the server holds.
    pending = [value]
    for node in pending:
        if type(node) is list:
            pending += node
        elif type(node) is dict:
            if control := node.get("cache_control"):
                cache = max(cache, 2 if "1h" in str(control) else 1)
            if kind := _attachment(node):
                images, files = images + (kind == "image"), files + (kind == "file")
                encoded += sum(map(len, _leaves(node)))
            else:
                pending += node.values()
    guess = max(size - encoded, 0) // 4 + (images + files) * ATTACHMENT
    return Part(size + images * _IMAGE, guess, files > 0, images + files > 0, cache)


def _attachment(node: Mapping[str, Any]) -> str | None:
    kind = node.get("type")
    if type(kind) is str:
        if kind in _IMAGES:
            return "image"
        stored = kind == "reasoning" and "id" in node and not node.get("encrypted_content")
        return "file" if kind in _FILES or kind in _REFERENCES or stored else None
    if "content" in node and "audio" not in node:  # The usual case: a message.
        return None
    stored = node.get("role") == "assistant" and bool(node.get("audio"))
    return "file" if stored or any(key in node for key in _GEMINI_FILES) else None


def with_margin(tokens: int) -> int:
    """The bound that a provider's count gives. Anthropic calls its count an estimate."""
    return tokens + tokens // 50 + 32


def text_of(message: object) -> str:
    """All the texts of a message. Its keys are among them, and stand for its framing."""
    return "\n".join(leaf for leaf in _leaves(message) if isinstance(leaf, str))


def estimate(text: str) -> int:
    return -(-_bytes(text) // BYTES_PER_TOKEN)


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def prompt_parts(prompt: object, count: Count | None) -> dict[int, Part]:
    """The parts of a prompt that is no JSON: text, or lists, dicts and objects that hold it."""
    parts: dict[int, Part] = {}
    texts: list[str] = []
    framed = not (count and isinstance(prompt, str))  # The count of one text is taken as it is.

    def text_part(text: str, pieces: int) -> Part:
        tokens = count(text) if count else estimate(text)
        bound = tokens if count else _bytes(text)
        return Part(bound + (_FRAMING + 2 * pieces if framed else 0), tokens)

    for leaf in _leaves(prompt):
        if isinstance(leaf, bytes) or (len(leaf) > 3 * ATTACHMENT and _BASE64.match(leaf)):
            add_part(parts, hash(leaf), Part(0, ATTACHMENT, opaque=True, media=True))
        elif len(leaf) < 100:
            texts.append(leaf)
        else:
            add_part(parts, hash(leaf), text_part(leaf, 1))
    if texts:  # Keys and other short texts are many, and are quicker to take as one.
        short = " ".join(texts)
        add_part(parts, hash(short), text_part(short, len(texts))._replace(changes=True))
    if not isinstance(prompt, str):  # It may hold tools.
        add_part(parts, 0, Part(TOOL_PROMPT, 0))
    return parts


def size_of(content: object, count: Count | None) -> int:
    """An estimate of the tokens in a prompt or a result."""
    return sum(part.estimate for part in prompt_parts(content, count).values())


def _leaves(content: object) -> Iterator[str | bytes]:
    """Each text. An attachment that is only named, as by its URL, stands as bytes."""
    seen, values = set(), [content]
    for value in values:
        if isinstance(value, str | bytes):
            yield value
        elif value is not None and id(value) not in seen:
            if isinstance(value, dict):
                if value is not content and _attachment(value):
                    yield repr(value).encode()
                    continue
                values += value
                values += value.values()
            elif isinstance(value, list | tuple):
                values += value
            elif type(value).__name__ in _ATTACHMENT_CLASSES:
                yield repr(value).encode()
            elif isinstance(value, Enum) or not hasattr(value, "__dict__"):
                yield str(value)
                continue
            else:
                values.append(vars(value))
            seen.add(id(value))  # It may hold itself.
