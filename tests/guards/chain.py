"""Seeded designs with `guard = true`, and guarded runs of them that ignore their ranges.

What `check` says of a design is compared with the stand-in's ledger, never with the guard's books.
For a longer trial than the tests make, run `python -m tests.guards.chain FIRST_SEED LAST_SEED`.
"""

import asyncio
import json
import random
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import cycle, islice

from budgetproof import BudgetError, SpendLimitError
from budgetproof.check.designs import Checker
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.runs import STOPPED
from budgetproof.meter.sizes import TOOL_PROMPT
from tests.guards.clients import MODELS, client
from tests.guards.standin import RefusedError, count

APIS = {model: api for api, model in MODELS.items()} | {"claude-sonnet-4-5": "messages"}
WINDOWS = {  # What the provider takes, and whether the output is part of that.
    "gpt-4o": (128_000, True),
    "gpt-5": (272_000, False),
    "claude-haiku-4-5": (200_000, True),
    "claude-sonnet-4-5": (200_000, True),
    "gemini-2.5-flash": (1_048_576, False),
}
TOKENS = [[" the", " figures", " were", " made", " public", "."], ["7"], ["語"], ['"', "\n"]]
"""English, digits, Japanese and what JSON escapes. Each piece is one token to the stand-in."""
FRAMING = 30
"""More than any API adds around the two messages of a turn."""


def text(tokens, pieces):
    return "".join(islice(cycle(pieces), max(tokens, 1)))


def draw_kinds(rng):
    """The tables of a design, by name."""
    in_dollars = rng.random() < 0.6

    def spend(share):
        tokens = int(rng.choice([8_000, 20_000, 60_000, 300_000]) * share)
        return f"${tokens * 3 / 10**6:.4f}" if in_dollars else tokens

    def draw(parent):
        output, tools = rng.choice([50, 200, 600]), rng.choice([400, 1_000])
        models = rng.sample(sorted(APIS), rng.choice([1, 1, 2]))
        table = {
            "model": models if models[1:] else models[0],
            "overhead": rng.choice([100, 800]),
            "calls": [1, rng.randint(2, 4)],
            "output": [1, output],
            "tool_results": [0, tools],
        }
        chances = {
            "window": (0.7, rng.choice([6_000, 12_000, 30_000])),
            "pool": (0.1 if parent else 0.25, rng.choice([15_000, 60_000])),
            "spend": (0.25 if parent else 0.9, spend(0.4 if parent else 1)),
            "slots": (0.2, rng.randint(2, 4)),
            "total_output": (0.2, output * 2),
            "total_tool_results": (0.2, tools * 2),
            "compaction": (0.2, {"at": rng.choice([2_500, 4_000]), "summary": [1, output * 2]}),
        }
        if parent:
            table |= {"parent": parent, "count": rng.randint(1, 3), "optional": rng.random() < 0.8}
            chances |= {"returns": (0.7, [1, rng.choice([100, 500])]), "inherits": (0.2, True)}
        else:
            table["calls"][0] = 2
        return table | {key: x for key, (chance, x) in chances.items() if rng.random() < chance}

    kinds = {"lead": draw(None), "first": draw("lead")}
    if parent := rng.choice([None, "lead", "first", "first"]):
        kinds["second"] = draw(parent)
    return kinds


def design_text(kinds):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(x)}" for key, x in value.items()) + "}"
        return json.dumps(value)

    lines = [f"agents.{name} = {toml(table)}" for name, table in kinds.items()]
    return "\n".join([*lines, "rules.guard = true"])


@dataclass
class Actor:
    """One agent of a run."""

    kind: str
    rng: random.Random
    tame: bool
    """Whether it and its ancestors keep to their ranges."""
    way: str
    """Its model's own API, Chat Completions for any model, or a block around an unseen client."""
    history: list = field(default_factory=list)
    left: Counter = field(default_factory=Counter)
    """Of its totals."""
    beyond_slices: int = 0
    """The tokens by which the results that it has yet to read were above their slices."""
    results: list = field(default_factory=list)
    """Those results."""
    last_model: str = ""

    def own_excess(self, model):
        """By how much the bytes that are new in its request exceed their tokens, results aside."""
        same = model == self.last_model
        new = self.history[-2:] if same else self.history
        sent = len(json.dumps(new, ensure_ascii=False).encode()) + FRAMING * len(self.history)
        if not same:
            return sent + TOOL_PROMPT - count(new)
        return sent - count(new) - sum(len(x.encode()) - count(x) for x in self.results)

    def size(self, table, key, used=0):
        """A size within a range, and often its most. An agent that is not tame goes far above."""
        most = table[key][1]
        limit = table.get("window") or table.get("pool")
        if not self.tame and limit and self.rng.random() < 0.5:  # Where an estimate would mislead.
            return int(limit * self.rng.uniform(0.5, 1.2))
        if not self.tame:
            return int(most * self.rng.choice([0.5, 1, 3, 8, 30, 200 * self.rng.random() ** 4]))
        most = min(most, self.left.get(key, most))
        size = max(self.rng.choice([most, self.rng.randint(0, most)]) - used, 0)
        if key in self.left:
            self.left[key] = max(self.left[key] - size - used, 0)
        return size

    def text(self, tokens):
        return text(tokens, self.rng.choice(TOKENS))


