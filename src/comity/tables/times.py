"""A column of times, however it was typed."""

from dataclasses import dataclass

import polars as pl

from comity.errors import InputError
from comity.wording import setting

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_ZONE_HOURS = {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE_HOURS |= {"cet": 1, "cest": 2, "eet": 2, "eest": 3}
_NOTHING = ["", "na", "n/a", "nan", "nat", "null", "none", "-", "#n/a", "\\n"]
_CLOCK = (
    r"(?:t|\bat |\b)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"(?: ?(?<half>[ap])\.?m\b\.?)?"
    rf"(?: ?(?<zone>z|utc|gmt|{'|'.join(_ZONE_HOURS)})\b)?"
    r"(?: ?(?<sign>[+-])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?\b)?"
)
_FILLER = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?|\butc\b|\bof\b|\(.*\)|\[.*\]"
_DATE = r"^[ ,]*(?<a>\d+|[a-z]+)(?<mark>[-/., ]+)(?<b>\d+|[a-z]+)[-/., ]+(?<c>\d{1,4})[., ]*$"
_ELAPSED = r"^(?<sign>-)?(?:(?<hours>\d+):)?(?<minutes>\d+):(?<seconds>[0-5]\d(?:\.\d+)?)$"
_UTC = pl.Datetime("us", "UTC")
_SLICE = 50_000
_LARGEST_ELAPSED = 1e8
_YEAR_2200 = 7_258_118_400e6


@dataclass(frozen=True)
class Times:
    """`values` are UTC datetimes, or durations where the column holds elapsed time."""

    values: pl.Series
    unreadable: int = 0

    @property
    def elapsed(self) -> bool:
        return self.values.dtype == pl.Duration


def parse_times(column: pl.Series, day_first: bool | None = None) -> Times:
    """Read ISO and spreadsheet dates, epoch times, and small numbers as elapsed seconds.

    A time without a zone is taken as UTC. An empty or unreadable cell becomes null; a column that
    is mostly unreadable is an error, and so is one that leaves the order of day and month open.
    """
    if column.dtype == pl.Datetime or column.dtype == pl.Date:
        return Times(column.cast(_UTC))
    if column.dtype == pl.Duration or column.dtype == pl.Time:
        return Times(column.cast(pl.Duration("us")))
    if column.dtype.is_nested():
        raise InputError(f"the column {column.name!r} holds lists or objects, not times")
    cells = column.cast(pl.String).str.strip_chars().str.strip_prefix("'").str.to_lowercase()
    cells = cells.set(cells.is_in(_NOTHING).fill_null(False), None)
    values = _from_cells(cells, day_first).alias(column.name)
    unreadable = column.filter(cells.is_not_null() & values.is_null())
    if 2 * len(unreadable) > cells.count():
        raise InputError(
            f"the column {column.name!r} has values such as {str(unreadable[0])[:40]!r}, which are "
            "not times; write them as 2024-03-31 14:05, "
            f"or name another with {setting('time_column')}"
        )
    return Times(values, len(unreadable))


def _from_cells(cells: pl.Series, day_first: bool | None) -> pl.Series:
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.count() == cells.count():
        return _from_numbers(numbers)
    if 2 * cells.str.contains(_ELAPSED).sum() > cells.count():
        return _from_stopwatch(cells)
    dates = _from_words(cells.set(numbers.is_not_null(), None), day_first)
    counted = _from_numbers(numbers)
    if counted.dtype == pl.Duration:
        return counted if counted.count() > dates.count() else dates
    return dates.fill_null(counted)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    if not numbers.count():
        return numbers.cast(pl.Int64).cast(_UTC)
    for low, high, layout in ((1.97e7, 2.1e7, "%Y%m%d"), (1.97e13, 2.1e13, "%Y%m%d%H%M%S")):
        if numbers.is_between(low, high).all():
            digits = numbers.cast(pl.Int64).cast(pl.String)
            dates = digits.str.to_datetime(layout, time_unit="us", strict=False)
            if dates.count() == numbers.count():
                return dates.cast(_UTC)
    if numbers.is_between(30_000, 60_000).all():  # Spreadsheet days.
        return (((numbers - 25_569) * 86_400).round() * 1e6).cast(pl.Int64).cast(_UTC)
    if 2 * (numbers.abs() < _LARGEST_ELAPSED).sum() > numbers.count():
        numbers = numbers.set((numbers.abs() >= _LARGEST_ELAPSED).fill_null(False), None)
        return (numbers * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    number = pl.lit(numbers)
    unit = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3)
    micro = (number * unit.when(number < 1e17).then(1.0).otherwise(1e-3)).round()
    plausible = micro.is_between(_LARGEST_ELAPSED * 1e6, _YEAR_2200)
    return pl.select(pl.when(plausible).then(micro).cast(pl.Int64).cast(_UTC)).to_series()


def _from_stopwatch(cells: pl.Series) -> pl.Series:
    parts = cells.str.extract_groups(_ELAPSED).struct.unnest()
    seconds = _number("hours").fill_null(0) * 3600 + _number("minutes") * 60 + _number("seconds")
    micro = pl.when(pl.col("sign").is_null()).then(seconds).otherwise(-seconds) * 1e6
    return parts.select(micro.cast(pl.Int64, strict=False).cast(pl.Duration("us"))).to_series()


def _from_words(cells: pl.Series, day_first: bool | None) -> pl.Series:
    cells = cells.str.replace_all(r"\s+", " ").str.replace(r"(\d)t(\d)", "$1 $2")
    days = cells.str.replace(_CLOCK, " ")
    distinct = days.unique(maintain_order=True)
    dates = days.replace_strict(distinct, _dates(distinct, day_first), default=None)
    clocks = [  # In slices, because the parts of a clock take much memory.
        _time_of_day(cells.slice(start, _SLICE)) for start in range(0, len(cells), _SLICE)
    ]
    return dates.cast(_UTC) + pl.concat(clocks)


def _time_of_day(cells: pl.Series) -> pl.Series:
    clock = cells.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = _number("hour"), _number("minute"), _number("second")
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    shift = _number("zone_hours") * 3600 + _number("zone_minutes").fill_null(0) * 60
    shift = pl.when(pl.col("sign") == "-").then(-shift).otherwise(shift)
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Int64) * 3600
    seconds = (hour * 3600 + minute * 60 + second.fill_null(0)).fill_null(0)
    valid = ((hour <= 24) & (minute < 60) & (second.fill_null(0) < 61)).fill_null(True)
    micro = pl.when(valid).then((seconds - shift.fill_null(named)) * 1e6).round().cast(pl.Int64)
    return clock.select(micro.cast(pl.Duration("us"))).to_series()


