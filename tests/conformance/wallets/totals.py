"""A wallet for each agent, with running totals for its subtree. It limits spend and fuel."""

from dataclasses import dataclass


class BudgetExceededError(Exception):
    pass


@dataclass
class Reservation:
    wallet: "Wallet"
    amount: int

    def commit(self, actual):
        for wallet in self.wallet.chain():
            wallet.held -= self.amount
            wallet.spent += actual

    def cancel(self, partial):
        for wallet in self.wallet.chain():
            wallet.held -= self.amount
            if partial > 0:
                wallet.spent += partial


class Wallet:
    def __init__(self, limit=None, max_starts=None, parent=None):
        self.limit = limit
        self.max_starts = max_starts
        self.parent = parent
        self.spent = 0
        self.held = 0
        self.starts = 0
        self.open_children = 0

    def chain(self):
        wallet = self
        while wallet is not None:
            yield wallet
            wallet = wallet.parent

    def remaining(self):
        left = [each.limit - each.spent - each.held for each in self.chain() if each.is_capped()]
        return min(left) if left else None

    def is_capped(self):
        return self.limit is not None

    def reserve(self, amount):
        remaining = self.remaining()
        if remaining is not None and amount > remaining:
            raise BudgetExceededError(f"{amount} asked for, {remaining} left")
        for wallet in self.chain():
            wallet.held += amount
        return Reservation(self, amount)

    def count_start(self):
        for wallet in self.chain():
            if wallet.max_starts is not None and wallet.starts >= wallet.max_starts:
                raise BudgetExceededError("too many starts")
        for wallet in self.chain():
            wallet.starts += 1

    def child(self, limit, max_starts):
        self.count_start()
        self.open_children += 1
        return Wallet(limit, max_starts, self)

    def close(self):
        if self.open_children > 0:
            raise BudgetExceededError("close its children first")
        if self.parent is not None:
            self.parent.open_children -= 1


class Adapter:
    limits = ("spend", "fuel")
    refusals = (BudgetExceededError,)

    def __init__(self, tree):
        self.wallets, self.reservations = {}, {}

    def spawn(self, agent):
        if agent.parent is None:
            self.wallets[agent.name] = Wallet(agent.spend, agent.fuel)
        else:
            self.wallets[agent.name] = self.wallets[agent.parent].child(agent.spend, agent.fuel)

    def begin(self, agent, tokens):
        self.reservations[agent.name] = self.wallets[agent.name].reserve(tokens)

    def settle(self, agent, tokens):
        self.reservations.pop(agent.name).commit(tokens)

    def abort(self, agent, tokens):
        self.reservations.pop(agent.name).cancel(tokens)

    def fail(self, agent):
        pass

    def retry(self, agent):
        self.wallets[agent.name].count_start()

    def deliver(self, agent, tokens, unresolved):
        self.wallets[agent.name].close()

    def cancel(self, agent):
        self.wallets[agent.name].close()
