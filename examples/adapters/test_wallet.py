import pytest


@pytest.mark.budgetproof("wallet:Adapter")
def test_budget(conform):
    conform()
