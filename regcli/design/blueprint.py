"""A formula with everything frozen that turns a row into a row of the design matrix."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regcli.arrays import Ints
from regcli.design.profile import NumberFacts, Profile, sorted_levels
from regcli.design.terms import INTERCEPT, Formula, Term, Variable, power_suffix
from regcli.errors import DataError, UsageError, nearest
from regcli.limits import MAX_DESIGN_COLUMNS, MAX_LEVELS

INTERCEPT_NAME = "(Intercept)"
TRANSFORMS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}
_CENTRE_STEPS = 16  # a short centre and a power of two keep the stable basis exact for whole numbers


@dataclass(frozen=True)
class Scaling:
    """A variable is worked on as (value - centre) / spread."""

    centre: float
    spread: float

    @staticmethod
    def of(variable: Variable, facts: NumberFacts) -> Scaling:
        centre, spread = facts.mean, facts.sd if facts.high > facts.low else 0.0
        if variable.function in TRANSFORMS:
            with np.errstate(all="ignore"):
                low, centre, high = TRANSFORMS[variable.function](
                    [facts.low, facts.mean, facts.high]
                ).tolist()
            spread = (high - low) / 4
        if not math.isfinite(centre + spread):
            return Scaling(0.0, 1.0)
        spread = _power_of_two(spread or abs(centre))
        return Scaling(round(centre / spread * _CENTRE_STEPS) * spread / _CENTRE_STEPS, spread)

    def uncentred(self) -> Scaling:
        return Scaling(0.0, _power_of_two(math.hypot(self.centre, self.spread)))


def _power_of_two(size: float) -> float:
    return 2.0 ** round(math.log2(size)) if size else 1.0


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]  # the reference first
    counts: tuple[int, ...] = field(compare=False)

    @staticmethod
    def of(column: str, profile: Profile, reference: str | None) -> Levels:
        facts = profile.labels[column]
        if facts.too_many:
            raise DataError(
                f"{column!r} has over {MAX_LEVELS:,} levels, which is the limit. "
                "Leave it out, or merge levels."
            )
        names = sorted(sorted_levels(facts.counts), key=lambda name: name != reference)
        return Levels(tuple(names), tuple(facts.counts[name] for name in names))

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}


@dataclass(frozen=True)
class Block:
    """A term's columns of the design."""

    term: Term
    skipped: tuple[int, ...]  # for each of the term's categories: 1 without its reference level, else 0
    shape: tuple[int, ...]
    start: int = field(compare=False)

    @cached_property
    def width(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.width)


