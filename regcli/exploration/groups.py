"""Columns that split the rows into groups: labels, and whole numbers with few values."""

from collections.abc import Collection, Sequence

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.profile import Profile, sorted_levels
from regcli.design.view import Chunk
from regcli.structs import struct

MOST_CODES = 12  # as many as there are months


@struct
class Grouping:
    name: str
    levels: Sequence[str]  # in the order that a model takes them
    counts: Ints
    numbers: Floats | None = None  # the levels' values, where the column holds numbers

    def codes(self, chunk: Chunk) -> Ints:
        """Each row's level, or -1."""
        if self.numbers is None:
            return chunk.codes(self.name, {level: code for code, level in enumerate(self.levels)})
        values = chunk.numbers(self.name)
        return np.where(np.isnan(values), -1, np.searchsorted(self.numbers, values))

    def commonest(self, most: int) -> Ints:
        """The codes of the levels with the most rows, in the levels' own order."""
        return np.sort(np.argsort(-self.counts, kind="stable")[:most])


def groupings_of(profile: Profile, names: Collection[str]) -> dict[str, Grouping]:
    return {name: grouping for name in names if (grouping := _grouping(profile, name))}


def _grouping(profile: Profile, name: str) -> Grouping | None:
    if name in profile.labels:
        counts = profile.labels[name].counts
        levels = sorted_levels(counts)
        return Grouping(name, levels, np.array([counts[level] for level in levels])) if levels else None
    facts = profile.number(name)
    tallies = facts.details.counts
    if not tallies or not facts.details.whole or len(tallies) > min(MOST_CODES, facts.count / 2):
        return None
    values = sorted(tallies)
    return Grouping(
        name,
        [f"{value:z.0f}" for value in values],
        np.array([tallies[at] for at in values]),
        np.array(values),
    )
