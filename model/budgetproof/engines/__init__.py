"""Ways to decide a property of the one model. They know no rule by name."""