class Run:
    def __init__(self, kinds, design, provider, clients, seed):
        self.kinds, self.provider, self.clients = kinds, provider, clients
        self.rng = random.Random(seed)
        self.tokenizer = count if self.rng.random() < 0.25 else None
        self.guard = Guard(design, timeout=120, count=self.tokenizer)
        self.last_calls = []
        """For each call of a tame agent after its children: the agent, and any refusal."""

    async def play(self):
        self.provider.reset()
        self.provider.script = _reply
        self.provider.trouble += [*[None] * self.rng.randrange(12), 429]
        block = self.guard.agent("lead")
        with suppress(BudgetError):
            async with block:
                await self.work(self.actor("lead", None))
        self.refusals = block.refusals
        assert not any(isinstance(refusal, TimeoutError) for refusal in self.refusals)

    def actor(self, kind, parent):
        table, rng = self.kinds[kind], random.Random((parent or self).rng.random())
        tame = rng.random() < 0.8 if parent is None else parent.tame and rng.random() < 0.4
        me = Actor(kind, rng, tame, rng.choice(["own", "own", "chat", "block"]))
        for key in ("output", "tool_results"):
            if f"total_{key}" in table:
                me.left[key] = table[f"total_{key}"]
        me.history = [*parent.history] if table.get("inherits") else []
        me.history.append(me.text(table["overhead"] * (1 if tame else rng.choice([1, 9])) - 10))
        return me

    async def work(self, me):
        table = self.kinds[me.kind]
        turns, started = table["calls"][1] + (0 if me.tame else 2), 0
        waiting = [
            kind
            for kind, child in self.kinds.items()
            if child.get("parent") == me.kind
            for _ in range(child["count"] + (0 if me.tame else 1))
        ]
        for turn in range(turns):
            due = "compaction" in table and count(me.history) >= table["compaction"]["at"]
            if due and turn:
                await self.call(me, promised=started > 0, summary=True)
            await self.call(me, promised=started > 0 and not due)
            if turn == turns - 1:
                break
            wave = waiting[: len(waiting) if turn == turns - 2 else me.rng.randint(1, 6)]
            del waiting[: len(wave)]
            children = [self.actor(kind, me) for kind in wave]
            results = await asyncio.gather(*(self.child(me, child) for child in children))
            started = sum(began for began, _ in results)
            notes = FRAMING + count(STOPPED) * len(wave)
            tools = me.text(me.size(table, "tool_results", notes))
            me.history.append("\n".join([tools, *(result for _, result in results)]))

    async def child(self, parent, me):
        """Whether it started, and what its parent is told."""
        table, began = self.kinds[me.kind], False
        try:
            async with self.guard.agent(me.kind) as block:
                began = True
                with suppress(BudgetError):
                    await self.work(me)
                sizes = {"returns": table.get("returns", table["output"])}
                result = block.result(me.text(me.size(sizes, "returns")))
        except BudgetError:
            return began, STOPPED
        agreed = sizes["returns"][1]
        if len(result.encode()) <= 3 * agreed + FRAMING:  # The guard takes it to be within that.
            parent.beyond_slices += max(count(result) - agreed, 0)
        parent.results.append(result)
        return began, result

    async def call(self, me, *, promised, summary=False):
        table = self.kinds[me.kind]
        listed = table["model"] if isinstance(table["model"], list) else [table["model"]]
        model = me.rng.choice(listed if me.tame or me.rng.random() < 0.7 else sorted(APIS))
        output = me.size(table["compaction"], "summary") if summary else me.size(table, "output")
        said = {"x-kind": me.kind, "x-output": str(max(output, 1))}
        said["x-style"] = str(me.rng.randrange(len(TOKENS)))
        api = "chat" if me.way == "chat" else APIS[model]
        refusal = None
        try:
            reply = await self.send(me, api, model, said, summary)
        except BudgetError as error:
            refusal = error
            raise
        except Exception as error:
            if "too long for the model" not in str(error):
                raise
            reply, me.history = "Too long.", me.history[:1]
        finally:
            if promised and me.tame:
                self.last_calls.append((me, refusal, self.excuse(me, api, model, refusal)))
        me.history = [me.history[0], reply] if summary else [*me.history, reply]
        me.beyond_slices, me.results, me.last_model = 0, [], model

    async def send(self, me, api, model, said, summary):
        sdk, guard = self.clients[api], self.guard
        if me.way != "block":
            async with guard._on_the_wire(summary=True) if summary else nullcontext():
                return (await _send(api, sdk, model, me.history, 8_000, said))[0]
        prompt = [{"role": "user", "content": each} for each in me.history]
        async with guard.call(prompt, 8_000, summary=summary, model=model) as call:
            with guard.unmetered():
                reply, *used = await _send(api, sdk, model, me.history, call.max_output, said)
            call.used(*used)
        return reply

    def excuse(self, me, api, model, refusal):
        """The assumption of SPEC.md that failed, by enough to explain this refusal.

        No text here has more than six bytes a token, so nothing excuses a refusal for money.
        """
        if refusal is None or isinstance(refusal, SpendLimitError):
            return None
        excess = refusal.tokens - refusal.limit
        if self.tokenizer:
            added = FRAMING * len(me.history) + TOOL_PROMPT * (model != me.last_model)
            return "no room for framing" if me.way == "block" and excess <= added else None
        if me.way != "block" and (api != "chat" or model.startswith("gpt-")):
            return "a result above its slice" if excess <= me.beyond_slices else None
        return "its own bytes do not fit" if excess <= me.own_excess(model) else None


