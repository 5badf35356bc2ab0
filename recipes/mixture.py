"""The rows that the compact network of a bundled model learns from."""

import itertools
import random
import re
from pathlib import Path

import polars as pl
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from wordfreq import top_n_list

from comity.arrays import sigmoid
from comity.types import LABELS
from recipes.background import background_rows
from recipes.corpora import LANGUAGES, holds_any
from recipes.noise import (
    among_kind_words,
    among_others,
    disguised,
    fragments,
    in_own_script,
    romanised,
)
from recipes.patterns import grammars
from recipes.rows import telling_words
from recipes.teacher import innocent_words, suspect_words
from recipes.transliteration import Tables

_PEOPLE = re.compile(r"\b(people|they|them|guys|friends|kids|fans|folks|parents|everyone)\b", re.I)
_PERSON = re.compile(r"\b(Alex|he|she|him|someone|somebody|a (?:friend|person|kid|fan|guy))\b")
_PATTERN_ROUTES = {"everyday": 0.0, "rude_insult": 0.0, "swearing": 0.2, "harmless": 0.5}  # Or 1.
MOST_ROWS, MOST_OTHER_ROWS = 30_000, 4000  # Of a language in a corpus, if it is one of ours or not.
WRITTEN_REPEATS = 3
REPEATED = ("macd", "olid", "stop-sr")  # Well labelled, and few beside the rest.
TEACHER_SHARE = 0.5  # Of a target that people gave too.


