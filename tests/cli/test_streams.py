"""Trouble with standard output, or an early interrupt, gives no traceback and no wrong verdict."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from budgetproof.cli import application
from tests.command import COMMAND

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux")

HELP = [*COMMAND, "replay", "--help"]


def ending(command, **options):
    run = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)
    return run.returncode, run.stderr


def test_a_full_output_is_named():
    with Path("/dev/full").open("w") as full:
        code, message = ending(HELP, stdout=full)
    assert code == 2
    assert message == "budgetproof: standard output: cannot write: No space left on device\n"


def test_a_closed_output_is_named():
    message = "budgetproof: standard output: cannot write: it is closed\n"
    assert ending(HELP, preexec_fn=lambda: os.close(1)) == (2, message)


def test_a_reader_that_has_left_changes_no_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(HELP, stdout=writer) == (0, "")
    os.close(writer)


def test_an_interrupt_during_the_imports():
    script = """
import sys
from budgetproof.cli import main

class Interrupts:
    def find_spec(self, name, *_):
        if name == "typer":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupts())
main()
"""
    assert ending([sys.executable, "-c", script, "--version"]) == (130, "")


def test_a_crash_does_not_exit_as_a_violation(monkeypatch, capsys):
    monkeypatch.setattr(application, "_application", lambda _: {}["missing"])
    with pytest.raises(SystemExit) as end:
        application.run(["check"])
    assert end.value.code == 4
    assert "KeyError: 'missing'" in capsys.readouterr().err
