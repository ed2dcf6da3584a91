"""From text to TOML tables, with numbers kept exact."""

import re
import tomllib
from decimal import Decimal

from budgetproof.designs import limits
from budgetproof.validation import shortened
from budgetproof.vocabulary import InputError

# Strings and comments are matched whole, so that their punctuation does not count.
_TOKEN = re.compile(
    r"""
      \"{3} (?: [^\\] | \\.? )*? (?: \"{3,5} | \Z )
    | '{3} .*? (?: '{3,5} | \Z )
    | " (?: [^"\\\n] | \\. )*+ "?
    | ' [^'\n]*+ '?
    | \# [^\n]*+
    | [][{}.,=\n]
    """,
    re.VERBOSE | re.DOTALL,
)

_THOUSANDS = re.compile(r"\[ *([1-9]\d{0,2}),(\d{3}) *\]", re.ASCII)
_MOST_DOUBTS = 20

_HINTS = {
    r"=\s*\$|=[^\"']*\d ?%": 'put dollars and percentages in quotes: "$10", "85%"',
    r"[\u00a0\u202f]": "replace the no-break space with a plain one",
    r"[“”‘’„]": "use straight quotes",  # noqa: RUF001
    r"^\s*\[.*[^\x00-\x7f]|^\s*\[[^]]*\w +\w": 'put such a name in quotes: [agents."NAME"]',
    r"=\s*(True|False|TRUE|FALSE|yes|no)\b": "write true or false",
    r"=[^\"']*\d( ?[kKmM]\b|[, ]\d{3})": 'put such a figure in quotes: "200k", "200,000"',
    r"=[\s\[]*(?!true|false)[^\W\d]": "put text in quotes",
}


def read_tables(text: str) -> dict[str, object]:
    """Parse TOML. A number with a point or an exponent becomes a `Decimal`."""
    _check_nesting(text)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain(str(error), text)) from error
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"a number is far beyond the limit of {limits.FIGURE:,}") from error


def doubts(text: str) -> tuple[str, ...]:
    """A warning for each range, such as `[2,500]`, whose comma could mark thousands."""
    found = []
    for token in _TOKEN.finditer(text):
        if token[0] == "[" and (ends := _THOUSANDS.match(text, token.start())):
            line, (least, most) = text.count("\n", 0, token.start()) + 1, ends.groups()
            found.append(
                f"line {line}: {ends[0]} is read as the range from {least} to {most}, not as the"
                f" figure {least},{most}; write [{least}, {most}] or {least}_{most} to say which"
            )
            if len(found) == _MOST_DOUBTS:
                break
    return tuple(found)


def _check_nesting(text: str) -> None:
    """The parser recurses on brackets and takes quadratic time on the parts of a key."""
    brackets = dots = 0
    for token in _TOKEN.finditer(text):
        mark = token[0][0]
        if mark in "\"'":
            continue
        dots = dots + 1 if mark == "." else 0
        if mark in "[{":
            brackets += 1
        elif mark in "]}":
            brackets -= 1
        if max(brackets, dots + 1) > limits.NESTING:
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(f"line {line}: nested deeper than the limit of {limits.NESTING}")


def _explain(message: str, text: str) -> str:
    """The parser's message, with the line that it speaks of and the likely mistake."""
    cause, _, position = message.rpartition(" (at ")
    lines = text.rstrip().split("\n")
    found = re.match(r"line (\d+)", position)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = shortened(lines[number - 1].strip())
    code = line.partition("#")[0]
    hints = [f"; {hint}" for mistake, hint in _HINTS.items() if re.search(mistake, code)]
    return f"line {number}: not valid TOML ({shortened(cause)}): {line}{''.join(hints[:1])}"
