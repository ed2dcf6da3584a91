"""`budgetproof init`: a design to start from."""

import os
import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from budgetproof import files
from budgetproof.cli.common import Force, Json, print_json, printable
from budgetproof.editing.json_schema import json_schema
from budgetproof.vocabulary import InputError


def command(
    file: Annotated[
        Path | None, typer.Argument(help="Where to write it. Default: design.toml.")
    ] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the design file's JSON Schema instead.")
    ] = False,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Write a commented starter design."""
    if schema:
        if file:
            raise InputError(f"{file}: --schema prints to standard output, and takes no file")
        print_json(json_schema())
        return
    file = file or Path("design.toml")
    if os.path.lexists(file) and not force:
        raise InputError(f"{file}: already exists; name another file, or replace it with --force")
    starter = resources.files("budgetproof.editing") / "starter.toml"
    files.write_text(file, starter.read_text(encoding="utf-8"))
    if as_json:
        print_json({"file": str(file)})
    else:
        print(printable(f"Wrote {file}. Next: budgetproof check {shlex.quote(str(file))}"))
