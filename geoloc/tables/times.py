"""Dates and times into Unix seconds, by a stated list of formats. A time without a zone is in UTC."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Floats
from geoloc.tables.values import Text, as_numbers, extracted, matches, numbers_by, without

DAY_SECONDS = 86_400
YEAR_LAST = r"^\W?(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)\b"
"""Such a date may have its day or its month first."""

_DATES = ("%Y %m %d", "%b %d %Y", "%d %b %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
"""Whatever stands between the parts. A month's name counts by its first three letters."""
_PART_OF_A_DATE = re.compile(r"\d+|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?\s?m\b\.?)?"
    r"(?:\s*(?:UTC|GMT)?\s*([-+])(\d\d?):?(\d\d)?\b|\s*((?-i:[A-Z]{1,4}))\b)?(?:\s*\(.*\))?",
    re.IGNORECASE,
)
_DOTTED_CLOCK = re.compile(r"(?<=\d\d )\d\d?(\.\d\d){1,2}$")
"""As spreadsheets write it in Italy, Finland and Indonesia."""
_HALF_DAY_FIRST = re.compile(r"(?:(下午|午後|오후)|上午|午前|오전)\s*([\d:]+)")
"""Afternoon and morning in Chinese, Japanese and Korean."""
_ZONE_HOURS = {None: 0, "Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6}
_ZONE_HOURS |= {"PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9, "KST": 9, "WIB": 7}
"""Names that stand for one zone only, unlike CST and IST."""
_NUMBER = r"^\d+([.,]\d+)?([eE]\+?\d+)?$"
_LONGEST, _MOST_WORDS = 80, 4
"""As in "Sat Mar 14 2020 9:00 AM UTC"."""
_TWO_NUMBERS = re.compile(r"\d\D+\d")
"""Every date has them, and that is quick to see."""
_SPREADSHEET_1970 = 25_569
_YEAR_2100 = 4_102_444_800
_WRITTEN_BY_PROGRAMS: tuple[Callable[[Text], pa.Array], ...] = (
    lambda text: text.cast(pa.timestamp("us", "UTC")),
    lambda text: text.cast(pa.timestamp("us")),
    lambda text: pc.strptime(text, "%a %b %d %H:%M:%S +0000 %Y", "us"),
)


def as_times(text: Text, day_first: bool = True) -> Floats:
    """NaN where a cell is not a time."""
    numbers = text.cast(pa.string()).drop_null()[:1]
    for read in () if matches(numbers, _NUMBER).any() else _WRITTEN_BY_PROGRAMS:
        with suppress(pa.ArrowInvalid):
            read(text.drop_null()[:1])  # Arrow is slow to fail on a whole column.
            seconds = np.array(pc.divide(read(text).cast(pa.int64()), 1_000_000), float)
            break
    else:
        is_number = matches(text, _NUMBER)
        written = numbers_by(without(text, is_number), partial(_seconds, day_first=day_first))
        seconds = np.where(is_number, _of_numbers(as_numbers(without(text, ~is_number))), written)
    return np.floor(np.where((seconds >= 0) & (seconds <= _YEAR_2100), seconds, np.nan))


def in_both_orders(text: Text) -> Floats:
    """A row of times with the day first, and one with the month first."""
    day_first = as_times(text)
    return np.stack([day_first, as_times(text, False) if matches(text, YEAR_LAST).any() else day_first])


def respelled(text: Text) -> Text:
    """Alike for a time in any format: with no seconds, and with the lesser of its day and month first."""
    seconds = np.fmin(*in_both_orders(text))
    times = pa.array(seconds, from_pandas=True).cast(pa.int64()).cast(pa.timestamp("s"))
    one, other = (pc.strftime(times, f"%Y {order} %H:%M") for order in ("%d %m", "%m %d"))
    return pc.min_element_wise(one, other)


def is_written_time(text: str) -> bool:
    """As opposed to a number that may be one, and to a sentence with a date in it."""
    if len(text) >= _LONGEST or not _TWO_NUMBERS.search(text):
        return False
    words = re.findall(r"[^\W\d]+", text.partition("(")[0])
    return len(words) <= _MOST_WORDS and any(_seconds(text, order) for order in (True, False))


def day_comes_first(text: Text) -> bool | None:
    """None if no date shows it."""
    text = text.filter(matches(text, YEAR_LAST))
    first, second = (as_numbers(extracted(text, pattern)) for pattern in (r"(\d+)", r"\d\D(\d+)"))
    days, months = ((first > 12) | matches(text, r"^\W?\d+\.")).sum(), (second > 12).sum()
    return None if days == months else bool(days > months)


def _seconds(text: str, day_first: bool) -> float | None:
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    text = _HALF_DAY_FIRST.sub(lambda clock: f" {clock[2]} {'pm' if clock[1] else 'am'}", text)
    if not (clock := _CLOCK.search(text)):
        return _midnight(text, day_first)
    hour, minute, second, half, sign, hours_off, minutes_off, zone = clock.groups()
    midnight = _midnight(f"{text[: clock.start()]} {text[clock.end() :]}".strip(), day_first)
    if midnight is None or zone not in _ZONE_HOURS or int(hour) > 24 or int(minute) > 59:
        return None
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    ahead = (
        int(f"{sign}1") * (60 * int(hours_off) + int(minutes_off or 0)) if sign else 60 * _ZONE_HOURS[zone]
    )
    return midnight + 60 * (60 * hours + int(minute) - ahead) + int(second or 0)


@lru_cache(1 << 14)
def _midnight(date: str, day_first: bool) -> float | None:
    parts = " ".join(_PART_OF_A_DATE.findall(date)) if len(date) < 50 else ""
    if parts.count(" ") != 2:
        return None
    order = "%d %m" if day_first else "%m %d"
    for format in (f"{order} %Y", f"{order} %y") if re.match(YEAR_LAST, date) else _DATES:
        with suppress(ValueError):
            return datetime.strptime(parts, format).replace(tzinfo=UTC).timestamp()
    return None


def _of_numbers(numbers: Floats) -> Floats:
    """Spreadsheet days, 20240131, 20240131120000, and Unix time in seconds or any finer unit."""
    seconds = np.where(numbers >= 1e8, numbers, np.nan)
    for _ in ("milli", "micro", "nano"):
        seconds[seconds >= 1e11] /= 1000
    days = (numbers >= _SPREADSHEET_1970) & (numbers <= 80_000)
    seconds[days] = ((numbers[days] - _SPREADSHEET_1970) * DAY_SECONDS).round()
    for scale, format in ((1e4, "%Y%m%d"), (1e10, "%Y%m%d%H%M%S")):
        dates = (numbers >= 1970 * scale) & (numbers <= 2100 * scale)
        digits = pa.array(numbers[dates].astype(np.int64)).cast(pa.string())
        seconds[dates] = np.array(
            pc.strptime(digits, format, "s", error_is_null=True).cast(pa.int64()), float
        )
    return seconds
