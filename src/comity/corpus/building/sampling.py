"""Choose the posts to annotate, and record how each was chosen."""

from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Flags, Places
from comity.corpus.building.export import BATCH
from comity.corpus.building.recipe import Recipe
from comity.detect.cost import steps
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.lexicon.files import read_lexicon
from comity.lexicon.matcher import Matcher
from comity.wording import setting


class Sampler:
    """Opens the lexicon and the model at once, so that a mistake shows before the work."""

    def __init__(self, recipe: Recipe) -> None:
        self._sizes, self._seed = recipe.sizes, recipe.seed
        self._matcher = matcher_of(recipe.lexicon, recipe)
        self._detector = None
        if {"score", "uncertain"} & self._sizes.keys():
            self._detector = Detector(recipe.model, effort=recipe.effort)
            if self._detector.main_label is None:
                raise InputError(
                    f"{recipe.model} has no score for abuse: name another {setting('model')}"
                )
        self.notes: list[str] = []

    def draw(self, texts: pl.Series, authors: pl.Series, allowed: Flags) -> pl.DataFrame:
        """`row`, `chosen_by` and `chosen_for`, in the order of the rows.

        The random rows are drawn first, so that they stay a fair sample of all those allowed.
        """
        left = np.flatnonzero(allowed)
        if not self._sizes:
            return pl.DataFrame({"row": left}).with_columns(chosen_by=pl.lit("all"))
        reasons = self._reasons(texts, authors, left)
        left = np.random.default_rng(self._seed).permutation(left)
        parts = []
        for method, size in self._sizes.items():
            reason = reasons[method].gather(left)
            places = reason.is_not_null().arg_true().to_numpy()
            if method in ("score", "uncertain"):
                scores = reason.to_numpy()
                ranks = -scores if method == "score" else abs(scores - 0.5)
                places, reason = np.argsort(ranks, kind="stable"), reason.cast(pl.Float64).round(3)
            places = places[:size]
            if len(places) < size:
                self.notes.append(f"{setting('sample')} {method}={size} found only {len(places):,}")
            part = {"row": left[places], "chosen_for": reason.gather(places).cast(pl.String)}
            parts.append(pl.DataFrame(part).with_columns(chosen_by=pl.lit(method)))
            left = np.delete(left, places)
        return pl.concat(parts).sort("row").select("row", "chosen_by", "chosen_for")

    def _reasons(self, texts: pl.Series, authors: pl.Series, rows: Places) -> dict[str, pl.Series]:
        """What speaks for each post under each method, or null where the method passes it by."""
        reasons = {"random": pl.repeat("", len(texts), eager=True)}
        if self._matcher:
            frame = pl.DataFrame({"term": _first_terms(self._matcher, texts), "author": authors})
            seed_word = pl.col("term").drop_nulls().first().over("author")
            timeline = frame.select(pl.when(pl.col("author").is_not_null()).then(seed_word))
            reasons |= {"lexicon": frame["term"], "timeline": timeline.to_series()}
        if self._detector:
            scores = np.zeros(len(texts), np.float32)
            for step in steps(self._detector, texts.str.len_chars().gather(rows).fill_null(0)):
                scored = self._detector.score(texts.gather(rows[step]))
                scores[rows[step]] = scored[str(self._detector.main_label)].fill_null(0)
            reasons |= dict.fromkeys(("score", "uncertain"), pl.Series(scores))
        return reasons


def matcher_of(words: Path | None, recipe: Recipe) -> Matcher | None:
    """The words are inflected where the corpus has only one language."""
    language = recipe.language[0] if len(recipe.language) == 1 else None
    return Matcher(read_lexicon(words), language) if words else None


def _first_terms(matcher: Matcher, texts: pl.Series) -> pl.Series:
    entries = np.full(len(texts), len(matcher.entries))
    for at in range(0, len(texts), BATCH):
        found = matcher.find(texts.slice(at, BATCH).to_list())
        rows, firsts = np.unique(found.texts, return_index=True)
        entries[at + rows] = found.entries[firsts]
    return pl.Series([*(entry.lemma for entry in matcher.entries), None], dtype=pl.String)[entries]
