"""The language of each post, as the bundled model hears it."""

from dataclasses import replace
from functools import cache

import polars as pl

from comity.corpus.scripts import prose_of
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.models.loading import load_model
from comity.wording import setting

_ENOUGH = 2000  # Characters.


@cache
def _listener() -> Detector:
    model = load_model("general")  # The encoder is slow, and has no say in the language.
    return Detector(model.with_manifest(replace(model.manifest, routings={})))


def identify(texts: pl.Series) -> pl.Series:
    return _listener().score(prose_of(texts).str.head(_ENOUGH))["language"]


def check_known(languages: list[str]) -> None:
    known = _listener().model.manifest.languages
    for language in languages:
        if not is_among(pl.Series(known), [language]).any():
            raise InputError(
                f"Comity cannot recognise the language {language!r}: use {setting('script')}, or "
                f"{setting('language_column')} if the export names languages; "
                f"it knows {', '.join(known)}"
            )


def is_among(tags: pl.Series, languages: list[str]) -> pl.Series:
    """`hi` takes in `hi-Latn` and `hi_IN`."""
    plain = tags.str.strip_chars().str.to_lowercase().str.replace_all("_", "-") + "-"
    starts = [f"{language.lower().replace('_', '-')}-" for language in languages]
    return pl.select(pl.any_horizontal(map(plain.str.starts_with, starts))).to_series()
