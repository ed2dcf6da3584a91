"""What a change means: two revisions of the model and its claims, or two designs."""
