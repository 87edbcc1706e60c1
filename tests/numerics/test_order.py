from functools import reduce

import numpy as np
import pytest

from regcli.numerics import order

SHARES = [0, 0.01, 0.25, 0.5, 0.75, 1]


def scanner(table, batch, passes):
    def scan(summarise, merge):
        passes.append(1)
        return reduce(merge, map(summarise, np.split(table, range(0, table.shape[1], batch), axis=1)))

    return scan


def awkward_columns(rows):
    rng = np.random.default_rng(0)
    noise, index = rng.normal(size=rows), np.arange(rows)
    gaps = np.where(index % 7 == 1, np.nan, noise)
    return np.array([noise, np.sort(noise), noise.round(), index % 3 * 100 + noise, np.ones(rows), gaps])


@pytest.mark.parametrize(("rows", "batch", "most_passes"), [(1, 5, 1), (1000, 33, 1), (600_000, 20_000, 5)])
def test_matches_numpy(rows, batch, most_passes):
    table, passes = awkward_columns(rows), []
    found = order.quantiles(scanner(table, batch, passes), list, SHARES)
    np.testing.assert_allclose(found, np.nanquantile(table, SHARES, axis=1).T, rtol=1e-13)
    assert len(passes) <= most_passes


@pytest.mark.parametrize("near", [order.EVERYTHING, (0.0, 0.0), (50.0, 60.0)])
def test_little_memory_and_a_wrong_guess_cost_only_passes(monkeypatch, near):
    monkeypatch.setattr(order, "KEPT_RANGE", (300, 300))
    table = awkward_columns(20_000)
    found = order.quantiles(scanner(table, 999, []), list, SHARES, near)
    np.testing.assert_allclose(found, np.nanquantile(table, SHARES, axis=1).T, rtol=1e-13)


def test_an_empty_column_has_no_quantiles():
    assert np.isnan(order.quantiles(scanner(np.full((1, 9), np.nan), 4, []), list, [0.5])).all()
