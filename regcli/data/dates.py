"""The spellings of a date, read a column at a time."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.data import arrow
from regcli.data.arrow import Strings
from regcli.data.cells import Shapes

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)"
_NAME, _NTH = rf"(?P<name>{'|'.join(_MONTHS)})\.?", r"(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?:UTC|GMT)| ?(?P<zone>Z|(?P<sign>[+-])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?))?)?"
)
_FORMS = [  # compiled by `re` when first needed, which many tables never do
    "(?ai)" + _WEEKDAY + form + _TIME
    for form in (
        rf"(?P<year>\d{{4}})(?P<gap>[-/.]){_MONTH}(?P=gap){_DAY}",
        rf"{_DAY}(?P<swappable>[-/]){_MONTH}(?P=swappable){_YEAR}",
        rf"(?=\d\d\.\d\d|.*\.\d{{4}}){_DAY}\.{_MONTH}\.{_YEAR}",  # 1.2.10 is a version
        rf"{_DAY}{_NTH}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}{_NTH}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    )
]
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "zone_hour", "zone_minute", "zone")
_SHORTEST, _FEWEST_DIGITS, _LONGEST = 6, 3, 80  # as in 1Jan20
_PIVOT = 69  # two-digit years from here up are 19xx, as in POSIX
_DAY_SECONDS = 86_400
_PROBE = datetime(2001, 2, 3, 12, 5, 6, tzinfo=UTC)  # no two fields alike; noon shows a 12-hour clock


@lru_cache(maxsize=1 << 14)
def date_form(shape: str) -> tuple[int, ...] | None:
    """The start and length of each field, then what the shape's letters and signs say."""
    may_be = _SHORTEST <= len(shape) <= _LONGEST and sum(map(str.isdigit, shape)) >= _FEWEST_DIGITS
    found = may_be and next(filter(None, (re.fullmatch(form, shape) for form in _FORMS)), None)
    if not found:
        return None
    parts = {name: text.lower() for name, text in found.groupdict().items() if text}
    spans = [(found.start(name), len(parts[name])) if name in parts else (0, 0) for name in _FIELDS]
    return (
        *(number for span in spans for number in span),
        _MONTHS.get(parts.get("name", ""), 0),
        "swappable" in parts,
        {"a": 0, "p": 12}.get(parts.get("half", ""), -1),
        -1 if parts.get("sign") == "-" else 1,
    )


