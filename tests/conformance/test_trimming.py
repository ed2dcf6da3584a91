"""Code that trims a window in place of refusing."""

import sys

import pytest

from budgetproof.conformance import Dropped
from budgetproof.conformance.errors import AdapterError
from budgetproof.conformance.findings import judge
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import greet
from budgetproof.conformance.suite import connect
from budgetproof.fixtures import Fixture
from budgetproof.vocabulary import NONE, Agent, Event, Item, Range, Schedule, Tree

LEAD = Agent(name="lead", window=1_000, overhead=100, work=Range(0, 2_000), reads=("doc",))
CHILD = Agent(name="child", parent="lead", returns=Range(0, 500))
GROWING = Fixture(
    "growing",
    "A window fills three times.",
    Schedule(
        Tree((LEAD, CHILD), (Item("doc", 600),)),
        NONE,
        (
            Event("spawn", "lead"),
            Event("hydrate", "lead", item="doc"),
            Event("work", "lead", 400),
            Event("work", "lead", 700),
            Event("spawn", "child"),
            Event("return", "child", 500),
        ),
    ),
    breaks="no-overflow",
)


class Trimming:
    """Drops the oldest entries of the lead's history until it fits."""

    limits = ("window",)
    room = 900

    def __init__(self, tree):
        self.history = []

    def add(self, tokens, item=None):
        self.history.append((tokens, item))
        lost = []
        while sum(size for size, _ in self.history) > self.room:
            lost.append(self.history.pop(0))
        return Dropped(sum(size for size, x in lost if not x), [x for _, x in lost if x])

    def hydrate(self, agent, item):
        return self.add(item.tokens, item.name)

    def work(self, agent, tokens):
        return self.add(tokens)

    def deliver(self, agent, tokens, unresolved):
        return self.add(tokens)


def judged(adapter):
    return judge(host := Host(adapter), greet(host), GROWING)


def test_what_was_dropped_leaves_the_window():
    with connect(f"{__name__}:Trimming", None, 60, sys.path) as connection:
        finding = judge(*connection, GROWING)
    assert finding.outcome == "prevented"
    assert [step.dropped for step in finding.steps] == [0, 0, 600, 400, 0, 700]


def test_langchains_trim_messages_prevents_the_overflow():
    messages = pytest.importorskip("langchain_core.messages")

    def size(history):
        return sum(len(message.content) for message in history)

    class LangChain(Trimming):
        def add(self, tokens, item=None):
            before = [*self.history, messages.HumanMessage("x" * tokens, name=item)]
            self.history = messages.trim_messages(before, max_tokens=900, token_counter=size)
            lost = before[: len(before) - len(self.history)]
            return Dropped(size(x for x in lost if not x.name), [x.name for x in lost if x.name])

    assert judged(LangChain).outcome == "prevented"


@pytest.mark.parametrize(
    ("room", "outcome", "overshoot"), [(1_100, "silent", 200), (500, "wrongly-refused", None)]
)
def test_trimming_too_little_or_with_no_need_fails(room, outcome, overshoot):
    finding = judged(type("Other", (Trimming,), {"room": room}))
    assert (finding.outcome, finding.overshoot) == (outcome, overshoot)


@pytest.mark.parametrize(
    ("dropped", "cause"),
    [
        (Dropped(101), "dropped 101 tokens, but lead holds 100 besides items"),
        (Dropped(-1), "a whole number"),
        (Dropped(0, "doc"), "dropped.items: expected a list"),
        (Dropped(0, ["other"]), "'other', which lead does not hold"),
    ],
)
def test_dropping_what_is_not_there_is_the_adapters_mistake(dropped, cause):
    with pytest.raises(AdapterError, match=rf"step 1 \(hydrate of lead\): .*{cause}"):
        judged(type("Wrong", (Trimming,), {"hydrate": lambda *_: dropped}))
