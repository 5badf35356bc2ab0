"""Shares, times and names, as a report writes them."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from comity.wording import counted

Row = dict[str, Any]


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return (
        "<0.1%" if 0 < share < 0.0005 else format(share, ".1%" if 0 < abs(share) < 0.1 else ".0%")
    )


def moment(time: object) -> str:
    if isinstance(time, datetime):
        day = f"{time.day} {time:%b %Y}"
        return f"{day}, {time:%H:%M}" if time.hour or time.minute else day
    if isinstance(time, timedelta):
        minutes, seconds = divmod(int(abs(time.total_seconds())), 60)
        return f"{'-' * (time < timedelta())}{minutes}:{seconds:02} on the clock"
    return "" if time is None else str(time)


def period(burst: Row) -> str:
    start, end = burst["start"], burst["end"]
    if not isinstance(start, datetime):
        return f"in the match or thread {name_of(start)}"
    if start.hour or end.hour:
        return f"from {start.day} {start:%b %Y, %H:%M} to {end:%H:%M}" + (
            f" on {end.day} {end:%b}" if end.date() != start.date() else ""
        )
    last = end - timedelta(days=1)
    return f"on {moment(start)}" if last == start else f"from {moment(start)} to {moment(last)}"


def name_of(name: str) -> str:
    """Short, and unable to turn the sentence around it from right to left."""
    shown = "".join(character for character in name[:40] if character.isprintable())
    return (shown if shown.isascii() else f"\u2068{shown}\u2069") + "…" * (len(name) > 40)


def names(every: pl.Series, most: int = 5) -> str:
    shown = [*map(name_of, every[:most]), *([f"{len(every) - most:,} more"] * (len(every) > most))]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


IN_TEMPLATES = {"pl": pl, "percent": percent, "moment": moment, "counted": counted}
