"""The figures of a corpus's data sheet."""

import tomllib
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from comity.corpus.building.export import BATCH
from comity.corpus.datasheet.tree_cloud import TreeCloud, tree_cloud
from comity.corpus.languages import identify
from comity.corpus.scripts import prose_of, read_scripts
from comity.data.cells import language_tags
from comity.data.copies import group_copies
from comity.data.ids import accounts
from comity.data.roles import AUTHOR, LABEL, LANGUAGE, TIME
from comity.data.scheme import choose_scheme
from comity.data.values import read_values
from comity.errors import InputError, within
from comity.lexicon.files import read_lexicon
from comity.lexicon.keyness import compare, word_counts
from comity.lexicon.word_table import hashtags_in
from comity.tables import read_table
from comity.tables.cells import text_of
from comity.tables.times import parse_times
from comity.text import masking
from comity.wording import setting

ABUSIVE, OTHER, UNLABELLED, ALL = "abusive", "other", "unlabelled", "all"
SIGNIFICANT = 3.84  # G² at p = 0.05.
_SHOWN = 15


@dataclass(frozen=True)
class Columns:
    """Each field is the option of `comity corpus describe` of the same name."""

    text_column: str | None = None
    label_column: list[str] = field(default_factory=list)
    positive: list[str] = field(default_factory=list)
    clean: str | None = None
    author_column: str | None = None
    time_column: str | None = None
    day_first: bool | None = None
    language_column: str | None = None
    stop_words: Path | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Datasheet:
    """`posts` has a row for each, but not its text. `kind` is abusive, other, unlabelled or all."""

    name: str
    posts: pl.DataFrame
    guessed_languages: bool
    labels: pl.DataFrame
    vocabulary: pl.DataFrame
    hashtags: dict[str, pl.DataFrame]
    key_words: dict[str, pl.DataFrame]
    clouds: dict[str, TreeCloud]
    notes: list[str]


def describe(data: Path, chosen: Columns) -> Datasheet:
    table = read_table(data, text_column=chosen.text_column, encoding=chosen.encoding)
    cells, notes = table.frame.to_dict(), list(table.notes)
    written = cells.pop(table.text_column).fill_null("").str.normalize("NFC")
    with within(data):
        if written.is_empty():
            raise InputError("there are no rows; check the export that made it")
        kinds, labels = _labels(cells, chosen, len(written), notes)
        known = _known(cells, chosen, notes)
        texts = masking.mask(written)  # A data sheet is made to be passed round.
        prose = prose_of(texts)
        parts = [prose.slice(at, BATCH) for at in range(0, len(prose), BATCH)]
        guessed = "language" not in known
        if guessed:
            known["language"] = pl.concat(map(identify, parts))
    bare = texts.str.replace_all(masking.HANDLE, "").str.strip_chars()
    posts = pl.DataFrame(
        {
            "kind": kinds,
            "characters": bare.str.len_chars(),
            "copy": group_copies(texts.to_list()),
            "unmasked": texts != written,
            **known,
        }
    ).hstack(pl.concat(map(read_scripts, parts)))

    present = [kind for kind in (ABUSIVE, OTHER, UNLABELLED, ALL) if kind in kinds]
    by_kind = {kind: prose.filter(kinds == kind) for kind in present}
    counts = {kind: word_counts(own) for kind, own in by_kind.items()}
    vocabulary = pl.concat(counts.values()).group_by("word").agg(pl.sum("count"))
    key_words, abusive_words = {}, pl.Series(dtype=pl.String)
    if ABUSIVE in counts and OTHER in counts:
        keys = compare(counts[ABUSIVE], counts[OTHER])
        key_words = {
            ABUSIVE: keys.filter(pl.col("log_likelihood") > SIGNIFICANT).head(_SHOWN),
            OTHER: keys.filter(pl.col("log_likelihood") < -SIGNIFICANT).reverse().head(_SHOWN),
        }
        abusive_words = keys.filter(pl.col("simple_maths") > 3)["word"]
    stop = _stop_words(vocabulary, abusive_words, posts["language"], chosen)
    is_content = pl.col("word").str.contains(r"\p{L}") & ~pl.col("word").is_in(stop)
    clouds = {
        kind: tree_cloud(by_kind[kind].to_list(), counts[kind].filter(is_content))
        for kind in present
    }
    return Datasheet(
        data.name,
        posts,
        guessed,
        labels,
        vocabulary,
        {kind: _hashtags(own) for kind, own in by_kind.items()},
        key_words,
        {kind: cloud for kind, cloud in clouds.items() if cloud},
        notes,
    )


