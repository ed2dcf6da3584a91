"""One revision's answers about itself. `diff` runs this package of each revision."""
