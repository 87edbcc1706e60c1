"""What an analyst should know before fitting, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regcli.design.findings import (
    label_notes,
    left_out_notes,
    likely_category_notes,
    sentinel_notes,
)
from regcli.design.leaks import Leak, find_leaks
from regcli.design.terms import Variable
from regcli.errors import DataError, counted, listing
from regcli.exploration.groups import MOST_CODES
from regcli.exploration.relations import MOST_CORRELATED, MOST_PAIRS
from regcli.exploration.survey import Survey
from regcli.notes import Note
from regcli.options import Options
from regcli.report.explore import Correlation

COLLINEAR = 0.9
SKEWED = 1.0  # the usual threshold for "highly"
MOST_LEAK_SEARCHES = 6
MOST_LEAKS_SHOWN = 2
MOST_COLUMNS_FOR_LEAKS = 2_000  # the search is a regression on all of them


def findings(
    survey: Survey, target: str | None, leaks: Sequence[Leak], pairs: Sequence[Correlation], options: Options
) -> list[Note]:
    """The most serious first."""
    profile = survey.profile
    numbers = [name for name in survey.varying("number") if name not in survey.reasons]
    sentinels = [] if options.keep_sentinels else sentinel_notes(profile, survey.varying("number"))
    return [
        *_leaking(leaks),
        *(Note("stray_text", problem, (name,)) for name, problem in unreadable(survey).items()),
        *(replace(note, message=f"{note.message} The figures here include it.") for note in sentinels),
        *_left_out({name: reason for name, reason in survey.reasons.items() if name != target}),
        *_missing_rows(survey),
        *_duplicates(survey),
        *label_notes(profile, survey.varying("category")),
        *likely_category_notes(profile, [name for name in numbers if name != target]),
        *_skewed(survey, sorted(numbers, key=lambda name: name != target)),
        *(_collinear(pair, target) for pair in pairs if abs(pair.pearson) > COLLINEAR),
        *_limits(survey, pairs),
    ]


def leaks_of(survey: Survey, target: str) -> list[Leak]:
    """The search is repeated, since a table may break its total down in several ways."""
    leaks: list[Leak] = []
    for _ in range(MOST_LEAK_SEARCHES):
        taken = {target, *survey.reasons, *(name for leak in leaks for name in leak.columns)}
        free = [variable for name, variable in survey.variables.items() if name not in taken]
        found = find_leaks(
            survey.view, survey.profile, survey.variables[target], free[:MOST_COLUMNS_FOR_LEAKS]
        )
        leaks += found
        if sum(bool(leak.signs) for leak in found) < 2:
            break
    return leaks


def unreadable(survey: Survey) -> dict[str, str]:
    """The columns that a fit would refuse, and why."""
    problems = {}
    table = survey.view.table
    for name in survey.profile.positions:
        try:
            table.require_readable([name])
        except DataError as error:
            problems[name] = str(error) + " Here such cells count as missing." * (name in table.strays)
    return problems


def complete_rows(survey: Survey, names: Sequence[str]) -> int:
    gappy = [name for name in names if survey.profile.filled(name) < survey.profile.rows]
    if not gappy:
        return survey.profile.rows
    return survey.view.scan(lambda chunk: int(np.count_nonzero(~chunk.missing(gappy))), int.__add__)


def logged(survey: Survey, name: str) -> Variable | None:
    """The log of a column that is skewed to the right, if that at least halves the skew."""
    shape = survey.shapes.get(name)
    if not shape or not shape.skew > SKEWED or shape.facts.low < 0 or survey.distinct[name][0] <= MOST_CODES:
        return None
    function = "log" if shape.facts.low > 0 else "log1p"
    values = survey.sample.numbers(name)
    logs = getattr(np, function)(values[~np.isnan(values)])
    if len(logs) < MOST_CODES or not logs.std() or not shape.quartiles[1] > 0:
        return None
    skew = np.mean(((logs - logs.mean()) / logs.std()) ** 3)
    return Variable(name, function) if abs(skew) < shape.skew / 2 else None


def _leaking(leaks: Sequence[Leak]) -> list[Note]:
    shown, rest = leaks[:MOST_LEAKS_SHOWN], leaks[MOST_LEAKS_SHOWN:]
    notes = [Note("leak", f"{leak}, which gives the answer away to a model.", leak.columns) for leak in shown]
    if names := tuple(name for leak in rest for name in leak.columns):
        ways = counted(len(rest), "more way")
        message = f"{rest[0].target} is given away in {ways}, by {listing(names, most=3)}."
        notes.append(Note("leak", message, names))
    return notes


def _left_out(reasons: Mapping[str, str]) -> list[Note]:
    def reworded(note: Note) -> Note:
        names = listing(f"{name} ({reasons[name]})" for name in note.columns)
        return replace(note, message=f"By default, a fit leaves out {names}.")

    return list(map(reworded, left_out_notes(reasons)))


def _missing_rows(survey: Survey) -> list[Note]:
    rows, kept = survey.profile.rows, [name for name in survey.variables if name not in survey.reasons]
    gaps = {name: rows - survey.profile.filled(name) for name in kept}
    worst = sorted(filter(gaps.__getitem__, gaps), key=lambda name: -gaps[name])
    if not worst:
        return []
    lost = f"{rows - complete_rows(survey, kept):,} of {counted(rows, 'row')}"
    where = listing((f"{name} ({gaps[name]:,})" for name in worst), most=4)
    message = f"A fit would drop {lost} for missing values, in {where}. --missing median fills in predictors."
    return [Note("missing_rows", message, tuple(worst))]


def _duplicates(survey: Survey) -> list[Note]:
    """Only where the sample is the whole table, and rows would not repeat by chance."""
    sample = survey.sample
    variety = sum(np.log(max(count, 1)) for count, _ in survey.distinct.values())
    is_whole = not survey.is_sampled and len(survey.variables) == len(survey.view.table.columns)
    if not is_whole or variety < 2 * np.log(sample.size):
        return []
    cells = np.vstack([sample.matrix, *(labels.codes for labels in sample.labels.values())])
    repeats = sample.size - len({row.tobytes() for row in cells.T})
    message = f"Found {counted(repeats, 'repeat')} of an earlier row. --dedupe removes exact copies."
    return [Note("duplicate_rows", message)] if repeats else []


def _skewed(survey: Survey, numbers: Sequence[str]) -> list[Note]:
    logs = [log for name in numbers if (log := logged(survey, name))]
    if not logs:
        return []
    skews = listing(f"{log.column} ({survey.shapes[log.column].skew:.1f})" for log in logs)
    message = f"Skewed to the right: {skews}. A log evens that out: try {logs[0]} in a --formula."
    return [Note("skewed", message, tuple(log.column for log in logs))]


def _collinear(pair: Correlation, target: str | None) -> Note:
    names = pair.first, pair.second
    advice = (
        "check that it is known before the target is" if target in names else "a model needs only one of them"
    )
    subject = (
        f"{pair.second} follows {pair.first} closely"
        if target in names
        else f"{listing(names)} move together"
    )
    return Note("collinear", f"{subject} (r = {pair.pearson:.4f}): {advice}.", names)


def _limits(survey: Survey, pairs: Sequence[Correlation]) -> list[Note]:
    notes = []
    if survey.is_sampled:
        message = (
            f"Spearman's correlations and some plots use a random sample of {survey.sample.size:,} rows."
        )
        notes.append(Note("sampled", f"{message} The other figures use every row."))
    if estimated := tuple(name for name in survey.variables if survey.distinct[name][1]):
        notes.append(
            Note("sampled", f"The distinct values of {listing(estimated)} are estimated.", estimated)
        )
    if len(survey.varying("number")) > MOST_CORRELATED + 1:
        message = f"Only the first {MOST_CORRELATED:,} numbers are correlated. Choose others with --features."
        notes.append(Note("capped", message))
    if len(pairs) == MOST_PAIRS:
        notes.append(Note("capped", f"Only the {MOST_PAIRS:,} strongest correlations are listed."))
    return notes
