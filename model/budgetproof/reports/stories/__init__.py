"""A run in words.

`gauges` replays it into frames, `grouping` folds the frames that repeat, `cast` names their agents
and actions, `remarks` gives their arithmetic, and `telling` writes the lines. `waiting` says why a
run is stuck, and `slots` who waits for a slot that is never freed.
"""
