import random

import polars as pl
import pytest

from comity.tables import read_table, write_table


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_guarded_texts_come_back_as_they_were(tmp_path, suffix):
    draw = random.Random(0)
    texts = ["@USER hi", *("".join(draw.choices("''@=-+5a\t", k=4)) + "." for _ in range(300))]
    frame = pl.DataFrame({"text": texts, "^a$": ["'=own"] * len(texts)})
    write_table(frame, path := tmp_path / f"posts.{suffix}")
    assert suffix == "xlsx" or "\n'@USER hi" in path.read_text()
    assert read_table(path).frame.rows() == frame.rows()


def test_a_column_that_was_never_guarded_keeps_its_apostrophes(tmp_path):
    (path := tmp_path / "posts.csv").write_text("text\n@ana hi\n'@ana hi' he said\n")
    assert read_table(path).frame["text"].to_list() == ["@ana hi", "'@ana hi' he said"]
