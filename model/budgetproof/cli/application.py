"""The commands. Each is the function `command` in the module of its name."""

import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Exit, print_json, printable
from budgetproof.vocabulary import ContradictionError, InputError

FOR_MAINTAINERS = ("matrix", "mistakes", "refine")
COMMANDS = (
    *("init", "check", "audit", "serve"),
    *("prove", "fixtures", "replay", "conform", "diff"),
    *FOR_MAINTAINERS,
)


def run(arguments: list[str]) -> None:
    """Run a command, and turn its errors into a message and an exit code."""
    try:
        if _is_a_plain_check(arguments):
            _check(arguments[1:])
        _application(arguments)(arguments, prog_name="budgetproof")
    except (InputError, ContradictionError) as error:
        print(f"budgetproof: {printable(str(error))}", file=sys.stderr)
        if "--json" in arguments:
            print_json({"error": str(error)})
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.CONTRADICTION)
    except Exception:  # Python would exit with 1, which here means "violated".
        traceback.print_exc()
        print("budgetproof: this is a bug in budgetproof, and no verdict", file=sys.stderr)
        sys.exit(Exit.CONTRADICTION)


def _is_a_plain_check(arguments: list[str]) -> bool:
    """It needs no parser. Typer's loads pydantic, which is a fifth of the time of a small check."""
    files = [each for each in arguments[1:] if each != "--json"]
    return arguments[:1] == ["check"] and bool(files) and not any(x.startswith("-") for x in files)


def _check(arguments: list[str]) -> None:
    files = [Path(each) for each in arguments if each != "--json"]
    try:
        import_module("budgetproof.cli.check").command(files, as_json="--json" in arguments)
    except typer.Exit as end:
        sys.exit(end.exit_code)


def _overview(
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Prove or refute the token-budget rules of an LLM agent tree."""
    if show_version:
        from importlib.metadata import version  # It would add 50 ms to every other command.

        print(f"budgetproof {version('budgetproof')}")
        raise typer.Exit


def _application(arguments: list[str]) -> typer.Typer:
    """Only the command that was asked for is imported, so `replay` loads no solver."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        epilog=f"For work on budgetproof itself: {', '.join(FOR_MAINTAINERS)}.",
    )
    app.callback(invoke_without_command=True)(_overview)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        app.command(name, hidden=name in FOR_MAINTAINERS)(
            import_module(f"budgetproof.cli.{name}").command
        )
    return app
