"""`budgetproof conform`: run the fixtures against somebody else's budget code."""

import os
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.cli.common import Force, Json, Junit, Markdown, printable
from budgetproof.cli.output import finish_rows
from budgetproof.conformance.adapters import BUNDLED
from budgetproof.conformance.findings import judge
from budgetproof.conformance.inference import infer
from budgetproof.conformance.process import TIMEOUT, command_line
from budgetproof.conformance.report import finding_json, rows_of, rules_table, unsupported_lines
from budgetproof.conformance.suite import connect, fixtures_in, matching
from budgetproof.files import Guard, write_text
from budgetproof.fixtures import dump
from budgetproof.reports import junit_xml, markdown_text
from budgetproof.vocabulary import InputError


def command(
    adapter: Annotated[
        str | None,
        typer.Argument(
            metavar="ADAPTER", help=f"module:Class, file.py:Class or one of {', '.join(BUNDLED)}."
        ),
    ] = None,
    program: Annotated[
        str | None,
        typer.Option("--command", help="Instead, a program that speaks JSON lines. No shell."),
    ] = None,
    paths: Annotated[
        list[Path] | None,
        typer.Option("--fixtures", metavar="PATH", help="Play these, not the bundled fixtures."),
    ] = None,
    waive: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Fixtures whose failure you accept: 'calls-*'."),
    ] = None,
    examples: Annotated[
        int, typer.Option("--explore", min=0, metavar="N", help="Also play N generated schedules.")
    ] = 0,
    seed: Annotated[int, typer.Option(help="The seed of the generated schedules.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a generated failure as a fixture.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The most that one answer may take.")
    ] = TIMEOUT,
    as_json: Json = False,
    junit: Junit = None,
    markdown: Markdown = None,
    force: Force = False,
) -> None:
    """Run the fixtures against somebody else's budget code. Loads no solver."""
    if out and not examples:
        raise InputError("--out saves what --explore finds; give --explore N as well")
    words = [adapter.rpartition(":")[0]] if adapter else command_line(adapter, program)
    code = [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113 (never raises)
    guard = Guard([*(paths or ()), *code], reading=[".json"], force=force)
    guard.allow(found=out, junit=junit, markdown=markdown)
    fixtures = fixtures_in(paths or ())
    waived = {name for pattern in waive or () for name in matching(pattern, fixtures)}
    with connect(adapter, program, timeout) as (link, abilities):
        findings = [judge(link, abilities, fixture) for fixture in fixtures]
        found = None
        if examples:
            from budgetproof.conformance.explore import explore

            found = explore(link, abilities, examples=examples, seed=seed)
    if found:
        findings.append(found)
        if out:
            write_text(out, dump(found.fixture))
    rules = infer(abilities, findings)
    document = {
        "adapter": adapter or program,
        "about": abilities.about,
        "results": [finding_json(each, waived=each.fixture.id in waived) for each in findings],
        "rules": rules.enforced(),
    }
    rows, title = rows_of(findings, waived), f"conform {adapter or program}"
    # The files list every fixture, where the terminal only counts the unsupported.
    if junit:
        write_text(junit, junit_xml(rows, title=title), "junit")
    if markdown:
        write_text(markdown, markdown_text(rows, title=title), "markdown")
    try:
        finish_rows(
            [row for row in rows if row.label != "unsupported"],
            title=title,
            document=document if as_json else None,
        )
    except typer.Exit:
        if not as_json:
            notes = [printable(abilities.about)] if abilities.about else []
            if examples and not found:
                notes.append(f"No failure in up to {examples:,} generated schedules (seed {seed}).")
            notes += unsupported_lines(findings)
            if rules.enforced():
                notes += ["", rules_table(rules)]
            for note in notes:
                print(note)
        raise
