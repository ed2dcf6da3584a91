"""A state from which nothing finishes, found by visiting every state of a small tree."""

from itertools import takewhile

from budgetproof.search.exhaustive import Search, Space
from budgetproof.search.symmetry import Values
from budgetproof.search.system import TreeModel
from budgetproof.semantics.guarantees import root_never_returns
from budgetproof.vocabulary import Event, Phase


class DeadStates:
    """The clean runs of one tree, as a graph."""

    def __init__(self, model: TreeModel) -> None:
        self._space = Space(model.system(root_never_returns))
        self._search = Search(self._space, self._space.initial)

    def find(self) -> list[Event] | None:
        """A shortest run to a dead state, if the search is complete."""
        import networkx  # It takes 0.2 s to load.

        states = list(takewhile(lambda _: not self._space.sampled, self._search))
        if not self._search.complete:
            return None
        graph = networkx.DiGraph(self._search.successors)
        graph.add_edges_from((x, _FINISHED) for x in states if self._space.breach(x) is not None)
        graph.add_node(_FINISHED)
        alive = networkx.ancestors(graph, _FINISHED)
        dead = next((x for x in states if x not in alive and not self._root_is_done(x)), None)
        return None if dead is None else self._search.path(dead)[0]

    def _root_is_done(self, state: Values) -> bool:
        return bool(state[list(self._space.system.initial).index("s0.phase")] == Phase.DONE)


_FINISHED = "finished"
