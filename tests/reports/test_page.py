import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

from budgetproof.fixtures.phrases import one_line
from budgetproof.reports.html import Entry, entry_of, report_page
from budgetproof.reports.verdicts import row_of
from budgetproof.vocabulary import ALL
from tests.fixtures.scenarios import HOSTILE, every_event, large, rehydration, researchers
from tests.reports.findings import result, violation

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# Opens each result, works its controls, and leaves what it saw in the page.
VISITOR = """<script>
const look = (result) => ({
  step: result.querySelector(".steps .current").innerText,
  rows: [...result.querySelectorAll(".agent")].map((row) => row.innerText.replace(/\\s+/g, " ")),
  bars: [...result.querySelector(".track").children].map((bar) => [bar.className, bar.style.width]),
});
const seen = { scripts: document.scripts.length, title: document.title };
for (const result of document.querySelectorAll(".result")) {
  result.open = true;
  result.ontoggle();
  if (!result.querySelector(".player")) continue;
  const views = (seen[result.querySelector("summary b").textContent] = { opened: look(result) });
  result.querySelector("[data-move='-1']").click();
  views.back = look(result);
  result.querySelector(".who button")?.click();
  views.expanded = look(result);
  const slider = result.querySelector("input");
  slider.value = 0;
  slider.dispatchEvent(new Event("input"));
  views.first = look(result);
}
document.body.textContent = JSON.stringify(seen);
</script>"""


def entry(found):
    return entry_of(found, row_of(found))


@pytest.fixture(scope="module")
def page():
    entries = [
        entry(violation(id="seven")),
        entry(violation(rehydration(), id="books")),
        entry(violation(researchers(HOSTILE), id="hostile", statement=HOSTILE, notes=(HOSTILE,))),
        entry(violation(large([10, 10, 9]), id="copies")),
        entry(violation(large([999], distinct=True), id="siblings")),
        entry(result("proved", id="witness", witness=every_event().schedule)),
        entry(result("unknown", reason=HOSTILE, source=HOSTILE)),
        Entry(row_of(result("proved", id="stopped")), "", researchers().schedule, rules=ALL),
    ]
    return report_page(entries, title=HOSTILE)


@pytest.fixture(scope="module")
def seen(page, tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    folder = tmp_path_factory.mktemp("page")
    file = folder / "report.html"
    file.write_text(page.replace("</body>", f"{VISITOR}</body>"), encoding="utf-8")
    command = [
        CHROMIUM,
        *FLAGS,
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        file.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_page_is_small_and_asks_for_nothing(page):
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page)
    assert "default-src 'none'" in page
    assert len(page) < 800_000


def test_a_counterexample_opens_at_its_breach(seen):
    opened = seen["seven"]["opened"]
    assert "Breaks synthesis-fits" in opened["step"]
    assert opened["rows"][0] == "lead running window 220,000 of 200,000"
    assert opened["rows"][1].startswith("researcher × 7 7 done")
    assert dict(opened["bars"])["excess"].startswith("9.09")


def test_the_controls_move_through_the_schedule(seen):
    assert seen["seven"]["back"]["rows"][0] == "lead running window 200,000 of 200,000"
    assert "excess" not in dict(seen["seven"]["back"]["bars"])
    assert seen["seven"]["first"]["rows"][0] == "lead running window 60,000 of 200,000"
    assert seen["seven"]["first"]["rows"][-1] == "researcher[7] waiting window 0 of 200,000"


def test_the_books_are_drawn_against_the_truth(seen):
    opened = seen["books"]["opened"]
    assert opened["rows"][0] == "lead running pool books 30,000 60,000 of 50,000"
    assert dict(opened["bars"]).items() >= {"truth": "100%", "books": "50%"}.items()


def test_a_run_without_a_breach_opens_at_its_first_refusal(seen):
    assert "Refused by reserve-synthesis" in seen["stopped"]["opened"]["step"]
    assert "promised 200,000" in seen["stopped"]["opened"]["rows"][0]
    assert "Refused by wait-for-inputs" in seen["witness"]["opened"]["step"]


def test_a_thousand_agents_take_a_few_rows(seen):
    assert [row.split()[2] for row in seen["copies"]["opened"]["rows"][1:]] == ["10", "100", "900"]
    assert seen["siblings"]["opened"]["rows"][-1].startswith("991 agents 991 done")
    for name in ("copies", "siblings"):
        assert len(seen[name]["opened"]["rows"]) < len(seen[name]["expanded"]["rows"]) <= 32


def test_names_stay_text(seen):
    assert seen["scripts"] == 2
    assert seen["title"].startswith(one_line(HOSTILE))
    assert seen["hostile"]["opened"]["rows"][0].startswith(one_line(HOSTILE))
