"""Read a folder of corpora into one frame, by the rules in `corpora.toml`."""

import hashlib
import re
import tomllib
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from comity.text.normalise import normalise
from comity.types import LABELS

TABLE: dict[str, dict[str, Any]] = tomllib.loads(
    Path(__file__).with_name("corpora.toml").read_text("utf-8")
)
OPEN = [name for name, rules in TABLE.items() if rules.get("open")]
INDIC = ("hi", "ta", "te", "kn", "ml", "bn", "mr")
FIRST_LANGUAGES = ("en", "sr", *INDIC, *(f"{tag}-Latn" for tag in INDIC))
LANGUAGES = (*FIRST_LANGUAGES, *"ur ur-Latn ar es pt fr de it nl pl ru tr id vi zh ja ko".split())
SPANS = pl.List(pl.List(pl.Int64))

_SHARE = re.compile(r"share\(([\w.]+), '([^']*)'\)")
_PLACEHOLDERS = {
    r"<user>|\[USER\]|@?\bUSER\b|<USER>|@User\.IDX|\[(id|club)\d+\|[^]]*\]": "@user",
    r"<url>|\[URL\]|\bURL\b|<URL>|@url|\bhttp\b:?\s": "http://link ",
    r"\|LBR\||<LF>|<br>|\[linebreak\]|\[NEWLINE\]|<number>|(\\x[0-9a-f]{2})+|\\n|\b[QA]: ": " ",
    r"^Title:|<<\w+>>": "",
    r"\[NAME\]": "Alex",
    r"&amp;": "&",
}
_OWN_SCRIPT = (*INDIC, "mni", "ur", "gu", "ne")
_ENGLISH = r"(?i)\b(the|is|are|you|this|that|and|of|for|with|have|not|very|was|what|they|it)\b"


def read_corpora(folder: Path) -> pl.DataFrame:
    """Columns: corpus, split, text, hash, key, language, everyday, weight, spans, and each label.

    The split of a corpus that is kept wholly out of training is "unseen", or else "test".
    """
    rows = pl.concat(read_corpus(folder / name, rules) for name, rules in TABLE.items())
    rows = rows.filter(pl.col("key") != "")
    unseen = [*folder.glob("gametox/*.parquet"), *folder.glob("net-*/posts.parquet")]
    unseen += [
        path
        for path in folder.glob("*/test*.parquet")
        if path.parent.name not in TABLE and not path.parent.name.startswith(("roman-", "par-"))
    ]
    others = [keys(pl.read_parquet(path)["text"].fill_null("").to_list()) for path in unseen]
    held_out = pl.concat([rows.filter(pl.col("split") != "train")["key"], *others])
    training = pl.col("split") == "train"
    rows = rows.filter(~(training & pl.col("key").is_in(held_out.implode())))
    tested = rows.filter(split="test")["key"].implode()
    rows = rows.filter(~((pl.col("split") == "val") & pl.col("key").is_in(tested)))
    return rows.filter(~training | pl.struct("corpus", "key").is_first_distinct())


def allowed(rows: pl.DataFrame, model: str) -> pl.DataFrame:
    """The rows that a model may learn from."""
    closed = [name for name in TABLE if model == "open" and name not in OPEN]
    return rows.filter(~pl.col("corpus").is_in(closed))


def keys(texts: Sequence[str]) -> pl.Series:
    """Normalised forms, which are equal for texts that are duplicates."""
    words = normalise(texts)
    forms = (" ".join(words.of_text(text)) for text in range(len(texts)))
    return pl.Series("key", forms, pl.String).str.replace_all(r'[@/.,!?"] ?', "").str.strip_chars()


def holds_any(words: Iterable[str], key: pl.Series | None = None) -> pl.Expr:
    own = pl.col("key") if key is None else pl.lit(key)
    return own.str.split(" ").list.eval(pl.element().is_in(set(words))).list.any()


def text_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def stable_tenth(key: str) -> int:
    return zlib.crc32(key.encode()) % 10


