"""The reference implementation of SPEC.md, in plain Python."""
