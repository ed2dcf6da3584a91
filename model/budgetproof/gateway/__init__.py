"""`budgetproof serve`: a guard in front of a provider, for clients in any language.

docs/gateway.md is its manual. `app.py` is the ASGI application, and `callers.py` finds the run and
the agent that a request belongs to.
"""
