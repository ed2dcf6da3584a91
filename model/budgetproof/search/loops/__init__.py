"""Guesses about one looping agent: its bounds, why they hold, and its worst runs.

Nothing here is trusted. `proving/loop_proof.py` has the solver check each bound on the model, and
each run is replayed.
"""
