import numpy as np
import polars as pl
import pytest
from Bio.Phylo.TreeConstruction import DistanceMatrix, DistanceTreeConstructor

from comity.corpus.datasheet import page
from comity.corpus.datasheet.describe import Columns, describe
from comity.corpus.datasheet.tree_cloud import distances, join_neighbours
from corpus.test_build import labelled, run  # noqa: F401


def test_the_tree_clouds_worked_value():
    apart = distances(["ant bee", "ant bee", "ant cat", "cat dog"], ["ant", "bee", "cat", "dog"])
    assert apart[0, 1:3] == pytest.approx([1 / 3, 0.75])
    first_joined = {child for parent, child in join_neighbours(apart) if parent == 4}
    assert first_joined in ({0, 1}, {2, 3})


def test_the_tree_is_biopythons():
    lower = np.tril(np.random.default_rng(0).random((30, 30)), -1)
    rows = [row[: place + 1] for place, row in enumerate(lower.tolist())]
    tree = DistanceTreeConstructor().nj(DistanceMatrix(list(map(str, range(30))), rows))
    theirs = [{int(leaf.name) for leaf in fork.get_terminals()} for fork in tree.get_nonterminals()]
    below = {word: {word} for word in range(30)}
    for parent, child in join_neighbours(lower + lower.T):
        below[parent] = below.get(parent, set()) | below[child]

    def cuts(groups):
        return {frozenset(set(range(30)) - own if 0 in own else own) for own in groups}

    assert cuts(theirs) == cuts(below[fork] for fork in below if fork >= 30)


def test_spellings_of_a_language_are_one_and_clean_names_the_rest(tmp_path):
    rows = [f"post {n},c{n},{('en', 'EN', 'ｅｎ.', 'HI_latn')[n % 4]}" for n in range(60)]
    (tmp_path / "posts.csv").write_text("\n".join(["text,label,lang", *rows]), "utf-8")
    posts = describe(tmp_path / "posts.csv", Columns(clean="c0")).posts
    assert set(posts["language"]) == {"en", "hi-Latn"} and (posts["kind"] == "abusive").sum() == 59


def test_the_sheet_compares_the_classes(labelled):  # noqa: F811
    sheet = describe(labelled, Columns())
    assert dict(sheet.labels.iter_rows()) == {"not abusive": 173, "abusive": 87}
    assert sheet.hashtags["abusive"].rows() == [("#angry", 87)]
    assert set(sheet.key_words["abusive"]["word"][:2]) == {"idiot", "angry"}
    assert "idiot" in sheet.clouds["abusive"].words and "idiot" not in sheet.clouds["other"].words


def test_an_entity_is_no_hashtag(tmp_path):
    (tmp_path / "posts.csv").write_text("text\nIt&#x27;s #Fine\n")
    assert describe(tmp_path / "posts.csv", Columns()).hashtags["all"].rows() == [("#fine", 1)]


def test_a_day_without_posts_counts_as_zero(tmp_path, monkeypatch):
    drawn = {}
    monkeypatch.setattr(
        page.charts, "lines", lambda frame, x, y, *_, **__: drawn.update({y: frame})
    )
    (tmp_path / "posts.csv").write_text(
        "text,label,time\na,1,2024-03-01 23:00\nb,0,2024-03-05 01:00"
    )
    page.page_of(describe(tmp_path / "posts.csv", Columns()))
    assert drawn["posts per day"]["posts per day"].to_list() == [1, 0, 0, 0, 0, 0, 0, 0, 0, 1]


def test_the_page_is_whole_and_names_nobody(labelled, tmp_path):  # noqa: F811
    frame = pl.read_csv(labelled).with_columns(
        text=pl.col("text") + " @secretname secret@example.com", lang=pl.lit("<script>")
    )
    frame.write_csv(labelled)
    run("describe", labelled, "-o", tmp_path / "sheet.html")
    html = (tmp_path / "sheet.html").read_text("utf-8")
    assert all(f"<h2>{title}" in html for title in ("Authors", "Time", "Key words", "Tree clouds"))
    assert not any(part in html for part in ("<script", "secret", "writer1", "src="))


@pytest.mark.parametrize("table", ['text\n""\n', "text,label,author,time\nhello,1,,\n"])
def test_a_table_with_next_to_nothing_is_described(tmp_path, table):
    (tmp_path / "few.csv").write_text(table)
    run("describe", tmp_path / "few.csv", "-o", tmp_path / "sheet.html")
    assert "<strong>1</strong>posts" in (tmp_path / "sheet.html").read_text("utf-8")
