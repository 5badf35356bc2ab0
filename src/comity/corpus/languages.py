"""The language of each post, as the bundled model identifies it."""

from dataclasses import replace
from functools import cache

import polars as pl

from comity.corpus.scripts import prose_of
from comity.data.cells import language_tags
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.models.loading import load_model
from comity.wording import setting

_MOST_CHARACTERS = 2000


@cache
def _identifier() -> Detector:
    model = load_model("general")  # The encoder is slow, and has no say in the language.
    return Detector(model.with_manifest(replace(model.manifest, routings={})))


def identify(texts: pl.Series) -> pl.Series:
    return _identifier().score(prose_of(texts).str.head(_MOST_CHARACTERS))["language"]


def check_known(languages: list[str]) -> None:
    known = _identifier().model.manifest.languages
    for language in languages:
        if not is_among(pl.Series(known), [language]).any():
            raise InputError(
                f"Comity cannot recognise the language {language!r}: use {setting('script')}, or "
                f"{setting('language_column')} if the export names languages; "
                f"it knows {', '.join(known)}"
            )


def is_among(tags: pl.Series, languages: list[str]) -> pl.Series:
    """`hi` takes in `hi-Latn` and `hi_IN`."""
    plain = pl.Series(language_tags(tags), dtype=pl.String) + "-"
    starts = [f"{tag}-" for tag in language_tags(pl.Series(languages))]
    return pl.select(pl.any_horizontal(map(plain.str.starts_with, starts))).to_series()
