"""Tasks that draw on their own window, and report how they ended. It limits windows and spend."""


class RefusalError(Exception):
    pass


class Task:
    def __init__(self, spec, parent):
        self.spec = spec
        self.parent = parent
        self.tokens = spec.overhead
        self.inbox = 0
        self.expected = 0
        self.merged = False
        self.missing = 0
        self.call_denied = False
        self.tainted = False
        self.problems = 0
        self.cost = 0
        self.on_hold = 0
        self.success = False

    def ancestry(self):
        return [self] + (self.parent.ancestry() if self.parent else [])

    def demand(self, more=0):
        if self.merged:
            return self.tokens + more + self.inbox
        own = max(self.tokens + more, self.spec.floor)
        return own + self.spec.synthesis + self.inbox + self.expected

    def has_room(self, demand):
        return self.spec.window is None or demand <= self.spec.window

    def start(self):
        if not self.has_room(self.demand()):
            raise RefusalError("its window is too small")
        if self.parent:
            if not self.parent.has_room(self.parent.demand() + self.spec.slice):
                raise RefusalError("no room for its result")
            self.parent.expected += self.spec.slice

    def take(self, size):
        if not self.has_room(self.demand(size)):
            self.missing = max(self.missing, size)
            raise RefusalError("the window is full")
        self.tokens += size
        self.missing = max(self.missing - size, 0)

    def merge(self):
        self.tokens += self.spec.synthesis
        self.merged = True

    def hold(self, estimate):
        for task in self.ancestry():
            limit = task.spec.spend
            if limit is not None and task.cost + task.on_hold + estimate > limit:
                self.call_denied = True
                raise RefusalError("over budget")
        self.call_denied = False
        self.estimate = estimate
        for task in self.ancestry():
            task.on_hold += estimate

    def pay(self, bill):
        for task in self.ancestry():
            task.on_hold -= self.estimate
            task.cost += bill

    def complain(self):
        self.problems += 1
        self.tainted = True

    def submit(self, size, open_items):
        if self.parent and size > self.spec.slice:
            extra = size - self.spec.slice
            if not self.parent.has_room(self.parent.demand() + extra):
                raise RefusalError("the result is too large")
        self.problems += open_items
        self.hand_over(size)

    def hand_over(self, size):
        unmerged = not self.merged and self.spec.synthesis + self.inbox > 0
        if self.missing > 0 or self.call_denied or unmerged:
            self.complain()
        self.success = not self.tainted
        if self.parent:
            self.parent.inbox += size
        self.leave(started=True)

    def leave(self, started):
        if self.parent:
            if started:
                self.parent.expected -= self.spec.slice
            self.parent.problems += self.problems
            if not self.success:
                self.parent.tainted = True


class Adapter:
    limits = ("window", "spend")
    refusals = (RefusalError,)

    def __init__(self, tree):
        self.tasks, self.started = {}, set()
        for agent in tree.agents:
            self.tasks[agent.name] = Task(agent, self.tasks.get(agent.parent))

    def spawn(self, agent):
        siblings = [x for x in self.tasks.values() if x.spec.parent == agent.parent]
        inputs = [x for x in siblings if (x.spec.role or x.spec.name) in agent.after]
        task = self.tasks[agent.name]
        task.start()
        self.started.add(agent.name)
        if not all(x.success for x in inputs if x is not task):
            task.tainted = True

    def work(self, agent, tokens):
        self.tasks[agent.name].take(tokens)

    def hydrate(self, agent, item):
        self.tasks[agent.name].take(item.tokens)

    def evict(self, agent, item):
        self.tasks[agent.name].tokens -= item.tokens

    def join(self, agent):
        self.tasks[agent.name].merge()

    def begin(self, agent, tokens):
        self.tasks[agent.name].hold(tokens)

    def settle(self, agent, tokens):
        self.tasks[agent.name].pay(tokens)

    def deliver(self, agent, tokens, unresolved):
        self.tasks[agent.name].submit(tokens, unresolved)

    def truncate(self, agent):
        self.tasks[agent.name].complain()
        self.tasks[agent.name].hand_over(agent.slice)

    def fail(self, agent):
        self.tasks[agent.name].problems += 1

    def drop(self, agent):
        self.tasks[agent.name].complain()
        self.tasks[agent.name].leave(agent.name in self.started)

    def ok(self, agent):
        return self.tasks[agent.name].success

    def unresolved(self, agent):
        return self.tasks[agent.name].problems
