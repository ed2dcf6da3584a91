"""Deciding the guarantees of one design, with its worst cases and fixes."""
