"""The words behind an agent's count of notes."""

from typing import NamedTuple


class Notes(NamedTuple):
    """An immutable list that takes in a child's whole report in constant time."""

    total: int = 0
    text: str = ""
    """With no `parts`, what each of the `total` notes says."""
    parts: tuple["Notes", ...] = ()

    def plus(self, later: "Notes") -> "Notes":
        return Notes(self.total + later.total, "", (self, later)) if later.total else self

    def texts(self) -> list[str]:
        """One entry for each note, oldest first."""
        texts: list[str] = []
        pending = [self]
        while pending:
            notes = pending.pop()
            if notes.parts:
                pending += reversed(notes.parts)
            else:
                texts += [notes.text] * notes.total
        return texts


NO_NOTES = Notes()
