import re

from budgetproof.vocabulary import GUARANTEES
from tests.command import ROOT, budgetproof
from tests.manual.support import assert_quotes, blocks

README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_first_screen_is_what_the_command_prints_and_its_fix_works(tmp_path):
    (_, commands), (_, design), (_, quote), *_ = blocks("README.md")
    command = commands.splitlines()[-1].split()[1:]
    (tmp_path / "design.toml").write_text(design)
    assert_quotes(quote, budgetproof(*command, cwd=tmp_path).stdout)
    (tmp_path / "design.toml").write_text(design.replace('"90%"', "168_001"))
    assert budgetproof(*command, cwd=tmp_path).returncode == 0


def test_each_guarantee_is_stated_and_links_its_theorem():
    lines = (ROOT / "proofs/guarantees.py").read_text(encoding="utf-8").splitlines()
    rows = re.findall(r"\| \[`(.*)`\]\(proofs/guarantees.py#L(\d+)\) \| (.*) \|", README)
    assert len(rows) == sum(line.startswith("@theorem") for line in lines)
    for name, number, statement in rows:
        assert statement == GUARANTEES[name]
        assert lines[int(number)].startswith(f"def {name.replace('-', '_')}(")


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor and path.suffix == ".md":
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings}
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"
