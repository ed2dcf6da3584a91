"""How many tokens a request will be, before the provider has said."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

Count = Callable[[str], int]

ATTACHMENT = 1_600
"""The tokens assumed for an image or a file, whose bytes say little about its size."""
_LONG = 3 * ATTACHMENT
_BASE64 = re.compile(r"data:[\w/+.-]+;base64,|iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0")
"""How a data URL begins, and in base64 a PNG, JPEG, GIF, WebP or WAV, and PDF file."""


def estimate(text: str) -> int:
    """A token for every three bytes. English averages about four, so this errs high for it."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // 3)


def size_of(content: object, count: Count) -> int:
    """The tokens in text, or in lists, dicts and objects that hold it."""
    texts: list[str] = []
    attachments, seen = 0, set()
    values = [content]
    for value in values:
        if isinstance(value, str):
            if len(value) > _LONG and _BASE64.match(value):
                attachments += 1
            else:
                texts.append(value)
        elif value is not None and id(value) not in seen:
            if isinstance(value, dict):
                values += value
                values += value.values()
            elif isinstance(value, list | tuple):
                values += value
            elif isinstance(value, bytes):
                attachments += 1
                continue
            elif isinstance(value, Enum) or not hasattr(value, "__dict__"):
                texts.append(str(value))
                continue
            else:
                values.append(vars(value))
            seen.add(id(value))  # It may hold itself.
    return count(" ".join(texts)) + attachments * ATTACHMENT


@dataclass(slots=True)
class LastCall:
    """What an agent's last call really sent, so that only what was added since is estimated."""

    estimated: int = 0
    input: int = 0
    output: int = 0

    def next_input(self, estimated: int, overhead: int, *, continues: bool) -> int:
        """`continues` says that the provider keeps the history, and is sent only what is new."""
        if continues and self.input:
            return self.input + self.output + estimated
        if self.input and estimated > self.estimated:
            return self.input + max(estimated - self.estimated, self.output)
        if self.input and estimated == self.estimated:
            return self.input
        return max(estimated, overhead)
