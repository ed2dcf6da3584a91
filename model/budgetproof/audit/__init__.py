"""Account for a real run from its log, judge it, and draft a design from it. Loads no solver."""
