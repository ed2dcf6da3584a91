import json
import subprocess
import sys
from functools import cache
from pathlib import Path

from budgetproof.conformance.findings import judge
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import greet
from budgetproof.fixtures import bundled, bundled_folder

ROOT = Path(__file__).parents[2]
RACE = "calls-in-flight-pass-a-settled-check"
PARALLEL = "witness-exact-books-let-eight-parallel-calls-pass"

UNSEEN = ("yield-slot", "end-on-refusal", "detect-truncation", "release-on-failure")
"""The rules that no bundled fixture shows. Without the first, code only refuses more, with cause.
The second changes no event. The others need schedules of their own, in `test_loops.py`."""


@cache
def fixtures():
    return {fixture.id: fixture for fixture in bundled()}


def findings(adapter, *names, **options):
    host = Host(adapter, **options)
    abilities = greet(host)
    return {name: judge(host, abilities, fixtures()[name]) for name in names or fixtures()}


def only(name):
    return "--fixtures", str(bundled_folder() / f"{name}.json")


def conform(*arguments):
    command = [sys.executable, "-m", "budgetproof", "conform", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=120)


def conform_json(*arguments):
    done = conform(*arguments, "--json")
    document = json.loads(done.stdout)
    return done.returncode, document, {result["id"]: result for result in document["results"]}
