"""`check` against an earlier commit, on its examples: python -m tests.benchmarks.versus REV

Both run from compiled copies, in turns, with the same Python. The figures are CPU seconds.
"""

import argparse
import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).parents[2]
FORMS = {"text": [], "--json": ["--json"]}


def seconds(tree, design, flags):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    ended = subprocess.run(
        [sys.executable, "-m", "budgetproof", "check", design, *flags],
        env=os.environ | {"PYTHONPATH": str(tree / "model")},
        capture_output=True,
        check=False,
    )
    if ended.returncode not in (0, 1):
        sys.exit(f"{design.name} exits {ended.returncode} in {tree.name}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    revision = parser.parse_args().revision
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        old.mkdir()
        archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
        for name in ("model", "proofs"):
            shutil.copytree(ROOT / name, new / name, ignore=shutil.ignore_patterns("__pycache__"))
            for tree in (old, new):
                compileall.compile_dir(tree / name, quiet=1)
        print(f"| Example | {revision} | {' | '.join(FORMS)} |\n|---|---|---|---|")
        rows = []
        for design in sorted(old.glob("examples/*.toml")):
            rows.append(
                [seconds(old, design, []), *(seconds(new, design, x) for x in FORMS.values())]
            )
            print(f"| {design.stem} | {' | '.join(f'{x:.2f}' for x in rows[-1])} |", flush=True)
    before, *after = map(geometric_mean, zip(*rows, strict=True))
    means = (f"{each:.2f} ({each / before:.0%})" for each in after)
    print(f"| Geometric mean | {before:.2f} | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
