"""Guesses about one looping agent: its bounds, why they hold, and its worst runs.

Nothing here is trusted. `kernel/loops.py` has the solver check each bound on the model, and
each run is replayed.
"""
