"""A wallet that reserves each call's maximum along the line, and an adapter for it."""


class OverBudgetError(Exception):
    pass


class Wallet:
    def __init__(self, limit, parent):
        self.limit, self.booked = limit, 0
        self.line = [self, *parent.line] if parent else [self]

    def book(self, tokens):
        for wallet in self.line:
            if tokens > 0 and wallet.limit is not None and wallet.booked + tokens > wallet.limit:
                raise OverBudgetError(f"{wallet.booked + tokens} of {wallet.limit}")
        for wallet in self.line:
            wallet.booked += tokens


class Adapter:
    limits = ("spend",)
    refusals = (OverBudgetError,)

    def __init__(self, tree):
        self.wallets, self.maximum = {}, {}

    def spawn(self, agent):
        self.wallets[agent.name] = Wallet(agent.spend, self.wallets.get(agent.parent))

    def begin(self, agent, tokens):
        self.wallets[agent.name].book(tokens)
        self.maximum[agent.name] = tokens

    def settle(self, agent, tokens):
        self.wallets[agent.name].book(tokens - self.maximum.pop(agent.name))

    abort = settle
