"""Overruns, loops, saving, forgetting and interruptions."""

import gc
import json
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path

import pytest

from budgetproof import (
    ALL,
    Agent,
    BreakerOpenError,
    BudgetError,
    InputError,
    Item,
    Keeper,
    SpendLimitError,
    TornBooksError,
)
from budgetproof.reference.notes import Notes
from budgetproof.vocabulary import Range
from tests.reference.support import child, lead, started

SAVED = Path(__file__).with_name("saved-1.json")


@pytest.mark.parametrize("end", ["settle", "abort"])
def test_a_bill_above_the_maximum_is_booked_and_reported(end):
    keeper = started(lead(spend=120))
    keeper.begin("lead", 100)
    assert getattr(keeper, end)("lead", 150) == 50
    balance = keeper.balance("lead")
    assert (balance.settled_subtree, balance.reserved_subtree, balance.overrun) == (150, 0, 50)
    with pytest.raises(SpendLimitError):
        keeper.begin("lead", 0)


@pytest.mark.parametrize(("stated", "allowed"), [({"retries": 2}, 2), ({}, 10)])
def test_stated_retries_are_enforced_after_saving_too(stated, allowed):
    keeper = pickle.loads(pickle.dumps(started(lead(fuel=10, **stated))))
    for _ in range(allowed):
        keeper.fail("lead")
        keeper.retry("lead")
    keeper.fail("lead")
    with pytest.raises(BreakerOpenError):
        keeper.retry("lead")


def test_a_lead_that_compacts_takes_wave_after_wave_in_constant_memory():
    keeper = started(lead(window=200_000, overhead=6_000, loops=True, summary=Range(0, 4_000)))

    def wave(number):
        with keeper.calling("lead", 4_000) as call:
            call.bill(1_000)
        for name in (f"{number}.{n}" for n in range(3)):
            keeper.spawn(child(name, slice=10_000))
            keeper.deliver(name, 10_000)
            keeper.forget(name)
        if keeper.balance("lead").charged_window >= 160_000:
            keeper.compact("lead", 20_000)
            keeper.answer("lead", 4_000)

    sizes = []
    for number in range(300):
        wave(number)
        sizes.append(reachable(keeper))
    assert max(sizes[200:]) <= max(sizes[:20]) + 20


def reachable(keeper):
    found, pending = set(), [keeper._machine]
    while pending:
        if id(each := pending.pop()) not in found and not isinstance(each, type | Enum):
            found.add(id(each))
            pending += gc.get_referents(each)
    return len(found)


def test_what_a_forgotten_agent_used_stays_counted():
    keeper = started(lead(spend=10, fuel=2), child("a"), child("b", "a"))
    keeper.begin("b", 10)
    with pytest.raises(InputError, match="once it has ended"):
        keeper.forget("a")
    keeper.cancel_subtree("a")
    keeper.forget("a")
    keeper = Keeper.from_json(keeper.to_json())
    with pytest.raises(InputError, match="no agent is called 'b'"):
        keeper.balance("b")
    with pytest.raises(SpendLimitError):
        keeper.begin("lead", 1)
    with pytest.raises(BreakerOpenError):
        keeper.spawn(child("c", optional=True))
    keeper.deliver("lead", 0)
    assert keeper.handoff("lead").unresolved[:2] == ("b: cancelled", "a: cancelled")


def steps(seed, number):
    """Calls of every kind on a small tree. Many are impossible, and some are refused."""
    rng, names = random.Random(seed), ["lead", "a", "b", "c"]
    yield "store", (Item("doc", 5, 1),)
    yield "spawn", (lead(pool=40, spend=150, slots=3, loops=True, summary=Range(0, 2)),)
    for name, parent in (("a", "lead"), ("b", "lead"), ("c", "a")):
        figures = {"floor": 4, "slice": 2, "task": "t", "retries": 1, "per_turn": 2}
        yield "declare", (child(name, parent, after=("a",) * (name == "b"), **figures),)
    sized = ["work", "begin", "settle", "abort", "call", "answer", "tools", "compact", "deliver"]
    bare = ["spawn"] * 4 + ["fail", "retry", "retry", "truncate", "drop", "forget"]
    for _ in range(number):
        agent, kind = rng.choice(names), rng.choice([*sized, *bare, "hydrate", "evict"])
        rest = (rng.randrange(9),) if kind in sized else () if kind in bare else ("doc",)
        yield kind, (agent, *rest)


def outcome(keeper, method, arguments):
    try:
        return getattr(keeper, method)(*arguments)
    except (BudgetError, InputError) as error:
        return repr(error)


def state(value):
    """All of a keeper's state, read without the code that saves it."""
    if isinstance(value, Keeper):
        return state(vars(value._machine))
    if isinstance(value, Notes):
        return value.texts()
    if isinstance(value, dict):
        return [(key, state(each)) for key, each in value.items()]
    if is_dataclass(value):
        return [state(getattr(value, each.name)) for each in fields(value)]
    return type(value), value


@pytest.mark.parametrize("seed", range(5))
def test_a_restored_keeper_goes_on_as_the_first(seed):
    first, restored = Keeper(), Keeper()
    for method, arguments in steps(seed, 120):
        assert outcome(restored, method, arguments) == outcome(first, method, arguments)
        restored = pickle.loads(pickle.dumps(restored))
        assert state(restored) == state(first)


