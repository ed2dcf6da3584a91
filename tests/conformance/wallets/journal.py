"""One table for the whole run, keyed by path and added up on demand.

It limits spend, windows, pools and slots. Each change is tried on a copy, which is kept if it fits.
"""

from copy import deepcopy


class NoBudgetError(Exception):
    pass


def inside(path, scope):
    return path[: len(scope)] == scope


def need(row):
    own = max(row["used"], row["floor"])
    return own + row["results"] + row["headroom"]


class Budget:
    def __init__(self):
        self.limits = {}
        self.rows = {}
        self.pending = {}
        self.journal = []

    def scopes(self, path, kind):
        for depth in range(1, len(path) + 1):
            limit = self.limits[path[:depth]][kind]
            if limit is not None:
                yield path[:depth], limit

    def check_window(self, rows, path):
        window = self.limits[path]["window"]
        slices = sum(row["slice"] for other, row in rows.items() if other[:-1] == path)
        if window is not None and need(rows[path]) + slices > window:
            raise NoBudgetError("the window is full")

    def check_context(self, rows, path):
        self.check_window(rows, path)
        for scope, pool in self.scopes(path, "pool"):
            total = need(rows[scope])
            for other, row in rows.items():
                if other != scope and inside(other, scope):
                    total += max(need(row), row["slice"])
            if total > pool:
                raise NoBudgetError("the pool is full")

    def open(self, path, limits, prompt, floor, result, headroom):
        self.limits[path] = limits
        rows = deepcopy(self.rows)
        rows[path] = {
            "used": prompt,
            "floor": floor,
            "slice": result,
            "headroom": headroom,
            "results": 0,
        }
        for scope, slots in self.scopes(path, "slots"):
            if sum(inside(other, scope) for other in rows) - 1 > slots:
                raise NoBudgetError("no slot is free")
        self.check_context(rows, path)
        if len(path) > 1:
            self.check_window(rows, path[:-1])
        self.rows = rows

    def grow(self, path, tokens):
        rows = deepcopy(self.rows)
        rows[path]["used"] += tokens
        self.check_context(rows, path)
        self.rows = rows

    def shrink(self, path, tokens):
        self.rows[path]["used"] -= tokens

    def synthesize(self, path):
        row = self.rows[path]
        row["used"] += row["headroom"]
        row["headroom"] = 0
        row["floor"] = 0

    def finish(self, path, tokens):
        rows = deepcopy(self.rows)
        row = rows.pop(path)
        if len(path) > 1:
            rows[path[:-1]]["results"] += tokens
            if tokens > row["slice"]:
                self.check_context(rows, path[:-1])
        self.rows = rows

    def discard(self, path):
        if any(other[:-1] == path for other in self.rows):
            raise NoBudgetError("it has a live child")
        self.rows.pop(path, None)

    def authorize(self, path, estimate):
        for scope, cap in self.scopes(path, "spend"):
            paid = sum(cost for other, cost in self.journal if inside(other, scope))
            owed = sum(cost for other, cost in self.pending.items() if inside(other, scope))
            if paid + owed + estimate > cap:
                raise NoBudgetError("the money is spent")
        self.pending[path] = estimate

    def capture(self, path, cost):
        del self.pending[path]
        self.journal.append((path, cost))


class Adapter:
    limits = ("spend", "window", "pool", "slots")
    refusals = (NoBudgetError,)

    def __init__(self, tree):
        self.budget, self.paths = Budget(), {None: ()}
        for agent in tree.agents:
            self.paths[agent.name] = (*self.paths[agent.parent], agent.name)

    def spawn(self, agent):
        limits = {kind: getattr(agent, kind) for kind in self.limits}
        sizes = agent.overhead, agent.floor, agent.slice, agent.synthesis
        self.budget.open(self.paths[agent.name], limits, *sizes)

    def work(self, agent, tokens):
        self.budget.grow(self.paths[agent.name], tokens)

    def hydrate(self, agent, item):
        self.budget.grow(self.paths[agent.name], item.tokens)

    def evict(self, agent, item):
        self.budget.shrink(self.paths[agent.name], item.tokens)

    def join(self, agent):
        self.budget.synthesize(self.paths[agent.name])

    def deliver(self, agent, tokens, unresolved):
        self.budget.finish(self.paths[agent.name], tokens)

    def truncate(self, agent):
        self.budget.finish(self.paths[agent.name], agent.slice)

    def drop(self, agent):
        self.budget.discard(self.paths[agent.name])

    cancel = drop

    def begin(self, agent, tokens):
        self.budget.authorize(self.paths[agent.name], tokens)

    def settle(self, agent, tokens):
        self.budget.capture(self.paths[agent.name], tokens)

    abort = settle
