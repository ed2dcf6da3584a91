"""What every command shares: exit codes, options and output."""

import json
import re
from enum import IntEnum
from pathlib import Path
from typing import Annotated

import typer


class Exit(IntEnum):
    """The exit codes, on which users' CI depends."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CONTRADICTION = 4


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained page.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file even if budgetproof did not write it.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Solvers to run at once. Default: one for each core.")
]
Timeout = Annotated[
    float, typer.Option(min=0.001, metavar="SECONDS", help="The most that one question may take.")
]


def print_json(document: object) -> None:
    """Print a command's one JSON object."""
    print(json.dumps(document, indent=2))


def printable(text: str) -> str:
    """Text with its control characters escaped, so that it cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)