@dataclass(frozen=True)
class Blueprint:
    formula: Formula
    scalings: Mapping[Variable, Scaling]  # as if every variable could be centred
    levels: Mapping[str, Levels]  # of categories, and of a target of classes

    @cached_property
    def blocks(self) -> dict[Term, Block]:
        """As in R, a category loses its reference level where the rest of its term is in the model too."""
        spanned, blocks, start = set(self.formula.all_terms), {}, 0
        for term in self.formula.all_terms:
            skipped = tuple(int(term.with_power(category, 0) in spanned) for category in term.categories)
            sizes = (len(self.levels[category.column].names) for category in term.categories)
            blocks[term] = Block(term, skipped, tuple(map(int.__sub__, sizes, skipped)), start)
            start += blocks[term].width
            if len(term.factors) == len(term.categories) == 1:
                spanned.add(INTERCEPT)
        return blocks

    @cached_property
    def width(self) -> int:
        return sum(block.width for block in self.blocks.values())

    @cached_property
    def working(self) -> dict[Variable, Scaling]:
        """A variable is centred only if that leaves the model the same: all its lower orders are present."""
        working = {
            variable: self.scalings[variable]
            for variable in self.formula.variables
            if not variable.is_category
        }
        for term, block in self.blocks.items():
            for variable, power in term.factors:
                lower = self.blocks.get(term.with_power(variable, power - 1))
                if variable in working and (lower is None or lower.skipped != block.skipped):
                    working[variable] = self.scalings[variable].uncentred()
        return working

    @property
    def classes(self) -> tuple[str, ...]:
        target = self.formula.targets[0]
        return self.levels[target.column].names if target.is_category else ()

    @cached_property
    def column_names(self) -> list[str]:
        return [name for block in self.blocks.values() for name in self._names(block)]

    @cached_property
    def column_terms(self) -> list[Term]:
        return [term for term, block in self.blocks.items() for _ in range(block.width)]

    def columns_of(self, terms: Sequence[Term]) -> Ints:
        ranges = (range(self.blocks[term].start, self.blocks[term].columns.stop) for term in terms)
        return np.fromiter(itertools.chain.from_iterable(ranges), dtype=np.intp)

    @cached_property
    def families(self) -> dict[str, list[Term]]:
        """The terms as ANOVA and VIF count them: a column's powers are one."""
        grouped: dict[frozenset[Variable], list[Term]] = {}
        for term in self.formula.terms:
            grouped.setdefault(frozenset(term.variables), []).append(term)
        return {":".join(each.name for each in terms[0].variables): terms for terms in grouped.values()}

    def columns_in(self, wider: Blueprint) -> Ints | None:
        """Where this design's columns, then its targets, stand in a wider one, if they all do."""
        targets = wider.formula.targets
        is_part = self is wider or (
            self.blocks.items() <= wider.blocks.items()
            and self.working.items() <= wider.working.items()
            and self.levels.items() <= wider.levels.items()
            and set(self.formula.targets) <= set(targets)
        )
        if not is_part:
            return None
        target_columns = [wider.width + targets.index(target) for target in self.formula.targets]
        return np.concatenate([wider.columns_of(self.formula.all_terms), target_columns]).astype(np.intp)

    def _names(self, block: Block) -> Iterator[str]:
        categories = block.term.categories
        coded = [
            self.levels[each.column].names[skip:]
            for each, skip in zip(categories, block.skipped, strict=True)
        ]
        for cell in itertools.product(*coded):
            level = {category: f"[{name}]" for category, name in zip(categories, cell, strict=True)}
            parts = (each.name + level.get(each, power_suffix(power)) for each, power in block.term.factors)
            yield ":".join(parts) or INTERCEPT_NAME


def learn_blueprint(
    formula: Formula, profile: Profile, references: Mapping[str, str], known: Mapping[Variable, Scaling]
) -> Blueprint:
    """`known` scalings are used in place of the profile's."""
    variables = (*formula.targets, *formula.variables)
    scalings = {
        each: known.get(each) or Scaling.of(each, profile.number(each.column))
        for each in variables
        if not each.is_category
    }
    levels = {
        each.column: Levels.of(each.column, profile, references.get(each.column))
        for each in variables
        if each.is_category
    }
    blueprint = Blueprint(formula, scalings, levels)
    if blueprint.width > MAX_DESIGN_COLUMNS:
        widest = max(blueprint.blocks.values(), key=lambda block: block.width)
        raise DataError(
            f"The model would have {blueprint.width:,} columns, {widest.width:,} of them for "
            f"{widest.term.name}, and the limit is {MAX_DESIGN_COLUMNS:,}. Name fewer --features or products."
        )
    return blueprint


def matched_references(references: Mapping[str, str], profile: Profile) -> dict[str, str]:
    """The levels that --reference means, in any letter case where that is unambiguous."""
    matched = {}
    for column, wanted in references.items():
        if column not in profile.labels:
            raise UsageError(
                f"--reference needs a category in use, and {column!r} is not one. Add --categorical."
            )
        levels = profile.labels[column].counts
        alike = (
            [wanted]
            if wanted in levels
            else [level for level in levels if level.casefold() == wanted.casefold()]
        )
        if len(alike) != 1:
            raise UsageError(f"--reference: {column!r} has no level {wanted!r}. {nearest(wanted, levels)}")
        matched[column] = alike[0]
    return matched
