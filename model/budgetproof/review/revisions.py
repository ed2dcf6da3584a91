"""Comparing two revisions of a repository that holds the model."""

import ast
import json
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from textwrap import wrap
from time import monotonic

from budgetproof.review.claims import SPARE, compare_claims
from budgetproof.review.events import Suspect, finding_of, screen, search
from budgetproof.review.findings import Finding, not_compared
from budgetproof.review.pair import Pair, differ, key_of, proves, same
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

_APART = (
    *("audit", "billing", "books", "conformance", "gateway"),
    *("guards", "keeper", "meter", "mistakes"),
)
"""The folders of the package that no verdict rests on."""
_CHECKED = ("check", "editing", "fixtures", "reference", "reports", "search")
"""Those whose work the kernel checks, so that a slip can cost a verdict but cannot give a proof.
All other code counts as trusted: what pyproject.toml's contract names, what puts a question to it
or passes its answer on, and any folder that is added."""
_SPLIT = f"{PACKAGE}/reference/split.py"
"""Trusted, since a design's delegates get their pools from it."""
_RECORD = "proofs/verdicts.json"
"""Its digest of the lemmas is trusted: where that matches, only `prove` proves them again."""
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
    suspects: list[Suspect] = []
    try:
        with _leaving_nothing() as stack, _noting(found, "revisions"):
            solver = Solver(seconds=seconds, seed=0, obligations=None)
            stack.callback(solver.process.close)
            name = new or WORK_TREE
            revisions = Revision(old, before, stack), Revision(name, after, stack)
            decider = Revision(name, after, stack)
            pair = Pair(*revisions, solver, deadline)
            verdicts = Verdicts(pair, decider, jobs=jobs, seconds=seconds)
            with suppress(NotComparedError):  # Comparing the claims will say why.
                verdicts.start(everything=bool(code))
            for each in chain(_in_shape(pair), screen(pair), _in_trees(pair)):
                if isinstance(each, Suspect):
                    suspects.append(each)
                else:
                    found.append(each)
            advance()
            with _noting(found, "claims"):
                found += compare_claims(pair)
            advance()
            with _noting(found, "events"):
                search(pair, suspects)
            advance()
            with _noting(found, "verdicts"):
                found += verdicts.findings()
    except KeyboardInterrupt:
        found.append(Finding("revisions", "the rest", "interrupted", None, "it was not compared"))
    return sorted([*map(finding_of, suspects), *found], key=lambda x: _GROUPS.index(x.group))


@contextmanager
def _leaving_nothing() -> Iterator[ExitStack]:
    """A stack whose cleaning up no signal cuts short. A terminal that closes sends two."""
    numbers = (getattr(signal, name, None) for name in ("SIGHUP", "SIGINT", "SIGTERM"))
    handlers = {number: signal.getsignal(number) for number in numbers if number}
    ending = False

    def interrupt(*_: object) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt

    with ExitStack() as restoring, ExitStack() as stack:
        try:
            for number, handler in handlers.items():
                if handler is signal.default_int_handler:
                    restoring.callback(signal.signal, number, signal.signal(number, interrupt))
            yield stack
        finally:
            ending = True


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
        before, after = old.get(path), new.get(path)
        if before == after or _meaning(path, before) == _meaning(path, after):
            continue
        if path.startswith("proofs/lemmas/") or (folder in _CHECKED and path != _SPLIT):
            checked.append(path)
        elif path == _RECORD or (path.startswith("model/") and folder not in _APART):
            trusted.append(path)
    for name, weaker, summary, paths in (
        ("trusted code", None, "read it yourself: a slip here can give a wrong proof", trusted),
        ("checked code", False, "a slip here can only cost a verdict", checked),
    ):
        if paths:
            folders = dict.fromkeys(f"{'/'.join(path.split('/')[:-1][:3])}/" for path in paths)
            detail = paths if len(paths) <= _MOST_FILES else [f"{len(paths)} files in", *folders]
            yield Finding("code", name, "changed", weaker, summary, detail, {"files": paths})


def _meaning(path: str, content: bytes | None) -> object:
    """Python without its comments and layout, and of the record only its digest."""
    with suppress(SyntaxError, ValueError, LookupError, TypeError):
        if content is not None and path == _RECORD:
            return json.loads(content)["lemmas"]
        if content is not None and path.endswith(".py"):
            return ast.dump(ast.parse(content))
    return content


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
    summary = "the rest compares the designs that use none of this"
    for name, change, only in (("gone", "deleted", pair.only.old), ("new", "added", pair.only.new)):
        names: dict[str, list[str]] = {}
        for part in ("event", "figure", "rule", "trait", "state variable"):
            if found := [key_of(y) if part == "figure" else y for x, y in only if x == part]:
                names[part] = list(dict.fromkeys(found))
        if names:
            weaker = name == "gone" and names.keys() != {"state variable"}
            detail = [line for part in names for line in _listed(f"{part}s", names[part])]
            yield Finding("revisions", name, change, weaker, summary, detail, {"names": names})
    declared = pair.shapes.old["figure"]
    if unread := [key_of(x) for part, x in pair.only.new if part == "figure" and x in declared]:
        cause = "the old revision declares these, but its events ignore them, so they count as new"
        yield not_compared("revisions", "now read", cause, _listed("figures", unread))


def _listed(title: str, names: list[str]) -> list[str]:
    return wrap(f"{title}: {', '.join(dict.fromkeys(names))}", _WIDTH, subsequent_indent="  ")


def _in_trees(pair: Pair) -> Iterator[Finding]:
    """What every proof takes for granted of a tree, and the state in which a run starts."""
    old, new = pair.ask("setting", spare=SPARE)
    group, solver = "assumptions", pair.solver
    try:
        if not same(before := old["facts"], after := pair.with_new_traits(new["facts"])):
            if not solver.prove("trees", implies(before, after)):
                summary = "proofs no longer cover some figures or some shapes of tree"
                yield Finding(group, "trees", "added assumption", True, summary)
            elif not solver.prove("trees", implies(after, before)):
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
