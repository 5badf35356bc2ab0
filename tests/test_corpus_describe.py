import polars as pl
import pytest
from test_corpus_build import labelled, run  # noqa: F401

from comity.corpus.describe import Columns, describe
from comity.corpus.tree_cloud import distances, join_neighbours


def test_the_tree_clouds_worked_value():
    apart = distances(["ant bee", "ant bee", "ant cat", "cat dog"], ["ant", "bee", "cat", "dog"])
    assert apart[0, 1:3] == pytest.approx([1 / 3, 0.75])
    first_joined = {child for parent, child in join_neighbours(apart) if parent == 4}
    assert first_joined in ({0, 1}, {2, 3})


def test_the_sheet_compares_the_classes(labelled):  # noqa: F811
    sheet = describe(labelled, Columns())
    assert dict(sheet.labels.iter_rows()) == {"not abusive": 173, "abusive": 87}
    assert sheet.hashtags["abusive"].rows() == [("#angry", 87)]
    assert set(sheet.key_words["abusive"]["word"][:2]) == {"idiot", "angry"}
    assert "idiot" in sheet.clouds["abusive"].words and "idiot" not in sheet.clouds["other"].words


def test_the_page_is_whole_and_names_nobody(labelled, tmp_path):  # noqa: F811
    frame = pl.read_csv(labelled).with_columns(
        text=pl.col("text") + " @secretname secret@example.com", lang=pl.lit("<script>")
    )
    frame.write_csv(labelled)
    run("describe", labelled, "-o", tmp_path / "sheet.html")
    page = (tmp_path / "sheet.html").read_text("utf-8")
    assert all(f"<h2>{title}" in page for title in ("Authors", "Time", "Key words", "Tree clouds"))
    assert not any(part in page for part in ("<script", "secret", "writer1", "src="))


@pytest.mark.parametrize("table", ['text\n""\n', "text,label,author,time\nhello,1,,\n"])
def test_a_table_with_next_to_nothing_is_described(tmp_path, table):
    (tmp_path / "few.csv").write_text(table)
    run("describe", tmp_path / "few.csv", "-o", tmp_path / "sheet.html")
    assert "<strong>1</strong>posts" in (tmp_path / "sheet.html").read_text("utf-8")
