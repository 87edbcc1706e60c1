"""What a profile says of single columns: which make no predictor, and which deserve a second look."""

import math
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from regcli.data.batch import Kind
from regcli.data.cells import MISSING_MARKERS
from regcli.design.profile import LabelFacts, NumberFacts, Profile, is_named_like_an_id, looks_like_a_code
from regcli.design.terms import Variable
from regcli.errors import counted, listing
from regcli.notes import Note

_FEW_LABELS = 20
_MOST_CODES = 12  # months
_MEASURE = re.compile(r"[-+]?[0-9][0-9.,]* ?(?P<unit>[^\W\d_][\w/]{0,8}|°[CF]?)")
_MOSTLY = 0.9
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|zipcode|postcode|code)($|[\W_])")

COUNTER = "a row counter"
_NOTE_OF_REASON = {
    COUNTER: "identifier",
    "an identifier": "identifier",
    "text with too many different values": "identifier",
    "a date": "date",
    "one value only": "constant",
    "missing in over half the rows": "mostly_missing",
}


def reason_to_leave_out(variable: Variable, profile: Profile, kinds: Mapping[str, Kind]) -> str | None:
    """Why a column is not a default predictor, leaks apart."""
    column = variable.column
    if kinds[column] == "date" and not variable.is_category:
        return "a date"
    if 2 * profile.filled(column) < profile.rows:
        return "missing in over half the rows"
    if variable.is_category:
        return _reason_for_labels(variable, profile.labels[column])
    facts = profile.number(column)
    if facts.low >= facts.high:
        return "one value only"
    if _is_counter(facts, profile.rows):
        return COUNTER
    smallest = facts.details.smallest
    # Above 2^53 neighbouring ids round to the same double.
    is_distinct = smallest is not None and bool(np.diff(smallest).all() or facts.low > 2**53)
    return "an identifier" if is_distinct and facts.details.whole else None


def is_identifier(variable: Variable, profile: Profile, kinds: Mapping[str, Kind]) -> bool:
    return _NOTE_OF_REASON.get(reason_to_leave_out(variable, profile, kinds) or "") == "identifier"


def left_out_notes(reasons: Mapping[str, str]) -> list[Note]:
    columns: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for column, reason in reasons.items():
        columns[_NOTE_OF_REASON[reason]][reason].append(column)
    return [
        Note(
            note_id,
            f"Left out {'; '.join(f'{listing(names)} ({reason})' for reason, names in by_reason.items())}."
            " A column named in --features is always used.",
            tuple(name for names in by_reason.values() for name in names),
        )
        for note_id, by_reason in columns.items()
    ]


def _reason_for_labels(variable: Variable, facts: LabelFacts) -> str | None:
    distinct = len(facts.counts)
    if distinct == 1:
        return "one value only"
    if not variable.is_text:
        return None
    if distinct == facts.count:
        return "an identifier"
    too_many = facts.too_many or (distinct > _FEW_LABELS and 3 * distinct > facts.count)
    return "text with too many different values" if too_many else None


def _is_counter(facts: NumberFacts, rows: int) -> bool:
    """0 to n-1 or 1 to n, in any order."""
    spans_the_rows = facts.count == rows and facts.low in (0, 1) and facts.high == facts.low + rows - 1
    return (
        spans_the_rows
        and facts.details.whole
        and math.isclose(facts.mean, (facts.low + facts.high) / 2, rel_tol=1e-11)
        and math.isclose(facts.squares, rows * (rows**2 - 1) / 12, rel_tol=1e-11)
    )


def sentinel(facts: NumberFacts) -> float | None:
    """A repeated code, such as -200, far below every other value."""
    code, repeats, next_value = facts.low, facts.details.at_low, facts.details.above_low
    if not looks_like_a_code(code) or repeats < 2 or next_value >= facts.high:
        return None
    gap = next_value - code
    if facts.distinct <= _MOST_CODES:
        return code if gap > 2 * (facts.high - next_value) else None
    others = facts.count - repeats
    others_mean = (facts.mean * facts.count - code * repeats) / others
    others_squares = facts.squares - repeats * others / facts.count * (others_mean - code) ** 2
    is_far = gap > 2 * math.sqrt(max(others_squares, 0) / others) or (next_value >= 0 and code <= -99)
    return code if is_far else None


