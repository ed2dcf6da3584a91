"""Reading a `Usage` from counts under the names that harnesses and tracers give them.

There are too many spellings to list, so a name is read by its words.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from budgetproof.billing.replies import read_usage
from budgetproof.prices.usage import Usage
from budgetproof.records import Record, count, flattened, number

_WORD = re.compile(r"[A-Z]?[a-z]+|\d+[a-z]?|[A-Z]+(?![a-z])")
_PREFIX = re.compile(r"(gen_ai|llm|ai)\.\w+\.")
_FILLERS = {"token", "tokens", "details", "count", "ephemeral"}
_SIDES = {"input": "input", "prompt": "input", "output": "output", "completion": "output"}
_PARTS = {
    **dict.fromkeys(("", "total"), "total"),
    **dict.fromkeys(("cache read", "cached", "cache hit", "cached content"), "read"),
    **dict.fromkeys(("cache creation", "cache write"), "written"),
    **dict.fromkeys(("5m", "cache creation 5m", "cache write 5m"), "short"),
    **dict.fromkeys(("1h", "cache creation 1h", "cache write 1h"), "long"),
    **dict.fromkeys(("reasoning", "thinking", "thoughts"), "reasoning"),
    **dict.fromkeys(("tool", "tool use"), "tool"),
    **dict.fromkeys(("text", "text cache", "no cache", "cache miss"), "included"),
    **dict.fromkeys(("accepted prediction", "rejected prediction"), "included"),
}
"""By the words of a name, without the fillers and its side."""
_PATHS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "read": "input_tokens_details.cached_tokens",
    "written": "input_tokens_details.cache_write_tokens",
    "long": "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
    "reasoning": "output_tokens_details.reasoning_tokens",
    "input audio": "input_tokens_details.audio_tokens",
    "input image": "input_tokens_details.image_tokens",
    "output audio": "output_tokens_details.audio_tokens",
    "output image": "output_tokens_details.image_tokens",
}
"""Where OpenAI's Responses API has each part."""
_APART = {
    "cache": ("input", ("read", "written")),
    "sent": ("input", ("tool", "input audio", "input image")),
    "generated": ("output", ("reasoning", "output audio", "output image")),
}
"""The groups of parts that a log may leave out of the input or the output."""


class Counts(NamedTuple):
    usage: Usage
    has_input: bool
    has_output: bool
    beyond: int
    """What their own total has beyond the usage."""
    cache_left_out: bool
    """Whether the input was too small to include the cached tokens, so that they were added."""
    unread: list[str]


def read_counts(fields: Record, apart: Collection[str] = (), reply: Record | None = None) -> Counts:
    """`reply` is as for the Responses API.

    A total shows which groups of `_APART` the input and output leave out. Else `apart` says.
    """
    parts, unread = Counter[str](), []
    for key, value in flattened(fields).items():
        if (part := _part_of(key)) and (tokens := count(value)) is not None:
            parts[part] = max(parts[part], tokens)
        elif (part and value is not None) or number(value):
            unread.append(key)
    has_input, has_output = "input" in parts, "output" in parts
    parts["written"] = max(parts["written"], parts["short"] + parts["long"])
    sizes = {group: sum(parts[part] for part in members) for group, (_, members) in _APART.items()}
    if parts["total"]:
        rest = parts["total"] - parts["input"] - parts["output"]
        choices = [apart, *(each for n in range(4) for each in combinations(_APART, n))]
        fitting = [each for each in choices if sum(map(sizes.__getitem__, each)) <= rest]
        apart = max(fitting, key=lambda each: sum(map(sizes.__getitem__, each)), default=())
    for group in apart:
        parts[_APART[group][0]] += sizes[group]
    usage = read_usage("responses", {path: parts[x] for x, path in _PATHS.items()}, reply).usage
    beyond, left_out = max(0, parts["total"] - usage.tokens), usage.sent > parts["input"]
    return Counts(usage, has_input or bool(usage.sent), has_output, beyond, left_out, unread)


@lru_cache(maxsize=4096)
def _part_of(key: str) -> str | None:
    """What a name such as `cachedInputTokens` counts, or `None` if that is not known."""
    words = [
        word
        for word in map(str.lower, _WORD.findall(_PREFIX.sub("", key, 1)))
        if word not in _FILLERS
    ]
    side = next((_SIDES[word] for word in words if word in _SIDES), "")
    rest = " ".join(word for word in words if word not in _SIDES)
    if rest in ("audio", "image"):
        return f"{side or 'input'} {rest}"
    return side if side and rest in ("", "total") else _PARTS.get(rest)
