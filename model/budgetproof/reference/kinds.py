"""What the reference says about one kind of event, in the order of its paragraph in SPEC.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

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


@dataclass(frozen=True, slots=True)
class WordedEvent(Event):
    """An event with its caller's words for the notes that it leaves."""

    texts: Sequence[str] = ()


def texts_of(event: Event) -> Sequence[str]:
    return event.texts if isinstance(event, WordedEvent) else ()
