"""The rows that the compact network of a bundled model learns from."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import polars as pl
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from wordfreq import top_n_list

from comity.train.compact.examples import Examples
from comity.types import LABELS, UNKNOWN_LANGUAGE
from recipes.background import background_rows
from recipes.corpora import TABLE
from recipes.noise import disguised, telling_words
from recipes.sentences import grammars, written_rows
from recipes.teacher import innocent_words, suspect_words

_PEOPLE = re.compile(r"\b(people|they|them|guys|friends|kids|fans|folks|parents|everyone)\b", re.I)
_PERSON = re.compile(r"\b(Alex|he|she|him|someone|somebody|a (?:friend|person|kid|fan|guy))\b")
_RARE_LANGUAGE = 200
_WRITTEN_GATE = {
    "everyday": 0.0,
    "rude_insult": 0.0,
    "swearing": 0.2,
    "harmless": 0.5,
}  # Others: 1.


def mixture(rows: pl.DataFrame, corpora: Path, work: Path, seed: int) -> pl.DataFrame:
    written = written_rows(rows, 16, seed).filter(split="train")
    rows = _retag_english(rows)
    rude = set(suspect_words(rows)) - {name.strip() for name in grammars()["en"].group_names()}
    rows = _imply_clean_labels(rows.filter(split="train")).with_columns(gate=_corpus_gate(rude))
    written = written.with_columns(
        weight=0.6, gate=pl.col("kind").replace_strict(_WRITTEN_GATE, default=1)
    )
    calm = rows.filter(pl.col("abusive") == 0, pl.col("key").str.len_chars() < 160)
    background = background_rows(corpora, rude, seed).with_columns(gate=0)
    parts = [rows, written, background, _with_group_names(calm, seed)]
    parts.append(_with_innocent_words(calm, innocent_words(rude, work), seed))

    parts += _variants(
        pl.concat([rows, written], how="diagonal_relaxed"), rude, calm, background, seed
    )
    return pl.concat(parts, how="diagonal_relaxed")


def _variants(
    rows: pl.DataFrame, rude: set[str], calm: pl.DataFrame, background: pl.DataFrame, seed: int
) -> list[pl.DataFrame]:
    """Short rows in disguise, and among other text.

    Only rows with a sure label are copied, or the network would learn the raters' slips by heart.
    """
    short = rows.filter(pl.col("key").str.len_chars().is_between(4, 70))
    telling, written = rude | telling_words(rows), pl.col("corpus") == "written"
    abusive = short.filter(pl.col("abusive") > 0.9, written | _holds_any(telling))
    clean = short.filter(pl.col("abusive") == 0, written | ~_holds_any(telling))
    personal = abusive.filter(written, ~pl.col("group"))
    seeds = itertools.count(seed)

    def some(own: pl.DataFrame, share: float) -> pl.DataFrame:
        own = own.sample(int(share * len(rows)), with_replacement=True, seed=next(seeds))
        return own.with_columns(weight=0.6)

    hidden = pl.concat([some(abusive, 0.1), some(personal, 0.04), some(clean, 0.1)])
    blunt = personal.filter(_holds_any(telling))
    diluted = [some(abusive, 0.015), some(blunt, 0.02), some(personal, 0.015), some(clean, 0.03)]
    return [
        disguised(hidden, seed, telling),
        _among_others(
            pl.concat(diluted).with_columns(corpus=pl.lit("diluted"), weight=1, gate=None),
            calm,
            4,
            seed,
        ),
        _among_others(pl.concat([some(abusive, 0.005), some(clean, 0.005)]), background, 1, seed),
    ]


def _holds_any(words: set[str]) -> pl.Expr:
    return pl.col("key").str.split(" ").list.eval(pl.element().is_in(words)).list.any()


def to_examples(rows: pl.DataFrame) -> tuple[Examples, list[str]]:
    """The outputs are the labels, then the gate: whether the second reader is needed."""
    counts = rows["language"].drop_nulls().value_counts().filter(pl.col("count") >= _RARE_LANGUAGE)
    languages = [UNKNOWN_LANGUAGE, *sorted(set(counts["language"]) - {UNKNOWN_LANGUAGE})]
    wordless = ~pl.col("text").str.replace_all(r"@\w+", "").str.contains(r"\p{L}")
    language = pl.col("language").replace_strict(languages, range(len(languages)), default=-1)
    rated = [name for name, rules in TABLE.items() if "abusive" in rules and rules.get("offset", 1)]
    columns = rows.select(
        language=pl.when(wordless).then(0).otherwise(language.fill_null(-1)).cast(pl.Int32),
        source=pl.col("corpus").replace_strict(rated, range(1, len(rated) + 1), default=0),
    )
    targets = rows.select(pl.col(*LABELS, "gate").cast(pl.Float32)).to_numpy(order="c")
    examples = Examples(
        rows["text"].to_list(),
        targets,
        abusive=targets[:, 0],
        languages=columns["language"].to_numpy(),
        weights=rows["weight"].to_numpy().astype(np.float32),
        sources=columns["source"].to_numpy().astype(np.int32),
        spans=rows["spans"].to_list(),
    )
    return examples, languages


def _retag_english(rows: pl.DataFrame) -> pl.DataFrame:
    """Romanised corpora hold short English rows, from which "hello" would be learnt as Bangla."""
    common = pl.element().is_in(top_n_list("en", 8000)) | ~pl.element().str.contains(r"\p{L}")
    english = pl.col("key").str.split(" ").list.eval(common).list.all()
    retagged = pl.when(pl.col("language").str.ends_with("-Latn") & english).then(pl.lit("en"))
    return rows.with_columns(language=retagged.otherwise("language"))


def _corpus_gate(rude: set[str]) -> pl.Expr:
    """The reader is needed for hate and threats that hold no rude word, and for their look-alikes.

    It is not needed for a row that a rude word flags anyway, nor for ordinary clean talk. Clean
    English prose that names a group is left open: subtle attacks look just like it.
    """
    swears = _holds_any(rude)
    contrasts = pl.col("corpus").is_in(["dynahate", "hatemoji-build"])
    tweets = pl.col("corpus").is_in(["tweeteval-emoji", "davidson"])
    statement = pl.col("group").fill_null(False) & (pl.col("language") == "en") & ~tweets
    return (
        pl.when(contrasts)
        .then(pl.when(~swears, pl.col("group") | (pl.col("hate") == 1)).then(1))
        .when(swears | ((pl.col("abusive") < 0.5) & ~statement))
        .then(0)
        .when((pl.col("group") & (pl.col("hate") > 0.5)) | (pl.col("threat") > 0.5))
        .then(1)
        .when(~pl.col("group").fill_null(False))
        .then(0)
    )


def _imply_clean_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """A clean row has no other label either. With that said of every such row, a corpus that
    marks only `abusive` would teach that its language never holds an insult; so say it of a few."""
    implied = (pl.col("abusive") == 0) & (pl.row_index() % 8 == 0)
    return rows.with_columns(pl.col(LABELS[1:]).fill_null(pl.when(implied).then(0)))


def _with_group_names(calm: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Clean rows with a group's name swapped in, so that the name is no sign of abuse."""
    rng, polarity, parts = random.Random(seed), SentimentIntensityAnalyzer().polarity_scores, []
    for language, grammar in grammars().items():
        own = calm.filter(language=language)
        if language == "en":
            own = own.filter(pl.col("text").str.contains(f"{_PEOPLE.pattern}|{_PERSON.pattern}"))
            own = own.filter(pl.col("everyday") | (pl.col("corpus") == "jigsaw-toxic"))
            own = own.filter(pl.Series([polarity(text)["neg"] == 0 for text in own["text"]]))
        if own.is_empty():
            continue
        count = 20_000 if language == "en" else min(len(own) // 4, 1500)
        own, texts = own.sample(count, with_replacement=True, seed=seed), []
        for text in own["text"]:
            forms = [grammar.expand(form, [], rng) for form in grammar.pick_group(rng)[1]]
            if language == "en":
                swapped, found = _PEOPLE.subn(forms[0], text, 1)
                texts.append(swapped if found else _PERSON.sub(forms[1], text, 1))
            else:
                texts.append(_inserted(rng.choice(forms), text, rng))
        parts.append(own.with_columns(pl.Series("text", texts), gate=None))
    return pl.concat(parts).drop("spans")


def _with_innocent_words(calm: pl.DataFrame, innocent: list[str], seed: int) -> pl.DataFrame:
    rng = random.Random(seed)
    own = calm.filter("everyday", language="en").sample(
        5 * len(innocent), with_replacement=True, seed=seed
    )
    texts = [
        _inserted(word, text, rng) for word, text in zip(innocent * 5, own["text"], strict=True)
    ]
    return own.with_columns(pl.Series("text", texts))


def _inserted(word: str, text: str, rng: random.Random) -> str:
    words = text.split()
    words.insert(rng.randint(0, len(words)), word)
    return " ".join(words)


def _among_others(rows: pl.DataFrame, others: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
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
    return rows.with_columns(pl.Series("text", texts)).drop("spans")
