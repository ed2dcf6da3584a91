"""Fixtures that are generated from mistakes in the model's events: mutation testing, turned round.

`setting` states the events that concern one limit as terms, `catalogue` mutates those terms,
`search` finds the shortest schedule that gives a mutant away, and `folder` keeps the fixtures.
"""