def busy():
    rules = ALL.but(end_on_refusal=False)  # Version 1 did not have it.
    keeper = started(lead(spend=100, pool=50), items=[Item("doc", 5)], rules=rules)
    keeper.spawn(child("a", floor=10, slice=3, retries=0))
    keeper.hydrate("a", "doc")
    keeper.spawn(child("b"))
    keeper.deliver("b", 0, ["déjà vu"])
    keeper.begin("a", 60)
    return keeper


def test_a_file_of_version_1_still_loads(tmp_path):
    busy().save(tmp_path / "new.json")
    assert state(Keeper.load(SAVED)) == state(Keeper.load(tmp_path / "new.json")) == state(busy())


def test_priced_loops_with_waves_retries_and_delegates_that_0_2_saved_load_whole():
    saved = SAVED.with_name("saved-1-of-a-design.json")
    old, new = (json.loads(x)["books"] for x in (saved.read_text(), Keeper.load(saved).to_json()))
    old["rules"] |= {"release-on-failure": True, "detect-truncation": True}
    for agent in new["agents"]:
        agent["state"].pop("child_slices", None)
    assert new == old


@pytest.mark.parametrize(
    "content", [b"[agents.lead]", b'{"format": "budgetproof-keeper", "version": 3, ', b"\xff\x00"]
)
def test_only_a_saved_keeper_is_replaced(content, tmp_path):
    (path := tmp_path / "books.json").touch()
    Keeper().save(path)
    busy().save(path)
    assert state(Keeper.load(path)) == state(busy())
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"books\.json: .* is not a saved keeper"):
        busy().save(path)
    assert path.read_bytes() == content


def test_a_long_report_can_be_saved():
    keeper = started(lead())
    for number in range(3_000):
        keeper.fail("lead", str(number))
        keeper.retry("lead")
    assert state(pickle.loads(pickle.dumps(keeper))) == state(keeper)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "line 1, column 1: not JSON"),
        (lambda text: text[:200], "not JSON, or cut short"),
        (lambda text: "[" * 100_000, "not a saved keeper"),
        (lambda text: '{"format": 1, "events": []}', "not a saved keeper"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "it is 3, and this"),
        (lambda text: text.replace('"spend": 100', '"spend": 900'), "have been changed"),
        (lambda text: text.replace('"books"', '"other"'), "have been changed"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(spoil, cause, tmp_path):
    (path := tmp_path / "books.json").write_text(spoil(busy().to_json()))
    with pytest.raises(InputError, match=rf"books\.json: .*{cause}"):
        Keeper.load(path)


def test_a_file_may_be_formatted_anew(tmp_path):
    text = json.dumps(json.loads(busy().to_json()), indent=2, sort_keys=True, ensure_ascii=False)
    (path := tmp_path / "books.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert state(Keeper.load(path)) == state(busy())


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("declare", (child("c"),)),
        ("work", ("a", 3)),
        ("work", ("a", 300)),
        ("settle", ("a", 9)),
        ("forget", ("b",)),
    ],
)
def test_an_exception_at_any_line_leaves_whole_books_or_stops_the_keeper(method, arguments):
    def interrupt(frame, event, argument):
        nonlocal lines
        if event == "line" and (lines := lines - 1) < 0:
            raise KeyboardInterrupt
        return interrupt

    def interrupted(keeper):
        """This runs in a thread, since a tracer that raises can spoil its thread's `exc_info`."""
        with suppress(KeyboardInterrupt):
            try:
                sys.settrace(interrupt)
                outcome(keeper, method, arguments)
            finally:
                sys.settrace(None)
        if not keeper._writing:
            assert state(keeper) in whole
            keeper.balance("lead")
            return False
        for query in (keeper.to_json, lambda: keeper.turn("lead"), lambda: keeper.shares("lead")):
            with pytest.raises(TornBooksError):
                query()
        return True

    outcome(after := busy(), method, arguments)
    whole, torn, lines = [state(busy()), state(after)], [], -1
    with ThreadPoolExecutor(1) as thread:
        while lines < 0:
            lines = len(torn)
            torn.append(thread.submit(interrupted, busy()).result())
    assert set(torn) == {False, True}


class Name(str, Enum):  # noqa: UP042 (it is `str()` of this older kind that differs from the value)
    LEAD, A, DOC = "lead", "a", "doc"


def test_a_str_enum_is_its_value():
    def run(top, a, doc):
        keeper = Keeper()
        keeper.store(Item(doc, 5, 1))
        keeper.spawn(Agent(name=top, pool=6))
        keeper.spawn(Agent(name=a, parent=top, role=a, reads=(doc,)))
        keeper.take_handle(a, doc)
        keeper.resolve(a, doc)
        refusal = outcome(keeper, "hydrate", (top, doc))
        keeper.evict(a, doc)
        keeper.deliver(a, 0, [doc])
        return refusal, outcome(keeper, "grade", (top, a)), keeper.entry(doc), state(keeper)

    assert run(*Name) == run("lead", "a", "doc")


def test_books_that_could_not_be_loaded_do_not_replace_a_save(tmp_path, monkeypatch):
    keeper, path = Keeper(), tmp_path / "books.json"
    keeper.spawn(Agent(name="lead"))
    keeper.save(path)
    monkeypatch.setattr("budgetproof.keeper._LARGEST_FILE", path.stat().st_size)
    keeper.save(path)
    keeper.spawn(Agent(name="child", parent="lead"))
    with pytest.raises(InputError, match=r"books\.json: the books are larger"):
        keeper.save(path)
    assert Keeper.load(path).shares("lead") == {}
