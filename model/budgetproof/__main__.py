"""`python -m budgetproof`."""

from budgetproof.cli import main

main()
