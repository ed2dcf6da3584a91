"""SPEC.md as formulas: the one machine that every engine reads. All of this folder is trusted."""
