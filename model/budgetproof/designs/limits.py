"""The most that a design may hold."""

FILE_BYTES = 2_000_000
FIGURE = 10**12
PRICE = 10**6
DECIMALS = 20
NAME_LENGTH = 200
AGENTS = 100_000
ITEMS = 50_000
LEVELS = 200
NESTING = 16

# Where delegation without end is cut.
ENDLESS_DELEGATES = 2_000
ENDLESS_LEVELS = 64

# The restarts whose reruns a search can try where nothing limits them. A proof covers any number.
ENDLESS_RESTARTS = 1_000
# Reruns double at each level that can restart. Past so many more kinds they are left out.
RERUN_KINDS = 200
