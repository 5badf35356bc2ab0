"""Replace people's names, wherever they stand, before any analysis reads them."""

import re
from collections.abc import Collection, Iterable, Iterator

import polars as pl

from comity.analytics.common.words import HANDLE, stop_words
from comity.analytics.links import names_of
from comity.analytics.preparing.inflection import inflected_names
from comity.lexicon.dictionary import dictionary_of
from comity.models.languages import identify
from comity.text.masking import EMAIL, mask
from comity.text.normalise import normalise
from comity.text.personal import Pseudonyms
from comity.types import UNKNOWN_LANGUAGE

Place = tuple[int, int, str]  # Where a name starts and ends, and the name.
_PEOPLE = ("author", "recipient", "parent_author", "source", "target")
_IDS = ("post_id", "thread_id", "match_id")
_FREE_TEXT = ("text", "community", "region")
_EMAIL = r"\w[\w.+%-]*@(?:[\w-]+\.)+[a-z]{2,}\b"
_LANGUAGES = [UNKNOWN_LANGUAGE, "en", "es", "pt", "fr", "it", "de", "nl", "id"]
_WORD, _BATCH = r"\w+", 10_000
_HANDLE, _IN_HASHTAG = re.compile(HANDLE), re.compile(r"#\w*$")


def rename(frame: pl.DataFrame, key: Pseudonyms) -> pl.DataFrame:
    """People, and the ids that lead back to their posts."""

    def hidden(column: pl.Series) -> pl.Series:
        values, prefix = column.drop_nulls().unique(), "u" if column.name in _PEOPLE else "p"
        return column.replace(values, pl.Series([key(v, prefix) for v in values], dtype=pl.String))

    names = [*_PEOPLE, *_IDS, *(["window"] if frame.schema.get("window") == pl.String else [])]
    return frame.with_columns(hidden(frame[name]) for name in names if name in frame.columns)


def hide_names(posts: pl.DataFrame, others: Iterable[pl.Series], key: Pseudonyms) -> pl.DataFrame:
    """The columns of free text, with pseudonyms for handles and names, and no addresses or phones.

    A known name is found in any letter case, as a whole word, inflected or inside a hashtag.
    """
    accounts = pl.concat([*posts["author", "recipient"], *others]).drop_nulls().unique().sort()
    owners = {name.lower(): name for name in accounts}
    owners |= names_of(posts, "display_name", "author", "handle")
    for name, owner in list(owners.items()):
        for part in name.split()[:4]:
            owners.setdefault(part.strip(".,"), owner)
    return pl.DataFrame(_hidden(posts[column], owners, key) for column in _FREE_TEXT)


def _hidden(column: pl.Series, owners: dict[str, str], key: Pseudonyms) -> pl.Series:
    column = column.str.replace_all(_EMAIL, EMAIL)  # First, since a domain may be someone's name.
    texts = column.drop_nulls().unique()
    lowered = texts.str.replace_all("İ", "I").str.to_lowercase()  # Keeps every offset.
    bare = _distinctive(owners)
    words = lowered.str.extract_all(_WORD).explode().drop_nulls().unique()
    forms = inflected_names(_distinctive(word for word in words if word not in owners), bare)
    owners = owners | {form: owners[name] for form, name in forms.items()}
    sought = pl.concat([bare, pl.Series(list(forms), dtype=pl.String)]).implode()
    found = pl.DataFrame({"text": texts, "lower": lowered}).with_columns(
        names=pl.col("lower").str.extract_many(sought, overlapping=True).list.unique()
    )
    found = found.filter((pl.col("names").list.len() > 0) | pl.col("text").str.contains(HANDLE))
    hidden = [
        _replace(text, _places(text, lower, names, forms, ordinary), owners, key)
        for (text, lower, names), ordinary in zip(
            found.iter_rows(), _ordinary_words(found, forms), strict=True
        )
    ]
    return mask(column.replace(found["text"], pl.Series(hidden, dtype=pl.String)))


def _distinctive(words: Iterable[str]) -> pl.Series:
    """Without single letters, function words and small numbers."""
    every = pl.Series(list(words), dtype=pl.String)
    plain = (every.str.len_chars() < 2) | every.is_in(stop_words("bill", "may", "will"))
    return every.filter(~plain & ~every.str.contains(r"^\d{1,4}$"))


def _ordinary_words(found: pl.DataFrame, forms: Collection[str]) -> Iterator[set[str]]:
    """For each text, the forms that are words of its language, if that does not decline names."""
    for part in found.iter_slices(_BATCH):
        languages = identify(normalise(part["text"].to_list()), _LANGUAGES)
        for names, place in zip(part["names"].to_list(), languages, strict=True):
            own = {name for name in names if name in forms}
            dictionary = dictionary_of(_LANGUAGES[place]) if own and place else None
            yield {form for form in own if dictionary and dictionary.lemma(form)}


def _places(
    text: str, lower: str, names: list[str], forms: Collection[str], ordinary: Collection[str]
) -> Iterator[Place]:
    """An `ordinary` form needs a capital: to hide "time" would give away who Tim is."""
    for handle in _HANDLE.finditer(lower):
        yield *handle.span(), handle[0].removeprefix("u/").lstrip("@")
    for name in names:
        start = -1
        while (start := lower.find(name, start + 1)) >= 0:
            end = start + len(name)
            before, after = lower[start - 1 : start], lower[end : end + 1]
            whole = not _joined(before, name[0]) and not _joined(name[-1], after)
            if name in forms:
                is_name = whole and (name not in ordinary or text[start].isupper())
            else:
                tagged = len(name) > 2 and _IN_HASHTAG.search(lower, max(start - 60, 0), start)
                is_name = whole or bool(tagged)
            if is_name:
                yield start, end, name


def _replace(text: str, places: Iterable[Place], owners: dict[str, str], key: Pseudonyms) -> str:
    pieces, done = [], 0
    for start, end, name in sorted(places, key=lambda place: (place[0], -place[1])):
        if start >= done:
            pieces += [text[done:start], key(owners.get(name, name))]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _joined(left: str, right: str) -> bool:
    """Whether two characters are in one word. From Thai on, scripts may leave out spaces."""
    return left.isalnum() and right.isalnum() and max(left, right) < "\u0e00"
