from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from comity.errors import InputError
from comity.tables.times import parse_times

MOMENT = datetime(2024, 3, 21, 14, 5, tzinfo=UTC)
SPELLINGS = [
    "2024-03-21T14:05:00Z",
    "2024-03-21T14:05:00.000+00:00",
    "2024-03-21T19:35:00+05:30",
    "2024-03-21 09:05:00-0500",
    "2024-03-21 15:05:00+01",
    " 2024-03-21 14:05:00 UTC",
    "2024/3/21 14:05",
    "21/03/2024 14:05",
    "21.03.2024. 14:05",
    "21-Mar-24 2:05 PM",
    "March 21st, 2024 at 2:05\u202fp.m.",
    "Thu, 21 Mar 2024 14:05:00 GMT",
    "Thu Mar 21 14:05:00 +0000 2024",
    "Thu Mar 21 2024 15:05:00 GMT+0100 (Central European Standard Time)",
    "2024-03-21 07:05 PDT",
    "1711029900",
    "1711029900.0",
    "1711029900000",
]


def parsed(values, day_first=None):
    return parse_times(pl.Series("time", values), day_first).values.to_list()


@pytest.mark.parametrize(
    "value",
    [*SPELLINGS, "3/21/24 2:05:00 pm", "20240321140500", 45372.586806, 1711029900, MOMENT],
)
def test_each_spelling_gives_the_same_moment(value):
    assert parsed([value, None]) == [MOMENT, None]


def test_spellings_may_be_mixed():
    assert parsed(SPELLINGS) == [MOMENT] * len(SPELLINGS)


def test_typed_columns_become_utc():
    zoned = pl.Series([MOMENT]).dt.convert_time_zone("Asia/Kolkata")
    assert parse_times(zoned).values.to_list() == [MOMENT]
    assert parsed([MOMENT.replace(tzinfo=None)]) == [MOMENT]
    assert parsed([date(2024, 3, 21)]) == parsed([20240321]) == [MOMENT.replace(hour=0, minute=0)]


def test_an_open_order_of_day_and_month_is_asked_for():
    with pytest.raises(InputError, match=r"01/02/2024.*`day_first`"):
        parsed(["01/02/2024 10:00", "03/02/2024 11:00"])
    assert parsed(["01/02/2024"], day_first=True)[0].month == 2
    assert parsed(["01/02/2024"], day_first=False)[0].month == 1
    assert parsed(["01/02/2024", "01/13/2024"])[0].month == 1
    assert parsed(["01.02.2024"])[0].month == 2
    with pytest.raises(InputError, match="in one way"):
        parsed(["13/02/2024", "02/13/2024"])


@pytest.mark.parametrize("values", [[-8, 0, 75], ["-8", "0", "75"], ["-0:08", "0:00", "0:01:15"]])
def test_small_numbers_are_elapsed_seconds(values):
    times = parse_times(pl.Series(values))
    assert times.elapsed
    assert times.values.to_list() == [timedelta(seconds=n) for n in (-8, 0, 75)]


def test_a_few_unreadable_cells_are_counted_and_many_are_an_error():
    good = ["2024-03-21"] * 4
    times = parse_times(pl.Series([*good, "", "N/A", "soon", "2024-02-31", "2024-03-21 25:61"]))
    assert (times.values.null_count(), times.unreadable) == (5, 3)
    with pytest.raises(InputError, match=r"yesterday.*`time_column`"):
        parsed(["yesterday", "soon", "2024-03-21"])


@pytest.mark.parametrize("values", [[], [None], ["", " "]])
def test_an_empty_column_has_no_times(values):
    assert parsed(values) == [None] * len(values)
