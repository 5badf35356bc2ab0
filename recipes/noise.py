"""Other ways to write the same rows, clean ones too, so that none is itself a sign of abuse."""

import random
import re
from pathlib import Path

import polars as pl
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from wordfreq import top_n_list

from comity.text.disguise import disguise
from comity.text.normalise import normalise
from comity.train.augment import NOISE
from recipes.corpora import INDIC, holds_any, keys
from recipes.transliteration import Tables, romaniser

_KIND_WORDS = 60


def disguised(rows: pl.DataFrame, seed: int, telling: set[str] | None = None) -> pl.DataFrame:
    """Where a row holds any of the `telling` words, those are the ones disguised."""
    rng, texts = random.Random(seed), rows["text"].to_list()
    words = normalise(texts)
    for index, text in enumerate(texts):
        chosen = [
            text[words.starts[at] : words.ends[at]]
            for at, word in enumerate(words.of_text(index), words.firsts[index])
            if word in (telling or ())
        ]
        texts[index] = disguise(text, rng.choice(NOISE), rng, chosen or None)
    return rows.with_columns(pl.Series("text", texts)).drop("spans", strict=False)


def fragments(rows: pl.DataFrame, telling: set[str], count: int, seed: int) -> pl.DataFrame:
    """One to three words from everyday rows. Most short rows of a corpus are insults, so without
    these any word that stands alone would be taken for one."""
    rng, rows = random.Random(seed), rows.filter("everyday", pl.col("abusive") == 0)
    rows = rows.filter(pl.col("text").str.contains(" "), ~pl.col("group"))
    rows, texts = rows.sample(count, with_replacement=True, seed=seed), []
    for words in map(str.split, rows["text"]):
        start = rng.choices(range(len(words)), [len(word) ** 2 for word in words])[0]
        texts.append(" ".join(words[start : start + rng.choice([1, 1, 1, 2, 2, 3])]).strip(".,?!"))
    rows = rows.with_columns(pl.Series("text", texts, pl.String), weight=0.4)
    return rows.filter(~holds_any(telling, keys(texts))).drop("spans", strict=False)


def romanised(rows: pl.DataFrame, corpora: Path, seed: int) -> pl.DataFrame:
    """Those of the rows that are in an Indic script, in Latin letters."""
    rng, rows = random.Random(seed), rows.filter(pl.col("language").is_in(INDIC))
    texts = [
        romaniser(corpora, language).romanise(text, rng)
        for text, language in rows.select("text", "language").iter_rows()
    ]
    rows = rows.with_columns(pl.Series("text", texts, pl.String), pl.col("language") + "-Latn")
    return rows.drop("spans", strict=False)


def in_own_script(rows: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Those of the rows that are romanised, with each known word in its own script."""
    rows = rows.filter(pl.col("language").is_in(list(tables)))
    texts = [
        re.sub("[a-z]+", lambda word, own=tables[tag]: own.get(word[0], word[0]), text.lower())
        for text, tag in rows.select("text", "language").iter_rows()
    ]
    return rows.with_columns(pl.Series("text", texts, pl.String)).drop("spans", strict=False)


def among_others(rows: pl.DataFrame, others: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
    """Each row among clean texts of its language, so that what surrounds abuse cannot dilute it."""
    rng, texts = random.Random(seed), []
    others = others.filter(pl.col("abusive") == 0)
    anywhere = others.filter(pl.col("language").is_null())["text"].to_list()
    brief = others.filter(pl.col("text").str.len_chars() < 100)
    pools = dict(brief.group_by("language", maintain_order=True).agg("text").iter_rows())
    for text, language in rows.select("text", "language").iter_rows():
        pool = anywhere if anywhere and rng.random() < 0.3 else pools.get(language, [""])
        count = rng.randint(1, most)
        sentences = rng.choices(pool, k=count) if rng.random() < 0.7 else [rng.choice(pool)] * count
        sentences.insert(rng.randint(0, len(sentences)), text)
        texts.append(rng.choice([" ", ". "]).join(sentences))
    return rows.with_columns(pl.Series("text", texts)).drop("spans", strict=False)


def run_on(rows: pl.DataFrame, others: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each row inside a clean sentence of its language, as in chat without punctuation."""
    rng, texts = random.Random(seed), []
    others = others.filter(pl.col("abusive") == 0, pl.col("text").str.len_chars() < 120)
    pools = dict(others.group_by("language", maintain_order=True).agg("text").iter_rows())
    for text, language in rows.select("text", "language").iter_rows():
        calm = " ".join(rng.choices(pools.get(language, [""]), k=rng.choice([1, 1, 2])))
        words = (re.sub("[.?!।]", "", calm) if rng.random() < 0.5 else calm).split()
        place = rng.choice([0, len(words), *rng.choices(range(len(words) + 1), k=3)])
        words.insert(place, text.rstrip(".?!।") if rng.random() < 0.7 else text)
        texts.append(" ".join(words))
    return rows.with_columns(pl.Series("text", texts, pl.String)).drop("spans", strict=False)


def among_kind_words(rows: pl.DataFrame, others: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each row run on into words that are usually a sign of a harmless text in `others`."""
    rng, texts = random.Random(seed), []
    others = others.filter(pl.col("corpus") != "patterns").drop_nulls(["abusive", "language"])
    words = others.select("language", "abusive", word=pl.col("key").str.split(" ").list.unique())
    kindness = (pl.col("abusive").mean().over("language") - pl.col("abusive")).alias("kindness")
    ranked = (
        words.with_columns(kindness)
        .explode("word")
        .group_by("language", "word")
        .agg(pl.col("kindness").sum() / (pl.len() + 30) ** 0.8)
        .sort("kindness", "word", descending=True)
    )
    pools = dict(ranked.group_by("language").agg(pl.col("word").head(_KIND_WORDS)).iter_rows())
    polarity = SentimentIntensityAnalyzer().lexicon
    warm = [word for word in top_n_list("en", 2000) if polarity.get(word, 0) > 1.8]
    for text, language in rows.select("text", "language").iter_rows():
        pool = warm if language not in pools or rng.random() < 0.4 else pools[language]
        kind = rng.choices(rng.choices(pool, k=3), k=rng.randint(1, 7))
        kind.insert(rng.choice([0, 0, rng.randint(0, len(kind))]), text.rstrip(".!?"))
        texts.append(" ".join(kind))
    return rows.with_columns(pl.Series("text", texts, pl.String)).drop("spans", strict=False)
