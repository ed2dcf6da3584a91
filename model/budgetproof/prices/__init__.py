"""What a model call costs: the one source for `check`, the guards and `audit`.

    model = find_model("claude-haiku-4-5")
    reserved = model.dearest(sent=20_000, generated=1_000)
    billed = model.cost(Usage(input=20_000, output=700))

Money is a whole number of picodollars (10^-12 dollars), so sums are exact. A price of 3 dollars
per million tokens is 3,000,000 picodollars per token.
"""

from budgetproof.prices.catalogue import similar_models
from budgetproof.prices.dollars import DOLLAR, dollars_json, dollars_text, parse_dollars
from budgetproof.prices.model import Model, any_of, find_model
from budgetproof.prices.rates import Cache, NoPriceError, Rates
from budgetproof.prices.usage import Mode, Usage

__all__ = [
    "DOLLAR",
    "Cache",
    "Mode",
    "Model",
    "NoPriceError",
    "Rates",
    "Usage",
    "any_of",
    "dollars_json",
    "dollars_text",
    "find_model",
    "parse_dollars",
    "similar_models",
]
