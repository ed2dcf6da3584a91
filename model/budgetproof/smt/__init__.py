"""The SMT model of SPEC.md: one machine, which every engine reads."""
