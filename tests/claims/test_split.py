from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from budgetproof.reference.split import split
from budgetproof.semantics import contracts

KEEP, DECAY = Fraction(35, 100), Fraction(55, 100)


@settings(derandomize=True, database=None)
@given(st.integers(0, 10**7), st.integers(0, 30), st.integers(1, 9), st.integers(0, 10**5))
def test_the_model_and_the_reference_split_alike(pool, depth, fanout, minimum):
    part, whole = (KEEP * DECAY**depth).as_integer_ratio()
    modelled = contracts.split(pool, part=part, whole=whole, fanout=fanout, minimum=minimum)
    assert (
        split(pool, depth=depth, fanout=fanout, keep=KEEP, decay=DECAY, minimum=minimum) == modelled
    )


def test_the_figures_that_the_claims_state():
    def pools(fanout, levels):
        found = [200_000]
        for depth in range(levels):
            found.append(split(found[-1], depth=depth, fanout=fanout, keep=KEEP, decay=DECAY)[1])
        return found

    assert pools(1, 60)[-1] == 82_267
    *layers, leaf = pools(3, 3)
    kept = [split(x, depth=n, fanout=3, keep=KEEP, decay=DECAY)[0] for n, x in enumerate(layers)]
    assert (leaf, kept[0] + 3 * kept[1] + 9 * kept[2] + 27 * 8_000) == (3_476, 322_129)
