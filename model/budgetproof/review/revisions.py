"""Comparing two revisions of a repository that holds the model."""

import ast
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from textwrap import wrap
from time import monotonic

from budgetproof.review.claims import SPARE, compare_claims
from budgetproof.review.events import Suspect, examine, screen
from budgetproof.review.findings import Finding, not_compared
from budgetproof.review.pair import Pair, differ, proves, same
from budgetproof.review.revision import (
    PACKAGE,
    Files,
    NotComparedError,
    Revision,
    committed,
    in_work_tree,
    repository,
)
from budgetproof.review.verdicts import Verdicts
from budgetproof.solver import Solver, UndecidedError
from budgetproof.terms import implies, not_
from budgetproof.vocabulary import InputError

WORK_TREE = "the work tree"
STAGES = 4
"""Formulas, claims, schedules and verdicts."""

_APART = ("audit", "conformance", "guards")
"""The folders of the package that no verdict rests on."""
_CHECKED = ("fixtures", "reference", "searching")
"""Those whose work the model checks, so that a slip can cost a verdict but cannot give a proof.
All other code of the package is trusted, and so is any folder that is added."""
_GROUPS = ("revisions", "events", "guarantees", "claims", "assumptions", "verdicts", "code")
_WIDTH, _MOST_FILES = 94, 12


def compare_revisions(
    folder: Path,
    old: str,
    new: str | None,
    *,
    jobs: int | None,
    seconds: float,
    within: float,
    advance: Callable[[], None],
) -> list[Finding]:
    """`seconds` limits one question, and `within` the search and the verdicts together."""
    deadline, root = monotonic() + within, repository(folder)
    before, after = (
        committed(root, old),
        in_work_tree(root) if new is None else committed(root, new),
    )
    if not any(path.startswith(f"{PACKAGE}/") for path in before | after):
        raise InputError(f"{root}: neither revision has {PACKAGE}; for designs, give two files")
    code = list(in_code(before, after))
    found = [*in_specification(before, after), *code]
    with _leaving_nothing() as stack, _noting(found, "revisions"):
        solver = Solver(seconds=seconds, seed=0, obligations=None)
        stack.callback(solver.process.close)
        sides = ((old, before), (new or WORK_TREE, after), (new or WORK_TREE, after))
        first, second, decider = (Revision(name, files, stack) for name, files in sides)
        pair = Pair(first, second, solver, deadline)
        screened = [*_in_shape(pair), *screen(pair), *_in_trees(pair)]
        advance()
        verdicts = None
        with _noting(found, "claims"):
            verdicts = Verdicts(pair, decider, everything=bool(code), jobs=jobs, seconds=seconds)
            found += compare_claims(pair)
        advance()
        with _noting(found, "events"):
            found += examine(pair, [each for each in screened if isinstance(each, Suspect)])
        found += (each for each in screened if isinstance(each, Finding))
        advance()
        with _noting(found, "verdicts"):
            found += verdicts.findings() if verdicts else ()
    return sorted(found, key=lambda finding: _GROUPS.index(finding.group))


@contextmanager
def _leaving_nothing() -> Iterator[ExitStack]:
    """A stack whose cleaning up no signal cuts short. A terminal that closes sends two."""
    with ExitStack() as restoring, ExitStack() as stack:
        try:
            yield stack
        finally:
            for name in ("SIGHUP", "SIGINT", "SIGTERM"):
                if number := getattr(signal, name, None):
                    restoring.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))


@contextmanager
def _noting(found: list[Finding], group: str) -> Iterator[None]:
    """If a revision cannot answer, that is a finding, and the comparison goes on."""
    try:
        yield
    except NotComparedError as error:
        found.append(not_compared(group, "all", error))