def _dates(days: pl.Series, day_first: bool | None) -> pl.Series:
    bare = days.str.replace_all(_FILLER, " ").str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
    parts = bare.str.extract_groups(_DATE).struct.unnest().with_columns(day=days)
    a, b, c = (pl.col(name).cast(pl.Int32, strict=False) for name in "abc")
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    open_order = ~year_first & a.is_not_null() & b.is_not_null()
    if day_first is None:
        _check_year_is_last(parts.filter(open_order))
        day_first = _day_comes_first(parts.filter(open_order).select("day", "mark", a, b))
    month_first = a.is_null() | (open_order & (not day_first))
    written = pl.when(month_first).then(pl.col("a")).otherwise(pl.col("b"))
    by_name = {name: number for number, name in enumerate(_MONTHS, 1)}
    month = written.str.head(3).replace_strict(by_name, default=None, return_dtype=pl.Int32)
    month = month.fill_null(written.cast(pl.Int32, strict=False))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    year = pl.when(year_first).then(a).when(c < 70).then(c + 2000).when(c < 100).then(c + 1900)
    full = year.otherwise(c)
    iso = pl.when(full.is_between(1900, 2200)).then(pl.format("{}-{}-{}", full, month, day))
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _check_year_is_last(dates: pl.DataFrame) -> None:
    """With hyphens, and two digits in each place, the year is as often first as last."""
    short = dates["day"].str.contains(r"^\W*\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])\b")
    if dates.height and short.all():
        raise InputError(
            f"does the date {dates['day'][0].strip(' ,')!r} begin or end with its year? Write the "
            f"year in full, or if it is last, say what is first with {setting('day_first')}"
        )


def _day_comes_first(dates: pl.DataFrame) -> bool:
    day_first, month_first = (
        dates.filter(pl.col(day).is_between(13, 31), pl.col(month) <= 12)["day"].str.strip_chars()
        for day, month in ("ab", "ba")
    )
    cure = f"say which with {setting('day_first')}"
    if len(day_first) and len(month_first):
        raise InputError(
            f"{day_first[0]!r} has the day first and {month_first[0]!r} the month; "
            f"write the dates in one way, or {cure}, to leave out the others"
        )
    if len(day_first) or len(month_first):
        return bool(len(day_first))
    # No country writes the month first with dots.
    unclear = dates.filter(pl.col("a") != pl.col("b"), ~pl.col("mark").str.starts_with("."))
    if unclear.height:
        example = unclear["day"][0].strip(" ,")
        raise InputError(f"does the date {example!r} have the day or the month first? Then {cure}")
    return True


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
