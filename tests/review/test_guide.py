"""The guide's example, and the hook's pattern."""

import json
import re

from tests.review.support import ROOT, budgetproof


def test_the_claims_in_the_guide_have_their_verdicts(tmp_path):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL
    )
    (tmp_path / "claims.py").write_text(example)
    done = budgetproof(tmp_path, "prove", "claims.py", "--json")
    verdicts = [each["verdict"] for each in json.loads(done.stdout)["results"]]
    assert (done.returncode, verdicts) == (0, ["proved", "violated", "proved"])


def test_the_hook_takes_designs_and_no_other_toml():
    pattern = re.search(r"files: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    designs = ["design.toml", "a/b.design.toml", "designs/a.toml", "a/designs/b/c.toml"]
    others = ["pyproject.toml", "redesign.toml", "designs/README.md"]
    assert [name for name in designs + others if re.search(pattern, name)] == designs
