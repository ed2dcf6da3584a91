"""What the reference says about one kind of event, in the order of its paragraph in SPEC.md."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from budgetproof.reference.account import Account
from budgetproof.reference.books import Books
from budgetproof.reference.limits import Refusal
from budgetproof.reference.needs import Need, Reason
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Breach, Event

Found = Iterable[Breach]

KINDS: dict[str, "Kind"] = {}
"""Each kind by its name. A class joins by `class Evict(Kind, name="evict")`."""


class Kind:
    """A kind of event. Each part that a subclass leaves out is empty.

    The first half is about the books. The second is for the monitor, and is never given the books.
    """

    needs: ClassVar[tuple[Need, ...]] = ()

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            KINDS[name] = cls()

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        """*Behaviour*: why this is not something that the agent does. No keeper asks."""
        return None

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        """*Checks*: the first that fails. It changes nothing."""
        return None

    def accept(self, books: Books, account: Account, event: Event) -> None:
        """*Effect*, on the books."""

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        """*If refused*, on the books."""

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        """The contexts that it changes if accepted, as they would then be. It changes nothing."""
        return ()

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        """*Effect*, on the rest of the truth. The contexts have not moved yet."""

    def truth_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> None:
        """*If refused*, on the truth. `room` is whether it was refused for room."""

    def breaks_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> Found:
        """The guarantees about this event that it has broken, judged after it."""
        return ()

    def breaks_if_refused(self, reality: Reality, truth: Truth, event: Event, room: bool) -> Found:
        """The guarantees that its refusal has broken, `no-needless-refusal` aside."""
        return ()

    def for_room(self, rule: str) -> bool:
        """Whether a refusal by `rule` is for room, where the monitor is not told."""
        return False

    def due_fits(self, truth: Truth) -> bool:
        """Whether due fits the limits that a refusal for room concerns."""
        return truth.due_fits_limits()


class WordedEvent(Event):
    """An event as the keeper makes it, with its caller's words for the notes that it leaves.

    It is not frozen, which makes it four times as quick to build.
    """

    __slots__ = ("texts",)
    __setattr__, __delattr__ = object.__setattr__, object.__delattr__

    def __init__(
        self,
        kind: str,
        agent: str,
        tokens: int = 0,
        item: str | None = None,
        subject: str | None = None,
        unresolved: int = 0,
        cost: int | None = None,
        texts: Sequence[str] = (),
    ) -> None:
        me: Any = self
        me.kind, me.agent, me.tokens, me.item, me.subject = kind, agent, tokens, item, subject
        me.unresolved, me.refused, me.cost, self.texts = unresolved, None, cost, texts


def texts_of(event: Event) -> Sequence[str]:
    return event.texts if isinstance(event, WordedEvent) else ()
