"""The proof that the reference takes the model's steps. docs/trust.md gives its exact scope.

`execution` runs Python on symbolic `values`, and `loading` makes the reference's own source run
that way. `image` says what the reference's state must be, given the model's, and `views` puts a
`Run` into that state. `proof` shows that the two start alike and that every event keeps them alike,
from any state that `invariants` allows.
"""
