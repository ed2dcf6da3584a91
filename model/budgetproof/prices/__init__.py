"""What a model call used, and what it costs: the one source for `check`, the guards and `audit`.

    model = find_model("claude-haiku-4-5")
    reserved = model.dearest(sent=20_000, generated=1_000)
    billed = model.cost(read_usage("messages", reply["usage"], reply).usage)

Money is a whole number of picodollars (10^-12 dollars), so sums are exact. A price of 3 dollars
per million tokens is 3,000,000 picodollars per token.
"""

from budgetproof.prices.catalogue import similar_models
from budgetproof.prices.counts import Counts, read_counts
from budgetproof.prices.dollars import DOLLAR, dollars_json, dollars_text, parse_dollars
from budgetproof.prices.model import Model, any_of, find_model
from budgetproof.prices.rates import Cache, NoPriceError, Rates
from budgetproof.prices.replies import Api, Reading, read_usage
from budgetproof.prices.usage import Mode, Usage

__all__ = [
    "DOLLAR",
    "Api",
    "Cache",
    "Counts",
    "Mode",
    "Model",
    "NoPriceError",
    "Rates",
    "Reading",
    "Usage",
    "any_of",
    "dollars_json",
    "dollars_text",
    "find_model",
    "parse_dollars",
    "read_counts",
    "read_usage",
    "similar_models",
]
