"""--by: each group's rows as a training set, from one scan."""

from collections.abc import Callable
from functools import partial

from regcli.design.profile import sorted_levels
from regcli.design.view import View
from regcli.errors import DataError
from regcli.fitting.folds import Partition
from regcli.fitting.training import Training
from regcli.limits import MAX_GROUPS


def groups_of(training: Training, column: str) -> dict[str, Callable[[], Training]]:
    """Each is made when called, since a group may turn out unusable."""
    facts = training.book.prepared.profile.labels[column]
    if facts.too_many or len(facts.counts) > MAX_GROUPS:
        raise DataError(f"--by {column} makes over {MAX_GROUPS:,} groups, which is the limit.")
    part_of = {name: part for part, name in enumerate(sorted_levels(facts.counts))}
    if training.setup.widest.targets[0].is_category:  # a group may lack one of the classes
        return {name: partial(training.alone, rows_of_group(training.rows, column, name)) for name in part_of}
    parted = training.parted(
        Partition(len(part_of) + 1, lambda chunk: chunk.codes(column, part_of, len(part_of)))
    )
    return {name: partial(parted.share, [part]) for name, part in part_of.items()}


def rows_of_group(view: View, column: str, name: str) -> View:
    return view.where(lambda chunk: chunk.codes(column, {name: 0}) == 0)
