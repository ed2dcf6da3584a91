"""No command costs the user a file."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from budgetproof.cli.application import run
from budgetproof.files import Guard, write_text
from budgetproof.solver import Solvers
from budgetproof.vocabulary import InputError
from tests.command import COMMAND, ROOT

RELEASED = ROOT / "tests/cases/released"
"""The beginning of one file of each kind, as the first release wrote it."""
FIXTURE = ROOT / "counterexamples/a-cancelled-agent-keeps-its-reservation.json"
MINE = "[agents.lead]\n"
CLAIMS = "from budgetproof.claims import folder, load\n" + (
    "claims = [x for _, x in load.load_claims(folder.PROOFS, 'a-cancelled-agent-keeps')]\n"
)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command among a user's files, and gives its exit code and its messages."""
    monkeypatch.chdir(tmp_path)
    for name in ("kept.toml", "other.toml", "kept", "bad.py", "docs/README.md", "logs/a.jsonl"):
        write_text(Path(name), MINE)
    write_text(Path("docs/claim-index.md"), MINE)
    write_text(Path("SPEC.md"), "<!-- generated -->\n<!-- end -->\n")
    write_text(Path("claims/claims.py"), CLAIMS)
    write_text(Path("cases") / FIXTURE.name, MINE)
    shutil.copy(FIXTURE, "case.json")
    Path("link.html").symlink_to("kept.toml")
    Path("twin.html").hardlink_to("other.toml")

    def command(arguments):
        with pytest.raises(SystemExit) as ending:
            run(arguments.split())
        return ending.value.code, capsys.readouterr().err

    return command


@pytest.fixture
def refusal(command, monkeypatch):
    """The message of a command that ends with 2, having started no solver and changed nothing."""

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def refusal(arguments):
        monkeypatch.setattr(Solvers, "__init__", None)
        before, (code, message) = contents(), command(arguments)
        assert (code, contents()) == (2, before)
        return message

    return refusal