def mixture(
    rows: pl.DataFrame,
    taught: pl.DataFrame | None,
    tables: Tables,
    corpora: Path,
    work: Path,
    seed: int,
) -> pl.DataFrame:
    """`taught` holds the large teacher's logits for the texts."""
    rude = set(suspect_words(rows)) - {name.strip() for name in grammars()["en"].group_names()}
    telling = rude | set(telling_words(rows, 0.83)["word"])
    rows = _retag_english(rows.filter(split="train").sample(fraction=1, shuffle=True, seed=seed))
    most = pl.when(pl.col("language").is_in(LANGUAGES)).then(MOST_ROWS).otherwise(MOST_OTHER_ROWS)
    rows = rows.filter(
        (pl.row_index().over("corpus", "language") < most)
        | (pl.col("corpus") == "jigsaw-toxic")
        | "labelled"
    )
    patterns = pl.col("corpus") == "patterns"
    rows = rows.with_columns(
        router=_needs_encoder(rude), weight=pl.when(patterns).then(0.3).otherwise("weight")
    )
    calm = rows.filter(pl.col("abusive") == 0, pl.col("key").str.len_chars() < 160, ~patterns)
    background = background_rows(corpora, rude, seed).with_columns(router=0)
    parts = [background, _with_group_names(calm, seed)]
    parts.append(fragments(rows, telling, len(rows) // 40, seed).with_columns(language=None))
    parts.append(_with_innocent_words(calm, innocent_words(rude, work), seed))
    parts += _variants(rows, telling, calm, background, seed)

    written, rows = (
        rows.filter(corpus="written"),
        rows if taught is None else _distilled(rows, taught),
    )
    both_scripts = pl.concat(
        [written, rows.sample(fraction=0.15, seed=seed)], how="vertical_relaxed"
    )
    parts.append(rows.filter(pl.col("corpus").is_in(REPEATED)))
    parts += [rows, *[written] * (WRITTEN_REPEATS - 1), romanised(both_scripts, corpora, seed)]
    scarce = rows.filter(pl.col("corpus").is_in(["written", "dravidiancodemix", "ruhsold-fine"]))
    parts.append(in_own_script(scarce, tables).with_columns(language=None, weight=0.6))
    return pl.concat(parts, how="diagonal_relaxed")


def _distilled(rows: pl.DataFrame, taught: pl.DataFrame) -> pl.DataFrame:
    """The teacher answers what nobody was asked, and softens what a corpus's raters said."""
    chances = sigmoid(taught.select(LABELS).to_numpy())
    taught = pl.DataFrame(chances, [f"taught_{label}" for label in LABELS]).hstack(taught[["text"]])
    rows = rows.join(taught, on="text", how="left", maintain_order="left")
    share = (
        pl.when(pl.col("corpus").is_in(["written", "patterns"])).then(0).otherwise(TEACHER_SHARE)
    )
    return rows.with_columns(
        pl.coalesce(
            (1 - share) * pl.col(label) + share * pl.col(f"taught_{label}"),
            label,
            f"taught_{label}",
        )
        .cast(pl.Float32)
        .alias(label)
        for label in LABELS
    ).drop("^taught_.*$")


def _variants(
    rows: pl.DataFrame, telling: set[str], calm: pl.DataFrame, background: pl.DataFrame, seed: int
) -> list[pl.DataFrame]:
    """Short rows in disguise, and among other text.

    Only rows with a sure label are copied, or the network would learn the raters' slips by heart.
    """
    short = rows.filter(pl.col("key").str.len_chars().is_between(4, 70))
    written = pl.col("corpus").is_in(["written", "patterns"])
    abusive = short.filter(pl.col("abusive") > 0.9, written | holds_any(telling))
    clean = short.filter(pl.col("abusive") == 0, written | ~holds_any(telling))
    personal = abusive.filter(written, ~pl.col("group"))
    seeds = itertools.count(seed)

    def some(own: pl.DataFrame, share: float) -> pl.DataFrame:
        own = own.sample(int(share * len(rows)), with_replacement=True, seed=next(seeds))
        return own.with_columns(weight=0.6)

    hidden = pl.concat([some(abusive, 0.06), some(personal, 0.025), some(clean, 0.06)])
    blunt = personal.filter(holds_any(telling))
    diluted = [some(abusive, 0.01), some(blunt, 0.01), some(personal, 0.01), some(clean, 0.02)]
    english = personal.filter(language="en")
    sweetened = [
        some(abusive, 0.012),
        some(personal, 0.01),
        some(english, 0.008),
        some(clean, 0.01),
    ]
    return [
        among_kind_words(pl.concat(sweetened), rows, seed),
        disguised(hidden, seed, telling),
        among_others(
            pl.concat(diluted).with_columns(corpus=pl.lit("diluted"), weight=1, router=None),
            calm,
            4,
            seed,
        ),
        among_others(pl.concat([some(abusive, 0.005), some(clean, 0.005)]), background, 1, seed),
    ]


def _retag_english(rows: pl.DataFrame) -> pl.DataFrame:
    """Romanised corpora hold short English rows, from which "hello" would be learnt as Bangla."""
    common = pl.element().is_in(top_n_list("en", 8000)) | ~pl.element().str.contains(r"\p{L}")
    english = pl.col("key").str.split(" ").list.eval(common).list.all()
    retagged = pl.when(pl.col("language").str.ends_with("-Latn") & english).then(pl.lit("en"))
    return rows.with_columns(language=retagged.otherwise("language"))


def _needs_encoder(rude: set[str]) -> pl.Expr:
    """The encoder is needed for hate and threats that hold no rude word, and for their look-alikes.

    It is not needed for a row that a rude word flags anyway, nor for ordinary clean talk. Clean
    English prose that names a group is left open: subtle attacks look just like it.
    """
    swears = holds_any(rude)
    contrasts = pl.col("corpus").is_in(["dynahate", "hatemoji-build", "gahd"])
    tweets = pl.col("corpus").is_in(["tweeteval-emoji", "davidson"])
    statement = pl.col("group").fill_null(False) & (pl.col("language") == "en") & ~tweets
    subtle = (pl.max_horizontal("hate", "threat", "sexual") == 1) & (pl.col("profanity") == 0)
    return (
        pl.when(pl.col("corpus") == "patterns")
        .then(pl.col("kind").replace_strict(_PATTERN_ROUTES, default=1))
        .when(pl.col("corpus") == "written")
        .then(pl.when(subtle | pl.col("group")).then(1))
        .when(contrasts)
        .then(pl.when(~swears, pl.col("group") | (pl.col("hate") == 1)).then(1))
        .when(swears | ((pl.col("abusive") < 0.5) & ~statement))
        .then(0)
        .when((pl.col("group") & (pl.col("hate") > 0.5)) | (pl.col("threat") > 0.5))
        .then(1)
        .when(~pl.col("group").fill_null(False))
        .then(0)
    )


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
        parts.append(own.with_columns(pl.Series("text", texts), router=None))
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
