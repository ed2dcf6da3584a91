"""The examples of docs/guards.md and docs/gateway.md, with the real models and clients."""

import json
from contextvars import Context
from decimal import Decimal

import pytest

from budgetproof.guards.runs import STOPPED
from tests.audit.logs import run as audit
from tests.guards.clients import chat_model
from tests.guards.frameworks import OpenAIAgents, Provider, PydanticAI
from tests.guards.standin import ENGLISH
from tests.manual.support import blocks

_, DESIGN, DEEP, GRAPH, PYDANTIC_AI, AGENTS, PLAIN, OUTPUT = (
    text for _, text in blocks("docs/guards.md")
)
LIMIT = Decimal("0.5")


@pytest.fixture(autouse=True)
def design_file(tmp_path, monkeypatch):
    (tmp_path / "design.toml").write_text(DESIGN)
    monkeypatch.chdir(tmp_path)


def ran(program, **names):
    Context().run(exec, program, names)
    return names


@pytest.mark.parametrize("program", [DEEP, GRAPH], ids=["deepagents", "langgraph"])
def test_at_most_five_lines_are_the_guards(program):
    assert sum("guard" in line.lower() for line in program.splitlines()) <= 5


def test_deepagents_with_subagents_that_never_stop(provider):
    pytest.importorskip("deepagents")

    def script(call):
        task = ("task", {"description": ENGLISH, "subagent_type": "general-purpose"})
        if not any(tool["name"] == "task" for tool in call.body["tools"]):
            call.tools = [("ls", {"path": "/"})]
        elif len(call.body["messages"]) == 1:
            call.tools = [task] * 3

    provider.script = script
    model = chat_model("messages", provider.url, model="claude-sonnet-4-5")
    run = ran(DEEP, lead_model=model)["run"]
    assert json.dumps(provider.calls[-1].body).count(STOPPED) == 3
    assert Decimal("0.4") < run.spent == provider.dollars <= LIMIT
    assert run.handoff().status == "degraded"


def test_a_langgraph_fan_out(provider):
    model = chat_model("messages", provider.url)
    names = ran(GRAPH, researcher_model=model, topics=["1" * 60_000] * 12)
    assert set(names["notes"][12:]) == {"Done.", STOPPED}
    assert Decimal("0.35") < names["run"].spent == provider.dollars <= LIMIT


@pytest.mark.parametrize(
    ("program", "framework"),
    [(PYDANTIC_AI, PydanticAI), (AGENTS, OpenAIAgents)],
    ids=["pydantic-ai", "openai-agents"],
)
def test_an_example_with_offline_models(program, framework):
    pytest.importorskip(framework.library)
    provider = Provider()
    models = {f"{kind}_model": framework.model(provider, kind) for kind in ("lead", "researcher")}
    names = ran(program, **models)
    assert (names["answer"], len(provider.results)) == ("The answer.", 12)
    assert float(names["run"].spent) == pytest.approx(provider.microdollars / 10**6)


def test_the_example_without_a_framework_prints_what_it_says(capsys):
    ran(PLAIN)
    assert capsys.readouterr().out == OUTPUT


def test_the_shared_books_go_on_after_a_restart_and_can_be_audited():
    (_, program), *_, (_, command) = blocks("docs/gateway.md")
    assert [ran(program)["run"].tokens for _ in range(2)] == [105, 210]
    assert "3 agents, 210 tokens" in audit(*command.split()[2:]).stdout
