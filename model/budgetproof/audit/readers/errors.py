"""How providers and harnesses say that a call did not fit its window."""

import re

_PHRASES = re.compile(
    r"(prompt|input|conversation) (is )?too long"
    r"|context[ _]?(length|window)[ _]?exceeded|ContextWindowOverflow|ContextOverflow"
    r"|maximum context length"
    r"|exceeds? (the |your |the model's )?context (window|limit|length)"
    r"|ran out of room in the model's context window"
    r"|reached its context window limit"
    r"|input token count.{0,30} exceeds the maximum"
    r"|input tokens exceed the configured limit",
    re.IGNORECASE,
)
_ERROR = re.compile(r"\s*(API Error\b|Prompt is too long *($|[\n:·]))")
_READ = 2_000


def tells_of_overflow(error: object) -> bool:
    """For text that is known to be an error."""
    return isinstance(error, str) and _PHRASES.search(error[:_READ]) is not None


def is_overflow(result: object) -> bool:
    """For a subagent's result, which may as well be a report that mentions such errors."""
    return isinstance(result, str) and bool(_ERROR.match(result)) and tells_of_overflow(result)