class Dates:
    """The fields of each cell. Where day and month could swap, `day` holds the one written first."""

    def __init__(self, shapes: Shapes, forms: list[tuple[int, ...] | None]) -> None:
        nothing = (0,) * (2 * len(_FIELDS) + 4)
        self._shapes = shapes
        self._forms = np.array([form or nothing for form in forms], np.int32).T
        named_month, swappable, half, zone_sign = self._forms[-4:, shapes.codes]
        year, hour, minute, second = map(self._field, ("year", "hour", "minute", "second"))
        century = np.where(self._span("year")[1] == 2, np.where(year < _PIVOT, 2000, 1900), 0)
        self.year, self.month, self.day = (
            year + century,
            self._field("month") + named_month,
            self._field("day"),
        )
        self.swappable = swappable > 0
        self._clock = np.where(half < 0, hour, hour % 12 + half) * 3600 + minute * 60 + second
        self._zone = zone_sign * (self._field("zone_hour") * 3600 + self._field("zone_minute") * 60)
        self._timely = (self.year > 0) & (hour <= 24) & (minute < 60) & (second <= 60)

    def _span(self, name: str) -> tuple[Ints, Ints]:
        at, codes = 2 * _FIELDS.index(name), self._shapes.codes
        return self._shapes.offsets[:-1] + self._forms[at][codes], self._forms[at + 1][codes]

    def _field(self, name: str) -> Ints:
        starts, lengths = self._span(name)
        value = np.zeros(len(starts), np.int32)
        for place in range(lengths.max(initial=0)):
            digit = self._shapes.data.take(starts + place, mode="clip") & 15
            value = np.where(place < lengths, value * 10 + digit, value)
        return value

    def _text(self, name: str) -> Strings:
        starts, lengths = self._span(name)
        places = np.repeat(starts + lengths - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        return arrow.from_bytes(self._shapes.data[places], lengths)

    def _seconds(self, day_first: bool) -> tuple[Ints, Mask]:
        """Local seconds since 1970, and which cells are real dates."""
        swap = self.swappable & (not day_first)
        day, month = np.where(swap, self.month, self.day), np.where(swap, self.day, self.month)
        return self._seconds_at(self.year, month, day)

    def _seconds_at(self, year: Ints, month: Ints, day: Ints) -> tuple[Ints, Mask]:
        months = (year - 1970) * 12 + month - 1
        earliest = months.min(where=self._timely, initial=0)
        span = np.arange(earliest, months.max(initial=0) + 2)  # far fewer than the cells, as a rule
        starts = span.astype("M8[M]").astype("M8[D]").astype(np.int64)
        first, after = (starts.take(months - earliest + step, mode="clip") for step in (0, 1))
        real = self._timely & (month >= 1) & (month <= 12) & (day >= 1) & (day <= after - first)
        return (first + day - 1) * _DAY_SECONDS + self._clock, real

    def evidence(self) -> dict[str, Mask]:
        """Which cells are dates, and which of them prove an order of day and month or leave it open."""
        by_day = self._seconds(True)[1]
        by_month = self._seconds(False)[1] if self.swappable.any() else by_day
        return {
            "date": by_day | by_month,
            "day first": by_day & ~by_month,
            "month first": by_month & ~by_day,
            "either order": by_day & by_month & self.swappable & (self.day != self.month),
            **self._year_first_evidence(by_day | by_month),
        }

    def _year_first_evidence(self, is_date: Mask) -> dict[str, Mask]:
        """Which cells would do as yy/mm/dd too, and which numbers they have at each end."""
        fits = is_date & (self._span("year")[1] == 2) & (self._span("day")[1] == 2)
        if not fits.any():
            return {}
        ends = {"first": self.day, "last": self.year % 100}
        fits &= self._seconds_at(2000 + ends["first"], self._field("month"), ends["last"])[1]
        return {"year first": fits} | {
            f"{end} is {number}": fits & (numbers == number)
            for end, numbers in ends.items()
            for number in np.flatnonzero(np.bincount(numbers[fits])).tolist()
        }

    def days(self, day_first: bool) -> Floats:
        """Days since 1970 in UTC; NaN for anything else."""
        seconds, real = self._seconds(day_first)
        fraction = self._field("fraction") / 10.0 ** self._span("fraction")[1]
        return np.where(real, (seconds - self._zone + fraction) / _DAY_SECONDS, np.nan)

    def iso(self, day_first: bool) -> Strings:
        """`2020-03-01`, or `2020-03-01 14:30:00` with any fraction and zone as written."""
        seconds, real = self._seconds(day_first)
        stamps = np.where(real, seconds, 0).astype("M8[s]").astype("S20").view(np.uint8).reshape(-1, 20)
        stamps[:, 10], stamps[:, 19] = b" ."
        lengths = 10 + 9 * (self._span("hour")[1] > 0) + (self._span("fraction")[1] > 0)
        heads = arrow.from_bytes(stamps[np.arange(20) < lengths[:, None]], lengths)
        return arrow.join(heads, self._text("fraction"), self._text("zone"))


def by_format(text: str, date_format: str) -> str:
    """The cell in ISO spelling if it fits the user's format, else as it is."""
    try:
        moment = datetime.strptime(text, date_format)
    except ValueError:
        return text
    if text.replace(".", "", 1).isdigit() and moment.strftime(date_format) != text:
        return text  # strptime would take 123456 for 1234-5-6
    return moment.isoformat(" ") if re.search("%[HIXc]", date_format) else moment.date().isoformat()


@lru_cache
def is_built_in(date_format: str, day_first: bool) -> bool:
    """Whether `Dates` reads this format as `by_format` does, which is ten times as slow."""
    text = _PROBE.strftime(date_format)
    shapes = Shapes.of(arrow.strings([text]))
    dates = Dates(shapes, [date_form(shapes.distinct[0].as_py())])
    return bool(dates.iso(day_first)[0].as_py() == by_format(text, date_format))
