from collections import Counter

import numpy as np
import polars as pl
import pytest

from comity.data import splits
from comity.data.copies import NO_WORDS, group_copies
from comity.errors import InputError

RANDOM = np.random.default_rng(0)
COPIES = RANDOM.integers(0, 1500, 2000).astype(np.int32)
ABUSIVE = COPIES % 3 == 0
AUTHORS = RANDOM.zipf(1.5, 2000) % 200
TIMES = RANDOM.integers(0, 300, 2000).astype("datetime64[D]")


def on_one_side(values, parts):
    rows = pl.DataFrame({"value": values, "part": parts}).filter(pl.col("part").cast(str) != "")
    return rows.unique()["value"].is_unique().all()


def test_copies_are_found_through_case_script_and_handles():
    groups = group_copies(["Ti si lopov @ana", "ТИ СИ ЛОПОВ @marko", "ti si", ""])
    assert groups.tolist() == [1, 1, 2, NO_WORDS]


def test_a_random_split_is_stratified_and_seeded():
    parts = splits.random_split(COPIES, pl.Series(ABUSIVE).cast(str), seed=1)
    assert on_one_side(COPIES, parts)
    for part, share in zip(splits.PARTS, (0.8, 0.1, 0.1), strict=True):
        assert (parts[ABUSIVE] == part).mean() == pytest.approx(share, abs=0.005)
    assert (parts == splits.random_split(COPIES, pl.Series(ABUSIVE).cast(str), seed=1)).all()
    assert (parts != splits.random_split(COPIES, ABUSIVE, seed=2)).any()


def test_an_unbalanced_split_has_five_others_to_each_abusive_row():
    parts = splits.unbalanced_split(COPIES, ABUSIVE)
    assert on_one_side(COPIES, parts)
    for part in splits.PARTS:
        assert ABUSIVE[parts == part].mean() == pytest.approx(1 / 6, abs=0.005)


def test_a_chronological_split_never_trains_on_the_future():
    times = TIMES.copy()
    times[:5] = np.datetime64("NaT", "D")
    parts = splits.chronological_split(COPIES, times)
    assert on_one_side(COPIES, parts) and set(parts[:5]) == {splits.LEFT_OUT}
    train, val, test = (times[parts == part] for part in splits.PARTS)
    assert train.max() < val.min() and val.max() < test.min()


def test_a_split_by_author_keeps_prolific_authors_out_of_the_test():
    parts = splits.author_split(COPIES, AUTHORS)
    assert on_one_side(COPIES, parts) and on_one_side(AUTHORS, parts)
    assert set(parts[AUTHORS == 1]) <= {"train", splits.LEFT_OUT}
    assert 0.05 < (parts == "test").mean() < 0.15


def test_folds_are_even():
    folds = splits.folds(COPIES, ABUSIVE, k=10)
    assert on_one_side(COPIES, folds)
    assert np.ptp(np.bincount(folds[ABUSIVE])) <= 6


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_few_rows_fill_the_parts_in_order(count):
    parts = splits.random_split(np.arange(count, dtype=np.int32))
    assert Counter(parts.tolist()) == dict.fromkeys(splits.PARTS[:count], 1)


def test_a_share_may_be_zero_but_not_negative():
    assert set(splits.random_split(COPIES, shares=(9, 0, 1))) == {"train", "test"}
    with pytest.raises(InputError, match="80:10:10"):
        splits.random_split(COPIES, shares=(9, -1, 1))
