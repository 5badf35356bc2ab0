"""Features of how a text is written, in any script."""

import polars as pl

_VOWELS = "aeiouyàáâãäåèéêëìíîïòóôõöùúûüаеёиоуыэюяіїє"
_INDIC = "\u0900-\u0d7f"
_SYLLABLE = rf"[{_VOWELS}]+|[\p{{L}}&&[{_INDIC}\p{{Han}}\p{{Hangul}}\p{{Hiragana}}\p{{Katakana}}]]"
_VIRAMA = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d]"
_SILENT_E = rf"[{_VOWELS}][b-df-hj-np-tv-xz]*[b-df-hj-km-np-tv-xz]e$|[aeiou]le$"
_LINK = r"(?i)\b(?:https?://|www\.)\S+"
_MENTION, _HASHTAG = r"\B@\w+", r"\B#\w*\p{L}\w*"
_PICTURE = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\x{FE0F}]?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*"
_SENTENCE = r"[\p{L}\p{N}](?:[^.!?।॥。！？؟۔\n]|\.\d)*"
_LONG_WORD = 6


def style_features(texts: pl.Series, words: pl.DataFrame, english: pl.Series) -> pl.DataFrame:
    """`words` has a `row` and a normalised `word`. In `english` rows a final e is silent."""
    word, length = pl.col("word"), pl.col("word").str.len_chars()
    silent = word.str.contains(_SILENT_E) & pl.lit(english).gather(pl.col("row"))
    syllables = _count(word, _SYLLABLE) - _count(word, _VIRAMA) - silent
    counts = (
        words.with_columns(syllables=syllables.clip(1))
        .group_by("row")
        .agg(
            pl.sum("syllables"),
            words=pl.len(),
            distinct=word.n_unique(),
            word_length=length.mean(),
            long=(length > _LONG_WORD).sum(),
        )
    )
    text, prose, count = pl.col("text"), pl.col("prose"), pl.col("words")
    rows = (
        texts.to_frame("text")
        .with_columns(row=pl.int_range(pl.len()), linkless=text.str.replace_all(_LINK, " "))
        .with_columns(prose=pl.col("linkless").str.replace_all(_MENTION, " "))
        .with_columns(sentences=_count(prose, _SENTENCE))
        .join(counts, "row", "left", maintain_order="left")
        .fill_null(0)
    )
    sentence_length = _share(count, pl.col("sentences"))
    ease = 206.835 - 1.015 * sentence_length - 84.6 * _share(pl.col("syllables"), count)
    return rows.select(
        characters=text.str.len_chars(),
        words=count,
        sentences="sentences",
        word_length="word_length",
        sentence_length=sentence_length,
        type_token_ratio=_share(pl.col("distinct"), count),
        reading_ease=pl.when(count > 0).then(ease).otherwise(0),
        lix=sentence_length + 100 * _share(pl.col("long"), count),
        capitals=_share(_count(prose, r"\p{Lu}"), _count(prose, r"\p{L}")),
        capital_words=_count(prose, r"\b\p{Lu}{2,}\b"),
        punctuation=_count(prose, r"\p{P}"),
        exclamations=_count(prose, "[!！]"),
        questions=_count(prose, "[?？؟]"),
        ellipses=_count(prose, r"\.{2,}|…"),
        quotes=_count(prose, '["“”„«»]'),
        digits=_count(prose, r"\d"),
        emoji=_count(text, _EMOJI),
        hashtags=_count(prose, _HASHTAG),
        mentions=_count(pl.col("linkless"), _MENTION),
        links=_count(text, _LINK),
    )


def _count(strings: pl.Expr, pattern: str) -> pl.Expr:
    return strings.str.count_matches(pattern).cast(pl.Int64)


def _share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return part / whole.clip(1)
