"""Looking for schedules and invariants. Nothing here is trusted: each find is checked."""
