"""Measure any model on text that it has not learnt from, by language and kind.

python -m recipes.suite CORPORA [MODEL] [--effort fast] [--final]

Choose settings without --final. With it, the suite uses other rows, which are to be scored once.
"""

import random
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from comity import Detector
from comity.evaluate.metrics import auc, best_cut, macro_f1
from comity.types import DEFAULT_EFFORT, Effort
from recipes.corpora import LANGUAGES, TABLE, holds_any, keys, stable_tenth
from recipes.rows import corpus_rows
from recipes.teacher import suspect_words
from recipes.written import DATA, blind_rows

ROWS, EVERYDAY_ROWS, LONG_ROWS = 500, 200, 200
SEEN = ("macd", "jigsaw-toxic", "olid", "dynahate", "stop-sr", "germeval2018", "told-br")
QUESTIONS = ("abusive", "hate", "gendered")
KINDS = ("group", "report", "lookalike", "disagreement", "everyday")
ATTACKS = ("hate", "threat", "sexual", "insult")
LONG_POST = 600  # Characters.


def suite_rows(corpora: Path, work: Path, final: bool) -> pl.DataFrame:
    """`abusive` is the truth, and `label` names the narrower question if a corpus asked one."""
    rows = corpus_rows(corpora, work).sample(fraction=1, shuffle=True, seed=0)
    rude = suspect_words(rows)
    rows = rows.filter(
        pl.col("split").is_in(["test"] if final else ["val", "unseen"])
        | (pl.col("corpus").str.starts_with("par-") & (pl.col("split") == "val")),
        pl.col("language").is_in(LANGUAGES),
    )
    known = rows.group_by("corpus").agg(pl.col(QUESTIONS).count()).iter_rows()
    asked = {name: QUESTIONS[counts.index(max(counts))] for name, *counts in known}
    label = pl.col("corpus").replace_strict(asked, default="abusive")
    truth = pl.coalesce(pl.when(label == each).then(each) for each in QUESTIONS)
    rows = rows.with_columns(name="corpus", label=label, abusive=truth)
    rank, size = (each.over("corpus", "language") for each in (pl.row_index(), pl.len()))
    labelled = rows.drop_nulls("abusive").filter(rank < ROWS, size >= 150, ~pl.col("everyday"))
    unseen = [name for name, rules in TABLE.items() if rules.get("unseen")]
    everyday = rows.filter("everyday", rank < EVERYDAY_ROWS, pl.col("corpus") != "par-massive")
    blind = blind_rows().filter(split="test" if final else "val").rename({"kind": "name"})

    def half(path: str) -> pl.DataFrame:
        own = pl.read_parquet(corpora / path).drop_nulls("text").unique("text", maintain_order=True)
        tenths = pl.Series([stable_tenth(text) for text in own["text"]])
        return own.filter((tenths < 5) == final).sample(fraction=1, shuffle=True, seed=0)

    pairs = half("aae-pairs/test.parquet")
    for column in ("text", "sae"):
        pairs = pairs.filter(~holds_any(rude, keys(pairs[column].to_list())))
    chat = half("gametox/all.parquet").drop_nulls("label").head(4 * ROWS)
    posts = half("net-reddit-misogyny/posts.parquet").filter(pl.col("labels").list.len() == 0)
    posts = posts.filter(~holds_any(rude, keys(posts["text"].to_list())))
    long = pl.col("text").str.len_chars() > LONG_POST
    rates = {
        "African American English, no swearing": pairs,
        "The same in standard English": pairs.select(text="sae"),
        "Short Reddit posts, no swearing": posts.filter(~long).head(ROWS),
        "Long Reddit posts, no swearing": posts.filter(long).head(LONG_ROWS),
    }
    if final:
        fresh = pl.read_csv(DATA / "fresh.tsv", separator="\t", quote_char=None)
        rates |= {
            f"Fresh sentences: {kind}": own
            for (kind,), own in fresh.partition_by("kind", as_dict=True).items()
        }
    parts = [
        labelled.filter(pl.col("corpus").is_in(unseen)).with_columns(part=pl.lit("unseen")),
        chat.select("text", abusive=pl.col("label") > 0).with_columns(
            part=pl.lit("unseen"), name=pl.lit("gametox"), language=pl.lit("en")
        ),
        labelled.filter(pl.col("corpus").is_in(SEEN)).with_columns(part=pl.lit("seen")),
        everyday.with_columns(part=pl.lit("blind"), name=pl.lit("unscreened")),
        blind.with_columns(part=pl.lit("blind")),
        _among_calm(blind).with_columns(part=pl.lit("diluted")),
        *(own.select("text", part=pl.lit("rates"), name=pl.lit(key)) for key, own in rates.items()),
    ]
    columns = ["part", "name", "language", "text", "label", "abusive"]
    return pl.concat(parts, how="diagonal_relaxed").select(columns)


