import json
from dataclasses import dataclass

import pytest
import typer

from budgetproof.check.designs import Checker, tasks_of
from budgetproof.cli.output import finish
from budgetproof.designs import load_design, parse_design
from tests.command import ROOT


@dataclass
class Report:
    """What `check` prints of one design, as text and as JSON, and its exit code."""

    text: str
    results: dict
    design: dict
    code: int

    @property
    def violated(self):
        """Of the results that apply, none of which is undecided."""
        verdicts = {name: x["verdict"] for name, x in self.results.items() if x["applies"]}
        assert set(verdicts.values()) <= {"proved", "violated"}, verdicts
        return {name for name, verdict in verdicts.items() if verdict == "violated"}

    def fixes(self, name):
        return {x["key"].removeprefix("agents."): x["value"] for x in self.results[name]["fixes"]}


@pytest.fixture
def checked(solvers, prover, capsys):
    """Checks the text of a design, or a file of tests/cases/: the guarantees named, or all."""

    def run(case, *names, fixes=False, each_fix=True, rules=None, **options):
        path = ROOT / "tests" / "cases" / f"{case}.toml"
        design = parse_design(case, "design.toml") if "[" in case else load_design(path)
        tasks = tasks_of([design.with_rules(rules) if rules else design])
        tasks = [task for task in tasks if task[1] in names or not names]
        checker = Checker(solvers, tasks, **options).run(prover, fixes=fixes, each_fix=each_fix)
        printed = []
        for as_json in (False, True):
            with pytest.raises(typer.Exit) as end:
                finish(checker.results, summaries=checker.summaries, title="check", as_json=as_json)
            printed.append(capsys.readouterr().out)
        document = json.loads(printed[1])
        results = {result["id"]: result for result in document["results"]}
        return Report(printed[0], results, document["designs"][0], end.value.exit_code)

    return run