def _reply(call):
    window, with_output = WINDOWS[call.model]
    if call.input + (call.cap if with_output else 0) > window:
        raise RefusedError("too long for the model")
    call.output = int(call.headers["x-output"])
    call.text = text(min(call.output, call.cap), TOKENS[int(call.headers["x-style"])])


async def _send(api, sdk, model, history, cap, headers):
    """The reply's text, and the tokens in and out."""
    if api == "gemini":
        contents = [{"role": "user", "parts": [{"text": each}]} for each in history]
        options = {"headers": headers, "retry_options": {"initial_delay": 0.001, "jitter": 0.001}}
        config = {"max_output_tokens": cap, "http_options": options}
        reply = await sdk.models.generate_content(model=model, contents=contents, config=config)
        usage = reply.usage_metadata
        return reply.text, usage.prompt_token_count, usage.candidates_token_count
    messages = [{"role": "user", "content": each} for each in history]
    given = {"model": model, "extra_headers": headers}
    if api == "chat":
        reply = await sdk.chat.completions.create(
            messages=messages, max_completion_tokens=cap, **given
        )
        usage = reply.usage
        return reply.choices[0].message.content, usage.prompt_tokens, usage.completion_tokens
    if api == "responses":
        reply = await sdk.responses.create(input=messages, max_output_tokens=cap, **given)
        return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens
    reply = await sdk.messages.create(messages=messages, max_tokens=cap, **given)
    return reply.content[0].text, reply.usage.input_tokens, reply.usage.output_tokens


def faults_of(run, summary, never_stuck, seen):
    """Each way in which a run broke what `check` said. `seen` counts what was put to the test."""
    calls = run.provider.calls
    amounts = [
        (f"peak of {kind}", call.input + call.cap, summary.peaks[kind].at_most)
        for call in calls
        for kind in [call.headers["x-kind"]]
    ]
    tokens = sum(call.input + call.output for call in calls)
    amounts.append(("bill in tokens", tokens, summary.tokens.at_most))
    amounts.append(("bill in dollars", run.provider.dollars * 10**12, summary.dollars.at_most))
    for what, amount, printed in amounts:
        if printed is not None:
            seen[figure := what.split()[0]] += 1
            seen[f"{figure} above half"] += amount > printed / 2
            if amount > printed:
                yield f"the {what} is {amount:,}, above {printed:,}"
    seen["refusals"] += len(run.refusals)
    for me, refusal, excuse in run.last_calls if never_stuck else ():
        seen[excuse or "last calls"] += 1
        if refusal and not excuse:
            yield f"{me.kind} ({me.way}) was refused its last call: {refusal}"


def trial(seed, runs, solvers, prover, provider, seen):
    """Check one design, run it, and give the faults."""
    kinds = draw_kinds(random.Random(seed))
    design = parse_design(design_text(kinds), f"seed {seed}")
    goals = ("no-overflow", "spend-bounded", "can-finish", "never-stuck")
    checker = Checker(solvers, [(design, goal) for goal in goals]).run(prover, fixes=False)
    never_stuck = checker.results[-1].verdict == "proved"
    seen["never-stuck proved"] += never_stuck

    async def play():
        clients = {api: client(api, provider.url, sync=False) for api in MODELS}
        faults = []
        for number in range(runs):
            await (run := Run(kinds, design, provider, clients, f"{seed} {number}")).play()
            found = faults_of(run, checker.summaries[0], never_stuck, seen)
            faults += [f"seed {seed}, run {number}: {fault}" for fault in found]
        return faults

    return asyncio.run(play())


if __name__ == "__main__":
    import sys

    from budgetproof.claims import folder
    from budgetproof.solver import Solvers
    from tests.guards.standin import Provider

    served, counts, failed = Provider().start(), Counter(), False
    with Solvers(1) as one:
        proving = folder.prover(one)
    for each in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        with Solvers(1, within=15) as one:
            for fault in trial(each, 5, one, proving, served, counts):
                failed = True
                print(fault, flush=True)
        print(each, dict(counts), file=sys.stderr, flush=True)
    sys.exit(failed)