def _labels(
    cells: dict[str, pl.Series], chosen: Columns, rows: int, notes: list[str]
) -> tuple[pl.Series, pl.DataFrame]:
    """Each post's kind, and how many posts have each label."""
    names = [LABEL.require(cells, name) for name in chosen.label_column]
    names = names or LABEL.among(cells)[:1]
    told = chosen.positive or chosen.clean is not None
    if told and not names:
        LABEL.require(cells)
    values = [read_values(cells[name]) for name in names]
    tally = [
        (f"{each.column}: " * bool(names[1:] or key.isdecimal()) + each.names[key], count)
        for each in values
        for key, count in Counter(key for row in each.rows for key in row or ()).most_common()
    ]
    labels = pl.DataFrame(tally, {"label": pl.String, "posts": pl.Int64}, orient="row")
    kinds = pl.repeat(ALL, rows, eager=True)
    if not tally:
        notes.append(f"found no labels; {setting('label_column')} names them")
        return kinds, labels
    try:
        scheme = choose_scheme(values, chosen.positive, chosen.clean, binary=True)
    except InputError as error:
        if told:
            raise
        notes.append(f"cannot compare abusive posts with others, because {error}")
        return kinds, labels
    notes += filter(None, [scheme.reading()])
    abusive = scheme.encode(values)[:, 0]
    return pl.Series(np.select([abusive == 1, abusive == 0], [ABUSIVE, OTHER], UNLABELLED)), labels


def _known(cells: dict[str, pl.Series], chosen: Columns, notes: list[str]) -> dict[str, pl.Series]:
    """What the table itself says of each post."""
    known = {}
    if name := AUTHOR.find(cells, chosen.author_column):
        known["author"] = accounts(cells[name]).rank("dense")
    if name := LANGUAGE.find(cells, chosen.language_column):
        known["language"] = pl.Series(language_tags(cells[name]))
    if "chosen_by" in cells:
        known["chosen_by"] = text_of(cells["chosen_by"])
    if name := TIME.find(cells, chosen.time_column):
        try:
            times = parse_times(cells[name], chosen.day_first)
        except InputError as error:
            notes.append(f"left out the times, because {error}")
        else:
            if not times.elapsed and times.values.count():
                known["time"] = times.values
    return known


def _stop_words(
    vocabulary: pl.DataFrame, abusive_words: pl.Series, languages: pl.Series, chosen: Columns
) -> list[str]:
    """The user's, or the lists of the main languages; and for others, short and common words."""
    if chosen.stop_words:
        listed = [entry.lemma for entry in read_lexicon(chosen.stop_words)]
        return word_counts(listed)["word"].to_list()
    lists = tomllib.loads(files(__package__).joinpath("stop_words.toml").read_text("utf-8"))
    shares = languages.str.extract("^([a-z]*)").value_counts(normalize=True)
    main = [language for language, share in shares.iter_rows() if share >= 0.1]
    stop = word_counts(lists.get(language) for language in main)["word"].to_list()
    if main and set(main) <= lists.keys():
        return stop
    common = vocabulary.sort("count", "word", descending=True)["word"].head(100)
    short = common.filter((common.str.len_chars() <= 3) & ~common.is_in(abusive_words.to_list()))
    return stop + short.to_list()


def _hashtags(texts: pl.Series) -> pl.DataFrame:
    tags = pl.select(hashtags_in(pl.lit(texts))).to_series().list.unique().explode()
    counts = tags.drop_nulls().alias("hashtag").value_counts(name="posts")
    return counts.sort("posts", "hashtag", descending=[True, False]).head(_SHOWN)
