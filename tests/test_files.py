"""Writing a report costs no other file."""

import os

import pytest

from budgetproof.files import write_text
from tests.command import budgetproof

DESIGN = "[agents.lead]\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "check --html kept.toml other.toml",
        "check kept --junit kept",
        "check other.toml --junit kept --markdown ./kept",
        "diff other.toml kept.toml --markdown kept.toml",
        "prove --html kept.toml",
        "replay kept --html kept",
        "conform reference --junit kept.toml",
        "audit other.toml --html kept.toml",
        "audit other.toml --draft new.jsonl",
        "check other.toml --html link.html",
    ],
)
def test_a_report_replaces_no_input_and_no_other_report(arguments, tmp_path):
    for name in ("kept.toml", "other.toml", "kept"):
        (tmp_path / name).write_text(DESIGN)
    (tmp_path / "link.html").symlink_to("kept.toml")
    run = budgetproof(*arguments.split(), cwd=tmp_path)
    assert run.returncode == 2 and "could overwrite" in run.stderr
    assert {path.read_text() for path in tmp_path.iterdir()} == {DESIGN}


def test_a_link_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("report")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "report").read_text() == "text"


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "text")
        assert reader.read() == "text"
