"""The command line. Each command is the function `command` in the module of its name."""

import gc
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from budgetproof.cli.common import Exit, print_json, printable
from budgetproof.vocabulary import ContradictionError, InputError

COMMANDS = ("prove", "check", "init", "fixtures", "replay", "matrix", "diff", "conform", "audit")


def _overview(
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Prove or refute the token-budget rules of an LLM agent tree."""
    if show_version:
        print(f"budgetproof {version('budgetproof')}")
        raise typer.Exit


def _application(arguments: list[str]) -> typer.Typer:
    """Only the command that was asked for is imported, so `replay` loads no solver."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_overview)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").command)
    return app


def main() -> None:
    """Run a command, and turn its errors into a message and an exit code."""
    arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # Terms are many and have no cycles, so looking for some is wasted.
    try:
        _application(arguments)(arguments, prog_name="budgetproof")
    except (InputError, ContradictionError) as error:
        print(f"budgetproof: {printable(str(error))}", file=sys.stderr)
        if "--json" in arguments:
            print_json({"error": str(error)})
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.CONTRADICTION)
