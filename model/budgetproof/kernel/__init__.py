"""The kernel: the only code that makes a `proved`, a `violated` or a bound.

Anything may propose `evidence` for a question. A `Judge` checks it against the model, and keeps
what it shows. Start with `judge.py`; docs/trust.md has the argument.
"""
