"""Whatever the runs were like, their draft opens, holds them, and gets no warning of its prices."""

import random

import pytest
from genai_prices.data import providers

from budgetproof.audit.draft import draft
from budgetproof.audit.readers import read_logs
from budgetproof.audit.summary import summarise
from budgetproof.designs import parse_design
from budgetproof.designs.forms import Dollars
from budgetproof.designs.money import misread_unit
from tests.audit.logs import answer, call, line, subagent, task, write

MODELS = [None, "our-own-model", "us.anthropic.claude-sonnet-4-6", "claude-opus-4-8"]
KINDS = [
    "scout",
    "main",
    "run",
    "advisor",
    "lead (2)",
    "guide/1",
    "scout[1]",
    "scout/again",
    'é."',
]
USAGE = [{}, {}, {"speed": "fast"}, {"inference_geo": "us"}, {"input_tokens": None}]


def opened(paths, window=None, spend=None):
    logs = read_logs(paths).runs
    text = draft([summarise(log, None, window, spend) for log in logs], window, spend)
    design = parse_design(text, "draft.toml")
    assert not any(misread_unit(design.price_of(kind.agent.name)) for kind in design.kinds)
    assert not design.warnings
    return design, logs


def conversation(main, id, depth, random):
    records, model = [], random.choice(MODELS)
    for turn in range(random.randint(1, 4)):
        children = [f"{id}{turn}{n}" for n in range(random.choice([0, 0, 1, 2]) if depth else 0)]
        tasks = (task(f"t{child}", random.choice(KINDS)) for child in children)
        sent = random.choice([2, 900, 150_000, 1_200_000])
        records.append(call(f"{id}-{turn}", sent, random.randint(0, 900), *tasks, model=model))
        records[-1]["message"]["usage"] |= random.choice(USAGE)
        for child in children:
            if random.random() < 0.8:
                subagent(main, child, *conversation(main, child, depth - 1, random))
            if random.random() < 0.8:
                text = random.choice(["done", "Prompt is too long"])
                records.append(answer(f"t{child}", child, text))
        if random.random() < 0.2:
            details = {"trigger": random.choice(["auto", "manual"]), "preTokens": sent}
            records.append(line("system", subtype="compact_boundary", compactMetadata=details))
    return records


@pytest.mark.parametrize("seed", range(40))
def test_a_draft_of_any_runs_opens_and_holds_them(tmp_path, seed):
    chance = random.Random(seed)
    mains = [tmp_path / f"{n}.jsonl" for n in range(chance.randint(1, 2))]
    for main in mains:
        write(main, *conversation(main, "a", 2, chance))
    window, spend = chance.choice([None, 1_000]), chance.choice([None, 5, Dollars(10**12)])
    design, logs = opened(mains, window, spend)
    assert [summarise(log, design, None, None).departures for log in logs] == [[]] * len(logs)


def test_a_draft_of_any_model_in_the_catalogue_opens(main):
    names = [f"{each.id}:{model.id}" for each in providers for model in each.models]
    names += [model.id for each in providers for model in each.models]
    for name in random.Random(0).sample(names, 60):
        opened([write(main, call("m", 300_000, model=name))], spend=Dollars(10**12))
