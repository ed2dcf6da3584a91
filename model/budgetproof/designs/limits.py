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
