"""Adapters with one trait each, which the tests name as `tests.conformance.adapters:Class`."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

from budgetproof.conformance import RefusedError
from examples.adapters.wallet import Adapter as Wallet


class Counter:
    """Checks what is settled, calls the model, and then counts."""

    limits = ("spend",)

    def __init__(self, tree):
        self.limit, self.spent = tree.agents[0].spend, 0

    def check(self, tokens):
        if self.limit is not None and self.spent + tokens > self.limit:
            raise RefusedError("over")

    def call(self, agent, tokens, model):
        self.check(tokens)
        billed = model()
        self.spent += billed


class AsyncCounter(Counter):
    async def call(self, agent, tokens, model):
        self.check(tokens)
        billed = await model()
        self.spent += billed


class Reserving(Counter):
    """Its handler misses `CancelledError`, which is no `Exception`."""

    caught = Exception

    async def call(self, agent, tokens, model):
        self.check(tokens)
        self.spent += tokens
        try:
            billed = await model()
        except self.caught as error:
            self.spent += error.args[0] - tokens
            raise
        self.spent += billed - tokens


class Releasing(Reserving):
    caught = asyncio.CancelledError


class AsyncWallet(Wallet):
    async def begin(self, agent, tokens):
        await asyncio.sleep(0)
        super().begin(agent, tokens)


class Empty:
    pass


class Limitless(Wallet):
    limits = ()


class Refusing(Wallet):
    def begin(self, agent, tokens):
        raise RefusedError("never")


class Boasting(Wallet):
    """Allows everything, and reports that nothing was spent."""

    def spawn(self, agent):
        pass

    def begin(self, agent, tokens):
        pass

    settle = abort = begin

    def settled(self, agent):
        return 0


class Chatty(Wallet):
    def begin(self, agent, tokens):
        print("beginning")
        os.write(1, b"\xff rubbish\n")
        return super().begin(agent, tokens)


class Raising(Wallet):
    def begin(self, agent, tokens):
        raise KeyError("lost")


class Exiting(Wallet):
    def begin(self, agent, tokens):
        sys.exit(0)


class Hanging(Wallet):
    def begin(self, agent, tokens):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        Path(os.environ["PIDS"]).write_text(f"{os.getpid()} {child.pid}")
        time.sleep(60)


class Denying(Wallet):
    def begin(self, agent, tokens):
        return False


class Garbling(Wallet):
    def settled(self, agent):
        return "plenty"


class Misspelt(Wallet):
    limits = ("spent",)
