import shlex
import shutil
import sys
import time
import tomllib
from pathlib import Path

import pytest

from budgetproof.conformance.findings import judge
from budgetproof.conformance.process import command_line
from budgetproof.conformance.suite import connect
from budgetproof.designs import parse_design
from budgetproof.vocabulary import ALL, InputError
from tests.conformance.support import RACE, ROOT, UNSEEN, conform, conform_json, fixtures, only

ADAPTERS = "tests.conformance.adapters"
SPEND_RULES = {
    "call-check": "reserve",
    "inherit-limit": True,
    "refund-unspent-only": True,
    "release-on-cancel": True,
}
UNTIL_BEGIN = """
import json, sys, time
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "begin":
        {}
    ok = dict(ops=["begin", "settle"], limits=["spend"])
    print(json.dumps(dict(id=request["id"], ok=ok)), flush=True)
"""


def failure(adapter=None, command=None, timeout=20):
    with pytest.raises(InputError) as caught, connect(adapter, command, 60, sys.path) as it:
        it[0].timeout = timeout  # Only now, so that a slow start fails no test.
        judge(*it, fixtures()[RACE])
    return str(caught.value)


def test_the_reference_passes_and_its_table_is_a_designs(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = conform("reference")
    assert done.returncode == 0
    table = done.stdout[done.stdout.index("# The rules") :]
    rules = parse_design(f"{table}[agents.lead]\n", "-").rules
    assert rules.but(**dict.fromkeys(UNSEEN, True)) == ALL.but(check_synthesis=False)
    assert "budgetproof.reference" in done.stderr
    assert not any(name in done.stderr for name in ("z3", "budgetproof.semantics", "hypothesis"))


def test_the_python_example_passes_and_is_the_one_in_the_docs():
    done = conform("examples/adapters/wallet.py:Adapter")
    assert done.returncode == 0
    assert tomllib.loads(done.stdout[done.stdout.index("[rules]") :]) == {"rules": SPEND_RULES}
    source = (ROOT / "examples/adapters/wallet.py").read_text()
    assert source[source.index("class Adapter") :] in (ROOT / "docs/conformance.md").read_text()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_node_example_passes():
    code, document, results = conform_json("--command", "node examples/adapters/wallet.mjs")
    assert (code, document["rules"], results[RACE]["outcome"]) == (0, SPEND_RULES, "prevented")


@pytest.mark.parametrize("name", ["Empty", "Limitless"])
def test_a_run_that_shows_nothing_is_no_pass(name):
    done = conform(f"{ADAPTERS}:{name}")
    assert done.returncode == 3
    assert "prevented nothing" in done.stdout
    assert "[rules]" not in done.stdout
    assert len(done.stdout.splitlines()) < 40


def test_a_failure_can_be_waived():
    arguments = f"{ADAPTERS}:Counter", *only(RACE), *only("unchecked-calls-pass-the-limit")
    assert conform(*arguments).returncode == 1
    code, _, results = conform_json(*arguments, "--waive", "calls-in-*")
    assert (code, results[RACE]["outcome"], results[RACE]["waived"]) == (0, "silent", True)


def test_a_generated_failure_is_saved_and_fails_again(tmp_path):
    adapter, out = f"{ADAPTERS}:Boasting", tmp_path / "found.json"
    conform(adapter, *only(RACE), "--explore", 20, "--out", out)
    code, _, results = conform_json(adapter, "--fixtures", out)
    assert (code, results["generated-schedule"]["outcome"]) == (1, "silent")


def test_what_a_python_adapter_prints_stays_out_of_the_protocol(capfd):
    with connect(f"{ADAPTERS}:Chatty", None, 20, sys.path) as connection:
        assert judge(*connection, fixtures()[RACE]).outcome == "prevented"
    assert "beginning" in capfd.readouterr().err


def test_a_broken_adapter_is_exit_2_without_a_traceback():
    done = conform(f"{ADAPTERS}:Raising", *only(RACE))
    assert done.returncode == 2
    assert f"{RACE}, at step 2 (begin of a): KeyError: 'lost' (" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Exiting", "step 2 (begin of a): it exited with status 0"),
        ("Denying", "step 2 (begin of a): it answered false"),
        ("Garbling", "step 0 (spawn of root): settled of root must be a whole number"),
    ],
)
def test_a_broken_python_adapter_is_named_with_its_step(name, cause):
    assert f"{RACE}, at {cause}" in failure(f"{ADAPTERS}:{name}")


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("sys.exit(7)", "it exited with status 7"),
        ("print('hello')", "it printed 'hello'"),
        ('print(\'{"level": "info"}\')', "it printed"),
        ('print(\'{"id": 1, "ok": null}\')', "it printed"),
        ("while True: sys.stdout.write('x' * 4096)", "it printed 'xxx"),
        ("time.sleep(60)", "it gave no answer in 1 s"),
    ],
)
def test_a_broken_command_is_named_with_its_step(action, cause):
    command = shlex.join([sys.executable, "-c", UNTIL_BEGIN.format(action)])
    message = failure(command=command, timeout=1 if "sleep" in action else 20)
    assert f"{RACE}, at step 2 (begin of a): {cause}" in message


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hanging_adapter_leaves_no_process(tmp_path, monkeypatch):
    def alive(pid):
        try:
            return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    assert "step 2 (begin of a): it gave no answer" in failure(f"{ADAPTERS}:Hanging", timeout=1)
    pids = (tmp_path / "pids").read_text().split()
    for _ in range(100):
        if any(map(alive, pids)):
            time.sleep(0.05)
    assert len(pids) == 2
    assert not any(map(alive, pids))


@pytest.mark.parametrize(
    ("adapter", "command", "cause"),
    [
        (None, None, "give either"),
        ("reference", "node", "give either"),
        ("refrence", None, "did you mean 'reference'?"),
        ("absent:Adapter", None, "cannot load absent:Adapter: ModuleNotFoundError"),
        (f"{ADAPTERS}:Absent", None, "has no class 'Absent'"),
        (f"{ADAPTERS}:Misspelt", None, "did you mean 'spend'?"),
        (None, " ", "the command is empty"),
        (None, "node 'open", "no closing quotation"),
        (None, "./absent; true", "cannot run ./absent;"),
    ],
)
def test_an_adapter_that_cannot_be_loaded_is_bad_input(adapter, command, cause):
    assert cause in failure(adapter, command)


@pytest.mark.parametrize(
    ("platform", "command", "arguments"),
    [
        ("win32", r'C:\bin\node.exe "C:\My Code\a.mjs"', [r"C:\bin\node.exe", r"C:\My Code\a.mjs"]),
        ("win32", r"node \\nas\o'brien\#1.mjs", ["node", r"\\nas\o'brien\#1.mjs"]),
        ("linux", r"node my\ code/a.mjs 'b\c' #1", ["node", "my code/a.mjs", r"b\c", "#1"]),
    ],
)
def test_a_command_is_split_as_its_system_would(platform, command, arguments, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = command_line(None, command)
    assert found == arguments
