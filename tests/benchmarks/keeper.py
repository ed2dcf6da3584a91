"""Events per second of the keeper, by the depth of a worker and the number of its live siblings.

Run it as `python tests/benchmarks/keeper.py`. Each figure is the best of many short rounds, in CPU
time, since a shared machine slows most of them.
"""

import time

from budgetproof import Agent, Item, Keeper

WORKERS = 100
ROUNDS = 100
EVENTS_PER_WORKER = 8
LIMITS = {"window": 10**12, "pool": 10**12, "spend": 10**12, "fuel": 10**12}


def events_per_second(depth, siblings):
    keeper, parent = Keeper(), None
    keeper.store(Item("corpus", 4_000))
    for level in range(depth):
        keeper.spawn(Agent(name=f"layer-{level}", parent=parent, **LIMITS))
        parent = f"layer-{level}"
    figures = {"parent": parent, "overhead": 500, "floor": 6_000, "slice": 300, **LIMITS}
    for number in range(siblings):
        keeper.spawn(Agent(name=f"sibling-{number}", **figures))
    return max(one_round(keeper, number, figures) for number in range(ROUNDS))


def one_round(keeper, number, figures):
    workers = [Agent(name=f"worker-{number}-{n}", **figures) for n in range(WORKERS)]
    started = time.process_time()
    for worker in workers:
        keeper.spawn(worker)
        keeper.hydrate(worker.name, "corpus")
        keeper.begin(worker.name, 8_000)
        keeper.settle(worker.name, 5_000)
        keeper.work(worker.name, 1_000)
        keeper.evict(worker.name, "corpus")
        keeper.turn(worker.name)
        keeper.deliver(worker.name, 300)
    return WORKERS * EVENTS_PER_WORKER / (time.process_time() - started)


if __name__ == "__main__":
    print("ancestors  siblings  events/s")
    for depth, siblings in ((1, 0), (3, 0), (3, 10_000), (10, 0), (100, 0)):
        best = events_per_second(depth, siblings)
        print(f"{depth:9,}  {siblings:8,}  {best:8,.0f}")
