"""A set of training rows with what is learned from them, and its folds.

A fold borrows its parent's blueprint and adds up summaries already made, where that gives the same answer
as starting afresh. Estimators cannot tell which happened.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from regcli.arrays import Ints
from regcli.design.blueprint import Blueprint, Levels, Scaling, learn_blueprint
from regcli.design.encoder import dense_width
from regcli.design.preparation import Adjustment, Predictors, learn_adjustment, learns_from_rows
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles
from regcli.design.terms import Formula, Variable
from regcli.design.view import View
from regcli.errors import DataError, counted
from regcli.fitting.folds import (
    DEFAULT_FOLDS,
    MOST_SHARED_FOLDS,
    Partition,
    forward_folds,
    group_folds,
    shuffled_folds,
)
from regcli.fitting.ledger import PART, Ledger, summarise
from regcli.fitting.sample import Design, Sample, row_maker
from regcli.numerics.summary import Summary
from regcli.options import Options
from regcli.structs import struct

_MOST_SHARED_CELLS = 5e7
_FEWEST_INNER_FOLDS = 5
_KEPT_SAMPLES = 8  # selection tries many formulas and returns only to the last few
_REFINES = {"qr": True, "normal": False}


@struct
class Setup:
    """What all the fits of one command share."""

    options: Options
    roles: Roles
    predictors: Predictors
    references: Mapping[str, str]
    widest: Formula  # one summary of it serves every formula within it
    time: str | None  # folds go forward in this column


@struct
class Prepared:
    adjustment: Adjustment
    view: View
    profile: Profile
    scalings: Mapping[Variable, Scaling] = field(default_factory=dict)  # to use in place of the profile's


def prepare(rows: View, predictors: Predictors, options: Options) -> Prepared:
    adjustment, kept = learn_adjustment(rows, predictors, options)
    view = kept.then(adjustment.apply)
    return Prepared(adjustment, view, profile_of(view))


@struct
class Book:
    """The ledgers of one set of rows under one partition."""

    setup: Setup
    prepared: Prepared
    partition: Partition | None = None
    guessed: Ledger | None = None  # from the first pass
    blueprints: dict[Formula, Blueprint] = field(default_factory=dict)
    classes: Mapping[str, Levels] = field(default_factory=dict)  # a fold keeps those that only others have
    _ledgers: list[Ledger] = field(default_factory=list, init=False)

    def blueprint(self, formula: Formula) -> Blueprint:
        if formula not in self.blueprints:
            prepared = self.prepared
            learned = learn_blueprint(formula, prepared.profile, self.setup.references, prepared.scalings)
            if self.classes:
                learned = replace(learned, levels={**learned.levels, **self.classes})
            self.blueprints[formula] = learned
        return self.blueprints[formula]

    def design(self, blueprint: Blueprint) -> Design:
        roles = self.setup.roles
        self.prepared.view.table.expect_width(dense_width(blueprint))
        return Design(
            self.prepared.view, row_maker(blueprint, roles.weights, roles.exposure), blueprint.width
        )

    def parted_design(self, blueprint: Blueprint) -> Design:
        design = self.design(blueprint)
        return design.with_extra(PART, self.partition.assign) if self.partition else design

    def ledger(self, formula: Formula) -> tuple[Ledger, Ints]:
        """A ledger that holds the formula's columns, and where."""
        blueprint, widest = self.blueprint(formula), self.blueprint(self.setup.widest)
        for ledger in self._ledgers:
            if (columns := blueprint.columns_in(ledger.blueprint)) is not None:
                return ledger, columns
        scanned = blueprint if blueprint.columns_in(widest) is None else widest
        first = self.guessed if self.guessed and self.guessed.blueprint == scanned else None
        refine = _REFINES.get(self.setup.options.solver)
        self._ledgers.append(summarise(scanned, self.parted_design(scanned), refine, first))
        return self.ledger(formula)


@struct
class Split:
    training: Training
    held: View  # not yet adjusted
    held_share: Training | None = None  # where its summary, in the training's blueprint, is at hand