@pytest.mark.parametrize(
    "arguments",
    [
        "check --html kept.toml other.toml",
        "check other.toml --html link.html",
        "check other.toml --junit kept",
        "check other.toml --markdown docs/README.md",
        "diff other.toml kept.toml --markdown kept",
        "prove --html kept.toml",
        "replay case.json --junit kept",
        "conform reference --junit kept.toml",
        "conform reference --explore 20 --out case.json",
        "audit logs --html kept.toml",
        "audit logs --draft kept.toml",
        "audit logs --draft bad.py",
        "fixtures claims --out docs",
        "fixtures claims --out cases",
        "fixtures claims --record case.json",
        "matrix --spec SPEC.md",
        "init kept.toml",
    ],
)
def test_a_file_that_we_did_not_write_needs_force(arguments, refusal):
    assert "--force" in refusal(arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        "check kept --junit kept",
        "check other.toml --html twin.html",
        "check other.toml --junit new --markdown ./new",
        "diff other.toml kept.toml --markdown kept.toml",
        "replay kept --html kept",
        "replay . --html case.json",
        "prove claims --html claims/claims.py",
        "fixtures claims/claims.py --record claims/claims.py",
        "fixtures claims --out new --record new/README.md",
        "conform bad.py:Adapter --explore 20 --out bad.py",
        "conform --command ./bad.py --explore 20 --out bad.py",
        "audit logs --draft logs/a.jsonl",
        "audit logs --design kept.toml --draft kept.toml",
    ],
)
def test_not_even_force_replaces_an_input_or_another_output(arguments, refusal):
    assert "could overwrite an input or another report" in refusal(f"{arguments} --force")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--html docs", "it is a folder"),
        ("--junit kept/report.xml", "kept is not a folder"),
        ("--export kept", "kept is not a folder"),
        ("--html " + "x" * 300, "File name too long"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_work(option, cause, refusal):
    assert f"cannot write: {cause}" in refusal(f"check other.toml {option}")


def test_force_replaces_a_file_and_keeps_its_mode(command):
    Path("kept").chmod(0o640)
    assert command("replay case.json --markdown kept --force") == (0, "")
    assert Path("kept").read_text().startswith("## replay")
    assert Path("kept").stat().st_mode & 0o777 == 0o640


def test_a_report_replaces_an_earlier_one_of_its_kind_only(command):
    Path("a").touch()
    for _ in range(2):
        assert command("replay case.json --html a --junit b --markdown c") == (0, "")
    assert command("replay case.json --html b")[0] == 2


def test_a_draft_is_replaced_only_until_it_is_edited(command):
    shutil.copy(RELEASED / "log.jsonl", "log.jsonl")
    for _ in range(2):
        assert command("audit log.jsonl --draft new.toml --html new.html")[0] == 0
    edited = Path("new.toml").read_text().replace("[rules]", "[rules]\n# Mine.")
    Path("new.toml").write_text(edited)
    assert command("audit log.jsonl --draft new.toml")[0] == 2
    assert Path("new.toml").read_text() == edited


KINDS = sorted(file.stem for file in RELEASED.glob("*.txt"))
NOTED = ["draft", "index", "markdown", "pytest"]
ENDINGS = {"html": "</html>", "junit": "</testsuites>", "json": "}", "found": "}", "itf": "}"}


def released(kind):
    return (RELEASED / f"{kind}.txt").read_text() + ENDINGS.get(kind, "")


def kinds_that_replace(path):
    kinds = set()
    for kind in KINDS:
        with suppress(InputError):
            Guard(force=False).allow(**{kind: path})
            kinds.add(kind)
    return kinds - {"json"} if "found" in kinds else kinds


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_is_replaced_as_its_own_kind_until_a_note_is_added(kind, tmp_path):
    write_text(path := tmp_path / "file", released(kind), kind)
    text = path.read_text()
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        path.write_bytes(saved.encode())
        assert kinds_that_replace(path) == {kind}
    edits = [f"{text}\nMine.\n", f"Mine.\n{text}", f"{released(kind)}\nMine.\n"]
    if not text.startswith("{"):
        edits.append(text[:-100] + "Mine." + text[-100:])
    for edited in edits:
        path.write_text(edited)
        assert not kinds_that_replace(path)


@pytest.mark.parametrize("kind", KINDS)
def test_an_earlier_releases_file_is_replaced_unless_it_could_hold_notes(kind, tmp_path):
    (tmp_path / "file").write_text(released(kind))
    assert kinds_that_replace(tmp_path / "file") == (set() if kind in NOTED else {kind})


@pytest.mark.parametrize("option", ["--markdown", "--html", "--junit"])
def test_a_note_in_a_report_outlives_the_next_run(option, command, refusal):
    assert command(f"replay case.json {option} report") == (0, "")
    lines = Path("report").read_text().splitlines(keepends=True)
    Path("report").write_text("".join([*lines[:-3], "Mine.\n", *lines[-3:]]))
    assert "--force" in refusal(f"replay case.json {option} report")


def test_the_generated_files_of_today_are_known():
    guard = Guard(force=False)
    guard.allow(record=ROOT / "proofs/verdicts.json", index=ROOT / "counterexamples/README.md")
    for file in (ROOT / "counterexamples").glob("*.json"):
        guard.allow(json=file)
    with pytest.raises(InputError, match="--force"):
        guard.allow(index=ROOT / "README.md")


def test_a_job_summary_is_added_to(command, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("kept").resolve()))
    for _ in range(2):
        assert command("replay case.json --markdown kept") == (0, "")
    assert Path("kept").read_text().startswith(f"{MINE}\n## replay")
    assert Path("kept").read_text().count("\n\n## replay") == 2


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs a Unix")
def test_a_redirected_stream_keeps_what_it_had(tmp_path):
    script = """
    echo before | tee ci.log > other.log
    { "$@" --markdown /dev/stdout --junit /dev/fd/3; echo after; } >> ci.log 3>> other.log
    """
    subprocess.run(["sh", "-ec", script, "sh", *COMMAND, "replay", FIXTURE], cwd=tmp_path)
    log = (tmp_path / "ci.log").read_text()
    assert log.startswith("before\n## replay\n") and log.endswith("replay: 1 as recorded\nafter\n")
    assert (tmp_path / "other.log").read_text().startswith("before\n\n<?xml")


def test_a_link_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("report")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "report").read_text() == "text"


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "text")
        assert reader.read() == "text"