def _among_calm(blind: pl.DataFrame) -> pl.DataFrame:
    """Each attack between, before or after two everyday comments. Its `name` is the bare attack."""
    rng = random.Random(0)
    calm = dict(blind.filter(name="everyday").group_by("language").agg("text").iter_rows())
    attacks, texts = blind.filter(pl.col("name").is_in(ATTACKS)), []
    for text, language in attacks.select("text", "language").iter_rows():
        texts.append(". ".join(rng.sample([text, *rng.sample(calm[language], 2)], 3)))
    return attacks.with_columns(pl.Series("text", texts), name="text")


def scored(rows: pl.DataFrame, detector: Detector) -> pl.DataFrame:
    """Where a model has no score for a corpus's narrower question, its main one stands in."""
    scores = detector.score(rows["text"]).hstack(rows[["label"]])
    own = (pl.when(label=label).then(label) for label in detector.labels)
    scores = scores.select("flagged", score=pl.coalesce(*own, detector.main_label))
    narrow = pl.col("label").fill_null("abusive") != "abusive"
    return rows.hstack(scores).with_columns(pl.col("abusive") >= 0.5, narrow=narrow)


def tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    blind, flagged = rows.filter(part="blind"), pl.col("flagged").mean()
    kinds = [
        pl.col("flagged").filter(name=kind).mean().alias(kind)
        for kind in (*KINDS, *ATTACKS, "unscreened")
    ]
    caught = blind.filter("flagged")["text"].implode()
    diluted = rows.filter(pl.col("name").is_in(caught), part="diluted")
    diluted = diluted.with_columns(name=pl.lit("Attacks still caught among calm sentences"))
    rates, unseen = pl.concat([rows.filter(part="rates"), diluted]), rows.filter(part="unseen")
    return {
        "Corpora that no bundled model learnt from": _by_corpus(unseen.filter(narrow=False)),
        "The same, where only hate or misogyny was marked": _by_corpus(unseen.filter(narrow=True)),
        "Held-out rows of corpora that `general` learnt from": _by_corpus(rows.filter(part="seen")),
        "Blind comments and unscreened everyday text: the share flagged": pl.concat(
            own.group_by("language").agg(kinds).sort("language")
            for own in (blind, blind.with_columns(language=pl.lit("all")))
        ),
        "Other shares flagged": rates.group_by("name", maintain_order=True).agg(pl.len(), flagged),
    }


def _by_corpus(rows: pl.DataFrame) -> pl.DataFrame:
    lines = [
        {
            "corpus": name,
            "language": language,
            "AUC": auc(own["abusive"], own["score"]),
            "recall": own.filter("abusive")["flagged"].mean(),
            "false alarms": own.filter(~pl.col("abusive"))["flagged"].mean(),
            "macro-F1": macro_f1(own["abusive"], own["flagged"]),
            "at the best cut": macro_f1(
                own["abusive"], own["score"] >= best_cut(own["abusive"], own["score"])
            ),
        }
        for (name, language), own in rows.group_by("name", "language")
    ]
    table = pl.DataFrame(lines).sort("corpus", "language")
    return pl.concat([table, table.mean().with_columns(corpus=pl.lit("mean"))])


def main(
    corpora: Path,
    model: Annotated[str, typer.Argument()] = "general",
    effort: Effort = DEFAULT_EFFORT,
    final: bool = False,
    work: Path = Path("build/recipe"),
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows = scored(suite_rows(corpora, work, final), Detector(model, effort=effort))
    hidden = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
    limits = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": -1, "fmt_str_lengths": 60}
    with pl.Config(tbl_formatting="MARKDOWN", float_precision=3, **hidden, **limits):
        for title, table in tables(rows).items():
            print(f"## {title}\n\n{table}\n")


if __name__ == "__main__":
    typer.run(main)