@struct
class Training:
    rows: View  # usable and recoded, but not yet adjusted
    book: Book
    parts: frozenset[int] | None = None  # of the book's partition; None for all its rows
    _samples: dict[Formula, Sample] = field(default_factory=dict, init=False)
    _splits: dict[tuple[int | None, bool], tuple[Partition, list[Split]]] = field(
        default_factory=dict, init=False
    )

    @property
    def setup(self) -> Setup:
        return self.book.setup

    @property
    def adjustment(self) -> Adjustment:
        return self.book.prepared.adjustment

    @property
    def view(self) -> View:
        view, partition = self.book.prepared.view, self.book.partition
        return view if self.parts is None or partition is None else partition.rows_of(view, self.parts)

    @property
    def count(self) -> int:
        return (
            self.book.prepared.profile.rows if self.parts is None else self.summary(self.setup.widest).count
        )

    def summary(self, formula: Formula) -> Summary:
        ledger, columns = self.book.ledger(formula)
        return ledger.summary(self.parts).take(columns)

    def sample(self, formula: Formula) -> Sample:
        if formula not in self._samples:
            blueprint, summary = self.book.blueprint(formula), self.summary(formula)
            design = replace(self.book.design(blueprint), view=self.view, known_count=summary.count)
            if len(self._samples) > _KEPT_SAMPLES:
                del self._samples[next(iter(self._samples))]
            self._samples[formula] = Sample(blueprint, design, summary)
        return self._samples[formula]

    def alone(self, rows: View) -> Training:
        """Some of these rows, with everything learned again from them alone."""
        prepared = prepare(rows, self.setup.predictors, self.setup.options)
        if not prepared.profile.rows:
            raise DataError("No rows are left to train on.")
        return Training(rows, Book(self.setup, prepared))

    def afresh(self, rows: View) -> Training:
        """The same, but with all the target's classes, so that the other rows can be scored."""
        widest = self.book.blueprint(self.setup.widest)
        classes = {
            each.column: widest.levels[each.column] for each in widest.formula.targets if each.is_category
        }
        return Training(rows, replace(self.alone(rows).book, classes=classes))

    def parted(self, partition: Partition) -> Training:
        if partition is self.book.partition:
            return self
        prepared = replace(self.book.prepared, view=self.view)
        return Training(self.rows, replace(self.book, prepared=prepared, partition=partition, guessed=None))

    def share(self, parts: Sequence[int], exact: bool = True) -> Training:
        """Some parts of the book's partition. Unless `exact`, they borrow what their parent learned."""
        partition = self.book.partition
        assert partition is not None
        rows = partition.rows_of(self.rows, parts)
        if exact and (learns_from_rows(self.setup.options) or not self._widest.is_reliable(parts)):
            return self.afresh(rows)
        return Training(rows, self.book, frozenset(parts))

    @property
    def _widest(self) -> Ledger:
        return self.book.ledger(self.setup.widest)[0]

    @property
    def filled_parts(self) -> list[int]:
        return sorted(self._widest.products if self.parts is None else self.parts)

    def splits(
        self, folds: int | None, exact: bool = True
    ) -> tuple[Partition, Sequence[Split] | Iterator[Split]]:
        """With no number of folds: the ones at hand if there are enough, as for tuning within a fold."""
        if (folds, exact) not in self._splits:
            partition = self._folds(folds)
            cells = partition.count * self.book.blueprint(self.setup.widest).width ** 2
            if exact and (partition.count > MOST_SHARED_FOLDS or cells > _MOST_SHARED_CELLS):
                return partition, self._separate_splits(partition)
            shared = self.parted(partition)._shared_splits(partition, exact)
            self._splits[folds, exact] = partition, list(shared)
        return self._splits[folds, exact]

    def _folds(self, count: int | None) -> Partition:
        own, setup = self.book.partition, self.setup
        if own and own.described:
            is_enough = count is None and len(self.filled_parts) >= _FEWEST_INNER_FOLDS
            if is_enough or (self.parts is None and count == own.count):
                return own
        if self.count < (count or 2):
            raise DataError(f"{counted(self.count, 'row')} cannot make {count or 2} folds. Lower --cv.")
        if setup.roles.group:
            return group_folds(self.rows, setup.roles.group, count, setup.options.seed)
        if setup.time:
            return forward_folds(self.rows, setup.time, count or DEFAULT_FOLDS, self.count)
        return shuffled_folds(count or DEFAULT_FOLDS, setup.options.seed)

    def _shared_splits(self, partition: Partition, exact: bool) -> Iterator[Split]:
        for held, others in _held_and_others(self.filled_parts, partition.forward):
            training, held_share = self.share(others, exact), self.share([held], exact=False)
            yield Split(training, held_share.rows, held_share if training.book is self.book else None)

    def _separate_splits(self, partition: Partition) -> Iterator[Split]:
        assign = partition.assign
        filled = np.unique(np.concatenate(self.rows.collect(lambda chunk: np.unique(assign(chunk))))).tolist()
        for held, others in _held_and_others(filled, partition.forward):
            yield Split(
                self.afresh(partition.rows_of(self.rows, others)), partition.rows_of(self.rows, [held])
            )


def _held_and_others(parts: list[int], forward: bool) -> Iterator[tuple[int, list[int]]]:
    if len(parts) < 2:
        raise DataError("The rows all fall in one fold, so none can be held out. Check --time or --group.")
    for at in range(int(forward), len(parts)):
        yield parts[at], parts[:at] + ([] if forward else parts[at + 1 :])
