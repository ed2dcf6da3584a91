"""The tutorial, from its first block to its last."""

import shlex
import shutil
from pathlib import Path

from tests.command import ROOT, budgetproof
from tests.manual.support import assert_quotes, blocks


def side(patch, mark):
    return "\n".join(line[1:] for line in patch.splitlines() if line.startswith(mark))


def test_each_step_does_what_the_page_says(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples/logs", tmp_path / "examples/logs")
    monkeypatch.chdir(tmp_path)
    design, output = Path("design.toml"), ""
    for language, text in blocks("docs/tutorial.md"):
        if language == "sh":
            done = budgetproof(*shlex.split(text, comments=True)[1:], cwd=tmp_path)
            assert done.returncode == ("# exits 1" in text), done.stdout + done.stderr
            output = done.stdout
        elif language == "diff":
            assert side(text, "-") in design.read_text()
            design.write_text(design.read_text().replace(side(text, "-"), side(text, "+")))
        elif language == "python":
            exec(text, {})
            output = capsys.readouterr().out
        else:
            assert_quotes(text, design.read_text() if language == "toml" else output)
    assert Path("budget.xml").exists() and "Spent" in output
