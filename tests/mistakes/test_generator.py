"""The search for a few groups, and the command. `make verify` checks all the stored fixtures."""

import shutil

import pytest
import typer

from budgetproof.cli import mistakes as cli
from budgetproof.fixtures import bundled_folder, dump, load
from budgetproof.mistakes.folder import INDEX, Group, files
from budgetproof.semantics import spend
from budgetproof.solver import Solvers
from budgetproof.vocabulary import InputError

STORED = bundled_folder() / "mistakes"


def searched(group, seed=0):
    with Solvers(1, seed=seed) as solvers:
        return solvers.run(group.search)


@pytest.mark.parametrize("seed", [1, 2])
def test_any_seed_gives_the_stored_bytes(seed):
    group = Group("spend", "abort")
    found = {each.id: dump(each) for each in group.fixtures(searched(group, seed))}
    assert found == {x.stem: dump(load(x)) for x in STORED.glob(f"{group.prefix}*")}


def test_a_mistake_without_effect_gets_no_fixture():
    group = Group("fuel", "spawn")
    index = files({group: searched(group)})[INDEX]
    [uncaught] = [line for line in index.splitlines() if line.startswith("- No schedule")]
    assert "ignores the agent's own limit" in uncaught  # A new agent has started nobody.
    assert "ignores the parent's limit" not in uncaught


def test_a_new_book_of_the_model_gets_mistakes_by_itself(monkeypatch):
    assert "does not update `overrun`" not in Group("spend", "settle").mutants
    monkeypatch.setattr(spend, "committed", lambda x: x.settled + x.reserved + x.overrun)
    assert "does not update `overrun`" in Group("spend", "settle").mutants


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "groups", lambda: [Group("fuel", "retry")])

    def run(**options):
        with pytest.raises(typer.Exit) as ended:
            cli.command(tmp_path, jobs=1, **options)
        return ended.value.exit_code

    return run


def test_the_check_fails_until_the_folder_is_written_again(run, tmp_path):
    assert (run(check=True), [*tmp_path.iterdir()]) == (1, [])
    assert (run(), run(check=True)) == (0, 0)
    first, *_ = written = sorted(tmp_path.glob("*.json"))
    text = first.read_text()
    for spoil in (
        first.unlink,
        lambda: first.write_text(text.replace('"may_fail"', '"overhead": 1, "may_fail"')),
        lambda: shutil.copy(first, tmp_path / "mistake-fuel-retry-of-old.json"),
    ):
        spoil()
        assert (run(check=True), run(), run(check=True)) == (1, 0, 0)
        assert (sorted(tmp_path.glob("*.json")), first.read_text()) == (written, text)


def test_the_check_fails_when_the_model_changes(run, monkeypatch):
    from budgetproof.semantics import contracts

    assert run() == 0
    within_fuel = contracts.within_fuel
    monkeypatch.setattr(
        contracts, "within_fuel", lambda state, x: within_fuel(state, x) & (state[x].starts < 9)
    )
    assert run(check=True) == 1


def test_somebodys_own_files_are_kept(run, tmp_path):
    (tmp_path / INDEX).write_text("mine")
    with pytest.raises(InputError, match="could overwrite your work"):
        run()
    assert (tmp_path / INDEX).read_text() == "mine"
