"""What a design leaves out does not flatter it, and stating it gives the narrower meaning.

Designs that should exit alike share one run of the command, since starting it takes longest.
"""

import json

import pytest

from tests.command import ROOT, budgetproof

CASES = ROOT / "tests/cases/defaults"

BREACHES = {
    "discounts": ("no-overflow", 55_500),
    "delegates": ("no-overflow", 22_100),
    "fee": ("spend-bounded", 0.03705),
    "long-cache": ("spend-bounded", 0.161),
    "input-limit": ("no-overflow", 272_001 + 64_000),
    "last-output": ("no-overflow", 39_200),
    "waves": ("no-overflow", 21_300),
    "reruns": ("spend-bounded", 1.0),
    "inputs": ("no-overflow", 22_500),
}
"""The guarantee that each design breaks, and its worst case in tokens or dollars."""

NARROWED = {
    "delegates": ("scout.delegates", "per_turn = 1", "no-overflow"),
    "fee": ("lookup", 'price = { input = 1, output = 1, fee = "$0" }', "spend-bounded"),
    "long-cache": ("reader", 'cache = "5m"', "spend-bounded"),
    "input-limit": ("drafter", "", "no-overflow"),
    "last-output": ("expert", "returns = 0", "no-overflow"),
    "unknown-window": ("tutor", 'window = "1M"', "no-overflow"),
    "waves": ("runner", "count = 1", "no-overflow"),
    "reruns": ("author", "resumes = true", "spend-bounded"),
}
"""An agent's table, a line to add to it, and the guarantee that is then proved."""


def case(name):
    return (CASES / f"{name}.toml").read_text()


def check(folder, designs, *flags):
    """The exit code, and by each design's name its summary with its results added."""
    for name, text in designs.items():
        (folder / name).write_text(text)
    run = budgetproof("check", *designs, "--json", "--no-fixes", *flags, cwd=folder)
    assert run.stdout, run.stderr
    document = json.loads(run.stdout)
    reports = {summary["source"]: summary for summary in document["designs"]}
    for result in document["results"]:
        reports[result["source"]][result["id"]] = result
    return run.returncode, reports


@pytest.fixture(scope="module")
def breached(tmp_path_factory):
    designs = {name: case(name) for name in BREACHES}
    designs["input-limit"] = designs["input-limit"].replace("272_000", "272_001")
    code, reports = check(tmp_path_factory.mktemp("breached"), designs)
    assert code == 1
    return reports


@pytest.fixture(scope="module")
def narrowed(tmp_path_factory):
    designs = {
        name: case(name).replace(f"[agents.{table}]\n", f"[agents.{table}]\n{line}\n")
        for name, (table, line, _) in NARROWED.items()
    }
    designs["price-unit"] = case("price-unit")
    code, reports = check(tmp_path_factory.mktemp("narrowed"), designs)
    assert code == 0
    return reports


def test_the_defaults_show_each_breach(breached):
    found = {}
    for name, (guarantee, _) in BREACHES.items():
        assert breached[name][guarantee]["verdict"] == "violated", name
        assert not breached[name]["warnings"], name
        found[name] = (guarantee, breached[name][guarantee]["worst"]["tokens"])
    assert found == BREACHES


def test_one_line_gives_the_narrower_meaning(narrowed):
    for name, (_, _, guarantee) in NARROWED.items():
        result = narrowed[name][guarantee]
        assert (result["verdict"], result["applies"]) == ("proved", True), name
    assert narrowed["long-cache"]["dollars"]["at_most"] == 0.101
    assert narrowed["reruns"]["dollars"]["at_most"] == 0.5


def test_only_the_price_for_a_thousand_tokens_gets_a_warning(narrowed):
    warned = {name: report["warnings"] for name, report in narrowed.items() if report["warnings"]}
    warning = "A price is per million tokens. It looks like one per 1,000 tokens for helper."
    assert warned == {"price-unit": [warning]}


def test_a_window_that_is_not_known_is_asked_for(tmp_path):
    code, reports = check(tmp_path, {"design": case("unknown-window")})
    result = reports["design"]["no-overflow"]
    assert (code, result["verdict"]) == (3, "unknown")
    assert "state its `window`" in result["reason"]


def test_running_out_of_time_before_the_bill_and_the_peaks_exits_3(tmp_path, narrowed):
    """Every guarantee is waived, so no verdict can be the cause."""
    results = [x for x in narrowed["price-unit"].values() if isinstance(x, dict) and "verdict" in x]
    waivers = [f"--waive={result['id']}" for result in results]
    code, reports = check(tmp_path, {"design": case("price-unit")}, "--within", "0.001", *waivers)
    report = reports["design"]
    assert all(report[result["id"]]["waived"] for result in results)
    assert (report["tokens"]["at_most"], report["peaks"]["helper"]["at_most"]) == (None, None)
    assert "out of time" in report["reason"]
    assert code == 3