def sentinel_notes(profile: Profile, columns: Iterable[str]) -> list[Note]:
    by_code = defaultdict(list)
    for column in columns:
        if column in profile.positions and (code := sentinel(profile.number(column))) is not None:
            by_code[code].append(column)
    return [_sentinel_note(profile, code, names) for code, names in by_code.items()]


def _sentinel_note(profile: Profile, code: float, columns: Sequence[str]) -> Note:
    cells = counted(sum(profile.number(column).details.at_low for column in columns), "cell")
    message = (
        f"{code:g} stands in {cells} of {listing(columns)}, far below every other value. "
        f"If it means missing, add --na={code:g}; if it is real, --keep-sentinels."
    )
    return Note("sentinel", message, tuple(columns))


def likely_category_notes(profile: Profile, columns: Iterable[str]) -> list[Note]:
    names = [column for column in columns if _looks_like_codes(column, profile.number(column))]
    if not names:
        return []
    advice = f"--categorical {shlex.quote(','.join(names))}"
    message = (
        f"{listing(names)}: whole numbers that may be codes, taken as amounts. "
        f"If they are codes, add {advice}"
    )
    return [Note("likely_category", message, tuple(names))]


def _looks_like_codes(column: str, facts: NumberFacts) -> bool:
    if not facts.details.whole or facts.distinct < 3 or facts.count < 3 * facts.distinct:
        return False
    is_short_run = facts.low in (0, 1) and facts.high - facts.low + 1 == facts.distinct <= _MOST_CODES
    return is_short_run or is_named_like_an_id(column) or bool(_CODE_NAME.search(column))


def label_notes(profile: Profile, columns: Sequence[str]) -> list[Note]:
    """Labels that may not mean what they say: NA as a level, and twins that are spelt almost alike."""
    notes = []
    markers = {column: MISSING_MARKERS & profile.labels[column].counts.keys() for column in columns}
    if with_markers := tuple(column for column in columns if markers[column]):
        found = sorted(set().union(*markers.values()))
        flags = " ".join(shlex.join(["--na", marker]) for marker in found)
        message = (
            f"Took {listing(map(repr, found))} as a level of {listing(with_markers)}. If missing, add {flags}"
        )
        notes.append(Note("na_level", message, with_markers))
    return [*notes, *filter(None, (_twins_note(column, profile.labels[column]) for column in columns))]


def _twins_note(column: str, facts: LabelFacts) -> Note | None:
    spellings = defaultdict(list)
    for label in sorted(facts.counts):
        spellings[" ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".,;")].append(
            label
        )
    if not (twins := next((labels for labels in spellings.values() if len(labels) > 1), None)):
        return None
    is_case = len({label.casefold() for label in twins}) == 1
    differences, flag = ("case", "--fold-case") if is_case else ("spacing, width or a final stop", "--map")
    message = f"{column} has levels that differ only in {differences}, such as {listing(map(repr, twins))}."
    return Note("similar_levels", f"{message} They are kept apart; {flag} merges them.", (column,))


def unit_notes(profile: Profile, columns: Iterable[str]) -> list[Note]:
    """Text that is really measurements, such as 39.1 mm. A dummy for each value would be of no use."""
    notes = []
    for column in columns:
        labels = profile.labels[column].counts if column in profile.labels else {}
        measures = list(filter(None, map(_MEASURE.fullmatch, labels))) if len(labels) > _FEW_LABELS else []
        units = Counter(measure["unit"] for measure in measures)
        if measures and max(units.values()) > _MOSTLY * len(labels):
            message = (
                f"{column} holds numbers with a unit, such as {measures[0][0]!r}, which are read as text. "
                f"Take the unit out of the cells, or add --categorical {shlex.quote(column)}"
            )
            notes.append(Note("unit_in_cells", message, (column,)))
    return notes
