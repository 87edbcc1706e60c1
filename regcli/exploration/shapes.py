"""How the values of each column are spread, from every row."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regcli.arrays import Floats, Ints
from regcli.data import arrow
from regcli.data.fingerprints import fingerprints
from regcli.design.preparation import iqr_fences
from regcli.design.profile import NumberFacts, Profile
from regcli.design.view import Chunk, View
from regcli.numerics.binning import cell_of, even_edges
from regcli.numerics.distinct import Distinct
from regcli.numerics.order import quantiles
from regcli.numerics.rows import add
from regcli.structs import struct

PLOT_BINS = 12, 50  # the root of the rows, within these
TEXT_BINS = 10
HASHES_IN_ALL = 2**22  # shared among the columns whose distinct values are counted
HASHES_EACH = 2**10, 2**18


@struct
class Shape:
    """Of a column of numbers or dates that has some values."""

    facts: NumberFacts
    quartiles: Floats
    whiskers: tuple[float, float]  # the outermost values within the fences
    outliers: int
    skew: float
    edges: Floats
    counts: Ints  # between the edges
    coarse_counts: Ints

    @property
    def sd(self) -> float:
        count = self.facts.count
        return math.sqrt(self.facts.squares / (count - 1)) if count > 1 else math.nan


def standardised(values: Floats, facts: NumberFacts) -> Floats:
    return (values - facts.mean) / (facts.sd or 1)


def shapes_of(view: View, profile: Profile) -> dict[str, Shape]:
    facts = {name: profile.number(name) for name in profile.positions if profile.filled(name)}
    if not facts:
        return {}
    names, bins = list(facts), int(np.clip(math.isqrt(profile.rows), *PLOT_BINS))
    quartiles = dict(
        zip(names, quantiles(view.scan, lambda chunk: chunk.block(names), [0.25, 0.5, 0.75]), strict=True)
    )
    edges = {name: (_edges(facts[name], bins), _edges(facts[name], TEXT_BINS)) for name in names}

    def tally(chunk: Chunk) -> tuple[tuple, Floats]:
        parts = [
            _tally(chunk.numbers(name), facts[name], iqr_fences(*quartiles[name][::2]), edges[name])
            for name in names
        ]
        return tuple(sums for sums, _ in parts), np.array([reach for _, reach in parts])

    sums, reach = view.scan(
        tally, lambda left, right: (add(left[0], right[0]), np.maximum(left[1], right[1]))
    )
    return {
        name: Shape(
            facts[name], quartiles[name], (-below, above), outliers, skew, edges[name][0], fine, coarse
        )
        for name, (outliers, skew, fine, coarse), (below, above) in zip(names, sums, reach, strict=True)
    }


def _edges(facts: NumberFacts, most: int) -> Floats:
    """Whole numbers get bins of a whole width, or else some bins would hold more of them than others."""
    span = facts.high - facts.low + 1
    if not facts.details.whole or max(span, abs(facts.low)) > 2**50:
        return even_edges(facts.low, facts.high, most)
    width = math.ceil(span / most)
    return facts.low - 0.5 + width * np.arange(math.ceil(span / width) + 1)


def _tally(
    column: Floats, facts: NumberFacts, limits: tuple[float, float], grids: Sequence[Floats]
) -> tuple[tuple, tuple[float, float]]:
    """Figures that add up, and how far down and up the whiskers reach."""
    values = column[~np.isnan(column)]
    inside = values[(values >= limits[0]) & (values <= limits[1])]
    scores = standardised(values, facts)
    counts = (np.bincount(cell_of(values, edges), minlength=len(edges) - 1) for edges in grids)
    sums = len(values) - len(inside), float((scores * scores) @ scores) / facts.count, *counts
    return sums, (-inside.min(initial=np.inf), inside.max(initial=-np.inf))


def distinct_counts(view: View, profile: Profile) -> dict[str, tuple[int, bool]]:
    """Each column's count of distinct values, and whether it is an estimate."""
    found = {name: (len(facts.counts), False) for name, facts in profile.labels.items() if not facts.too_many}
    for name in profile.positions:
        if (counts := profile.number(name).details.counts) is not None:
            found[name] = len(counts), False
    rest = [name for name in (*profile.positions, *profile.labels) if name not in found]
    if not rest:
        return found
    most = int(np.clip(HASHES_IN_ALL // len(rest), *HASHES_EACH))
    sketches = view.scan(lambda chunk: tuple(Distinct.of(_keys(chunk, name), most) for name in rest), add)
    for name, sketch in zip(rest, sketches, strict=True):
        count, estimated = sketch.count()
        found[name] = min(count, profile.filled(name)), estimated
    return found


def _keys(chunk: Chunk, name: str) -> Ints:
    if name in chunk.positions:
        values = chunk.numbers(name)
        return (values[~np.isnan(values)] + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    labels = chunk.labels[name]
    used = np.flatnonzero(np.bincount(labels.codes + 1)[1:]).tolist()
    cells = arrow.strings([labels.values[code] for code in used])
    return fingerprints(pa.Table.from_arrays([cells], [name]))[:, 0] if used else np.empty(0, np.uint64)