def in_code(old: Files, new: Files) -> Iterator[Finding]:
    """The changed code that verdicts rest on. Its folder alone says what it can affect."""
    trusted, checked = [], []
    for path in sorted(old.keys() | new.keys()):
        folder = path.removeprefix(f"{PACKAGE}/").partition("/")[0]
        if old.get(path) == new.get(path) or _syntax(old.get(path)) == _syntax(new.get(path)):
            continue
        if path.startswith("proofs/lemmas/") or folder in _CHECKED:
            checked.append(path)
        elif path.startswith("model/") and folder not in _APART:
            trusted.append(path)
    for name, weaker, summary, paths in (
        ("trusted code", None, "read it yourself: a slip here can give a wrong proof", trusted),
        ("checked code", False, "a slip here can only cost a verdict", checked),
    ):
        if paths:
            folders = dict.fromkeys(f"{'/'.join(path.split('/')[:-1][:3])}/" for path in paths)
            detail = paths if len(paths) <= _MOST_FILES else [f"{len(paths)} files in", *folders]
            yield Finding("code", name, "changed", weaker, summary, detail, {"files": paths})


def _syntax(source: bytes | None) -> object:
    """Python without its comments and layout."""
    with suppress(SyntaxError, ValueError):
        return source if source is None else ast.dump(ast.parse(source))
    return source


def in_specification(old: Files, new: Files) -> Iterator[Finding]:
    """Prose cannot be compared by meaning, so a reworded assumption counts as a new one."""
    before, after, group = _assumptions(old), _assumptions(new), "assumptions"
    if before and not after:
        yield not_compared(group, "SPEC.md", 'it no longer has a list under "## Assumptions"')
        return
    if added := [item for item in after if item not in before]:
        yield Finding(group, "SPEC.md", "added assumption", True, "new or reworded", added)
    if dropped := [item for item in before if item not in after]:
        yield Finding(group, "SPEC.md, before", "dropped assumption", False, "", dropped)


def _assumptions(files: Files) -> list[str]:
    text = files.get("SPEC.md", b"").decode("utf-8-sig", errors="replace")
    section = re.search(r"^## Assumptions\s*$(.*?)(?=^##? |\Z)", text, re.MULTILINE | re.DOTALL)
    items = re.split(r"^ *(?:\d+[.)]|[-*+]) ", section[1] if section else "", flags=re.MULTILINE)
    return [" ".join(item.split()) for item in items if item.strip()]


def _in_shape(pair: Pair) -> Iterator[Finding]:
    """What came and went. All else is compared on the trees that use none of it."""
    old, new = pair.shapes
    for part in ("state variable", "figure", "rule"):
        for name in old[part].keys() & new[part].keys():
            if old[part][name] != new[part][name]:
                raise NotComparedError(
                    f"the {part} {name} was {old[part][name]}, and is {new[part][name]}"
                )
    summary = "the rest compares the trees that use none of this"
    for name, change, only in (("gone", "deleted", pair.only.old), ("new", "added", pair.only.new)):
        parts = ("event", "figure", "rule", "state variable")
        if names := {x: found for x in parts if (found := [y for part, y in only if part == x])}:
            lines = (
                wrap(f"{x}s: {', '.join(names[x])}", _WIDTH, subsequent_indent="  ") for x in names
            )
            weaker = name == "gone" and names.keys() != {"state variable"}
            detail = [line for each in lines for line in each]
            yield Finding("revisions", name, change, weaker, summary, detail, {"names": names})
    if unread := [name for part, name in pair.only.new if part == "figure" and name in old[part]]:
        cause = "the old revision declares these, but only new events read them"
        yield not_compared("revisions", "unread figures", cause, wrap(", ".join(unread), _WIDTH))


def _in_trees(pair: Pair) -> Iterator[Finding]:
    """What every proof takes for granted of a tree, and the state in which a run starts."""
    old, new = pair.ask("setting", spare=SPARE)
    group, solver = "assumptions", pair.solver
    try:
        if not same(old["facts"], new["facts"]):
            if not solver.prove("trees", implies(old["facts"], new["facts"])):
                summary = "proofs no longer cover some figures or some shapes of tree"
                yield Finding(group, "trees", "added assumption", True, summary)
            elif not solver.prove("trees", implies(new["facts"], old["facts"])):
                yield Finding(
                    group, "trees", "dropped assumption", False, "proofs cover more trees"
                )
    except UndecidedError as error:
        yield not_compared(group, "trees", error)
    unequal = {x: differ({x: value}, new["initial"]) for x, value in old["initial"].items()}
    if names := [
        x.partition(".")[2] for x, test in unequal.items() if not proves(solver, not_(test))
    ]:
        yield not_compared(
            group, "start", f"a run starts with another {', '.join(dict.fromkeys(names))}"
        )
