"""The first pass. It profiles every row and, on a plan guessed from the first batch, summarises it too."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regcli.design.blueprint import Scaling
from regcli.design.defaults import Request
from regcli.design.leaks import is_exact_fit
from regcli.design.profile import Profile, profile_of
from regcli.design.terms import Variable
from regcli.design.view import Chunk, View
from regcli.errors import RegcliError
from regcli.fitting.folds import Partition
from regcli.fitting.ledger import ByPart, Ledger, merge_parts
from regcli.fitting.plan import Columns, choose_columns, make_plan, usable_rows
from regcli.fitting.training import Book, prepare
from regcli.numerics.rows import Rows
from regcli.options import Options
from regcli.structs import struct

_UNSETTLED = ("constant", "mostly_missing", "leak", "degree_capped")  # notes that later rows may overturn
_NEAR_CENTRE = 4.0  # spreads, over the degree squared: a guessed centre this near costs no digits
_NEAR_SPREAD = 12  # doublings, over the degree: a sorted column's first batch is far narrower than the whole
_WIDEST_TRIAL = 600  # beyond it, trying the first batch's conditioning costs more than keeping the batches


@struct
class Survey:
    whole: Profile
    required: Sequence[str] = ()  # the guess
    usable: Profile | None = None  # of the rows that have those columns
    ledger: Ledger | None = None

    def usable_profile(self, columns: Columns) -> Profile | None:
        differing = set(self.required) ^ set(columns.required)
        are_same_rows = all(self.whole.filled(column) == self.whole.rows for column in differing)
        return self.usable if are_same_rows else None

    def rules_out_sum(self, target: str, parts: Sequence[str]) -> bool:
        """Whether the summary has all these columns and leaves some of the target unexplained."""
        if self.ledger is None:
            return False
        formula, summary = self.ledger.blueprint.formula, self.ledger.summary()
        plain = {term.variables[0] for term in formula.terms if term.is_plain}
        if Variable(target) not in formula.targets or not plain.issuperset(map(Variable, parts)):
            return False
        column = summary.root[:, summary.width + formula.targets.index(Variable(target))]
        left, total = (float(part @ part) for part in (column[summary.width :], column))
        # Cross-products that have lost digits can show a residual where there is none.
        return not is_exact_fit(left, total) and not self.ledger.loses_digits

    def scalings(self, profile: Profile) -> Mapping[Variable, Scaling]:
        """The guessed ones, if they suit all the rows."""
        if self.ledger is None:
            return {}
        blueprint, degree = self.ledger.blueprint, self.ledger.blueprint.formula.degree
        reach = _NEAR_CENTRE / degree**2
        for variable, guessed in blueprint.scalings.items():
            true = Scaling.of(variable, profile.number(variable.column))
            is_near = abs(guessed.centre - true.centre) <= reach * true.spread
            if not (is_near and abs(math.log2(guessed.spread / true.spread)) * degree <= _NEAR_SPREAD):
                return {}
        return blueprint.scalings


@struct
class _Findings:
    whole: Profile
    usable: Profile | None  # the same object where no row is dropped; None after a fault in a row
    products: ByPart | None  # None once the guess has failed

    def __add__(self, other: _Findings) -> _Findings:
        whole = self.whole + other.whole
        if self.usable is None or other.usable is None:
            return _Findings(whole, None, None)
        drops_none = self.usable is self.whole and other.usable is other.whole
        usable = whole if drops_none else self.usable + other.usable
        if self.products is None or other.products is None:
            return _Findings(whole, usable, None)
        return _Findings(whole, usable, merge_parts(self.products, other.products))


@dataclass
class _Guess:
    required: Sequence[str]
    usable: Callable[[Chunk], Chunk]
    make_rows: Callable[[Chunk], Rows]
    ledger: Ledger
    keep_batches: Callable[[], None]
    has_failed: bool = False

    def summarise(self, chunk: Chunk) -> _Findings:
        whole, usable, products = Profile.of(chunk), None, None
        try:
            kept = self.usable(chunk if whole.is_complete else chunk.take(~chunk.missing(self.required)))
            usable = whole if kept is chunk else Profile.of(kept)
            products = None if self.has_failed else self.ledger.products_of(self.make_rows(kept))
        except RegcliError:
            # A new level, or a real fault, which the next pass reports once the cells are known to be sound.
            self.has_failed = True
            self.keep_batches()
        return _Findings(whole, usable, products)


def survey(view: View, requests: Sequence[Request], options: Options, partition: Partition | None) -> Survey:
    try:
        guess = _guess(view, requests, options, partition)
    except RegcliError:
        view.table.retain()
        return Survey(profile_of(view))
    with np.errstate(all="ignore"):
        found = view.scan(guess.summarise, operator.add)
    ledger = replace(guess.ledger, products=found.products) if found.products else None
    return Survey(found.whole, guess.required, found.usable, ledger)


def _guess(view: View, requests: Sequence[Request], options: Options, partition: Partition | None) -> _Guess:
    head, table = view.head(), view.table
    profile = profile_of(head)
    # With no more rows than columns every fit is exact, so there is no sum to be seen yet.
    columns = choose_columns(head, profile, requests, options, lambda _, parts: profile.rows <= len(parts))
    roles = columns.roles
    prepared = prepare(
        usable_rows(head, columns.required, roles.weights, roles.exposure), columns.predictors, options
    )
    if not prepared.profile.rows:
        raise RegcliError("The first batch has no usable row.")
    plan = make_plan(columns, prepared.profile, options, None)
    book = Book(plan.setup, prepared, partition)
    blueprint = book.blueprint(plan.setup.widest)
    ledger = Ledger(blueprint)
    is_unsettled = any(note.id in _UNSETTLED for note in (*columns.notes, *plan.notes))
    design = book.parted_design(blueprint)
    is_tall = prepared.profile.rows > blueprint.width  # or the trial could show nothing
    if is_unsettled or blueprint.width > _WIDEST_TRIAL or (is_tall and ledger.filled(design).loses_digits):
        table.retain()
    usable = usable_rows(View(table), (), roles.weights, roles.exposure).applied
    keep_batches = (lambda: None) if table.distributed else table.retain
    return _Guess(columns.required, usable, design.make, ledger, keep_batches)
