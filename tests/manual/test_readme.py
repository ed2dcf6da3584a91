import re

from budgetproof.vocabulary import GUARANTEES
from tests.command import ROOT, budgetproof

README = (ROOT / "README.md").read_text()


def test_the_counterexample_is_what_the_command_prints():
    command, output = re.search(r"budgetproof (check .*)\n```\n\n```text\n([^`]*)", README).groups()
    assert output in budgetproof(*command.split()).stdout


def test_it_states_each_guarantee():
    for name, statement in GUARANTEES.items():
        assert f"| `{name}` | {statement} |" in README


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings}
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"
