"""What the options tell of the work ahead, so that the first pass can prepare for it."""

from __future__ import annotations

from collections.abc import Sequence

from regcli.design.defaults import Request
from regcli.design.preparation import learns_from_rows
from regcli.fitting.folds import DEFAULT_FOLDS, MOST_SHARED_FOLDS, Partition, shuffled_folds
from regcli.options.fields import PENALISED, Options
from regcli.structs import struct


@struct
class Foresight:
    command: str
    options: Options
    requests: Sequence[Request]

    @property
    def ranks(self) -> bool:
        """Whether candidates will be ranked by cross-validation, asked for or not."""
        return self.command == "compare" or any(each.options.degree == "auto" for each in self.requests)

    @property
    def diagnoses(self) -> bool:
        return self.command == "diagnose" or bool(self.options.fail_on)

    @property
    def dates(self) -> list[str]:
        """Columns that may set the rows' order, if that will matter and --time does not say."""
        roles = self.requests[0].roles
        wanted = (self.ranks or self.diagnoses or self.options.se == "hac") and not roles.time
        return [column for column, kind in roles.kinds.items() if kind == "date"] if wanted else []

    @property
    def trains_on_all(self) -> bool:
        """Whether every usable row trains, as it was read."""
        return not (learns_from_rows(self.options) or self.options.test_size or self.options.dedupe)

    @property
    def revisits_rows(self) -> bool:
        """Whether more than one pass is certain, so that typed batches are worth keeping from the start."""
        options = self.options
        parts_rows = options.group or options.time or options.by or options.cv == "loo"
        prepares = options.fold_case or not self.trains_on_all
        return bool(self.diagnoses or parts_rows or prepares) or any(map(self._needs_rows, self.requests))

    def _needs_rows(self, request: Request) -> bool:
        """Whether a model needs more than the summary."""
        options, formula = request.options, request.named
        is_curved = options.degree != 1 or options.interactions or not all(t.is_plain for t in formula.terms)
        return bool(
            options.model not in (None, "ols", *PENALISED)
            or any(target.function for target in formula.targets)
            or options.solver != "auto"
            or options.se not in (None, "classical")
            or options.weights == "auto"
            or options.wants_figures
            or (is_curved and self.command == "fit")  # for the average effects
            or (not formula.intercept and (options.cv or self.ranks))
        )

    def folds(self) -> Partition | None:
        """Shuffled folds need nothing from the data, so the first pass can summarise by them."""
        options = self.options
        if options.group or options.time or options.by:
            return None
        if isinstance(options.cv, int):
            return shuffled_folds(options.cv, options.seed) if options.cv <= MOST_SHARED_FOLDS else None
        variants = [request.options for request in self.requests]
        tunes = any(each.alpha == "auto" or (each.model in PENALISED and not each.alpha) for each in variants)
        return (
            shuffled_folds(DEFAULT_FOLDS, options.seed) if tunes or (self.ranks and not options.cv) else None
        )
