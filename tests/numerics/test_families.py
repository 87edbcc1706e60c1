"""The likelihoods' own terms."""

import numpy as np
import pytest

from regcli.numerics.families import POISSON


@pytest.mark.parametrize("largest", [20, 50_000])
def test_the_poisson_constant_is_the_log_factorial(largest):
    y = np.random.default_rng(0).integers(0, largest, 5000)
    sums_of_logs = np.append(0, np.log(np.arange(1, largest)).cumsum())
    np.testing.assert_allclose(POISSON.constant(y.astype(float)), sums_of_logs[y], rtol=1e-12)