def read_corpus(folder: Path, rules: dict[str, Any]) -> pl.DataFrame:
    files = {path.stem: path for path in sorted(folder.glob("*.parquet"))}
    rows = pl.concat(
        (pl.read_parquet(path).with_columns(file=pl.lit(stem)) for stem, path in files.items()),
        how="diagonal_relaxed",
    ).drop_nulls("text")
    if "where" in rules:
        rows = rows.filter(pl.sql_expr(rules["where"]))
    for name, expression in rules.get("derive", {}).items():
        rows = rows.with_columns(pl.sql_expr(expression).alias(name))
    text = pl.col("text")
    if "spans" not in rules:
        for placeholder, usual in _PLACEHOLDERS.items():
            text = text.str.replace_all(placeholder, usual)
    rows = rows.select(
        "file",
        *(_label(rows, rules.get(label)).alias(label) for label in LABELS),
        corpus=pl.lit(folder.name),
        text=text,
        hash=pl.col("text").map_elements(text_hash, pl.String),
        language=language_of(text),
        everyday=pl.lit(rules.get("everyday", False)),
        weight=pl.lit(rules.get("weight", 1), pl.Float32),
        spans=pl.col(rules["spans"]).cast(SPANS) if "spans" in rules else pl.lit(None, SPANS),
    )
    rows = rows.with_columns(keys(rows["text"].to_list()))
    strongest = pl.max_horizontal(LABELS[1:])
    abusive = pl.col("abusive").fill_null(pl.when(strongest > 0.5).then(strongest))
    return _split(rows, rules).with_columns(abusive)


def _label(rows: pl.DataFrame, expression: str | None) -> pl.Expr:
    if expression is None:
        return pl.lit(None, pl.Float32)
    for number, share in enumerate(list(_SHARE.finditer(expression))):
        rows = rows.with_columns(_share(rows, share[1], share[2]).alias(f"share_{number}"))
        expression = expression.replace(share[0], f"share_{number}", 1)
    labelled = rows.with_columns(pl.sql_expr(expression).cast(pl.Float32).alias("label_"))
    return pl.lit(labelled["label_"].fill_nan(None))


def _share(rows: pl.DataFrame, path: str, pattern: str) -> pl.Expr:
    column, _, field = path.partition(".")
    entry = pl.element().struct.field(field) if field else pl.element()
    nested = rows.head(1).select(pl.col(column).list.eval(entry)).dtypes[0] == pl.List(pl.List(str))
    entry = entry.list.join(" ") if nested else entry.cast(pl.String)
    return pl.col(column).list.eval(entry.filter(entry != "NL").str.contains(pattern)).list.mean()


def language_of(text: pl.Expr) -> pl.Expr:
    """The corpus's tag, with `-Latn` for romanised text, and `en` for English in Indic corpora."""
    prose = text.str.replace_all(r"@\w+|#\w+|https?://\S+", "")
    latin = prose.str.count_matches(r"\p{Latin}")
    romanised = pl.col("lang").is_in(_OWN_SCRIPT) & (
        latin > 3 * (prose.str.count_matches(r"[\p{L}\p{M}]") - latin)
    )
    english = prose.str.count_matches(_ENGLISH) * 8 > prose.str.count_matches(r"\S+")
    return (
        pl.when(romanised & english)
        .then(pl.lit("en"))
        .when(romanised)
        .then(pl.col("lang") + "-Latn")
        .otherwise("lang")
    )


def _split(rows: pl.DataFrame, rules: dict[str, Any]) -> pl.DataFrame:
    """Keep the published splits, and cut any that a language lacks by a hash of the text."""
    file = pl.col("file")
    published = (
        pl.when(file.str.starts_with("test"))
        .then(pl.lit("test"))
        .when((file == "val") & ("train" not in rules))
        .then(pl.lit("val"))
        .otherwise(pl.lit("train"))
    )
    rows = rows.with_columns(
        split=published, tenth=pl.Series([stable_tenth(key) for key in rows["key"]])
    )
    split, tongue = pl.col("split"), pl.col("language").str.strip_suffix("-Latn")
    for tenth, name in enumerate(("test", "val")):
        lacking = (split == name).sum().over(tongue) < (200 if name == "val" else 1)
        cut = (split == "train") & lacking & (pl.col("tenth") == tenth)
        rows = rows.with_columns(split=pl.when(cut).then(pl.lit(name)).otherwise(split))
    if rules.get("unseen"):
        rows = rows.with_columns(split.replace({"train": "unseen", "val": "unseen"}))
    return rows.drop("file", "tenth")
