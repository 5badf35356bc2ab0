"""Calibrate a bundled model, and set its early exit, on validation rows."""

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.evaluate.calibration import fit_logistic
from comity.evaluate.measure import LEAST_AUC
from comity.evaluate.metrics import auc
from comity.models.features import cut_windows, featurise
from comity.models.kinds.compact import Compact
from comity.models.manifest import Calibration, Manifest
from comity.models.model import Model
from comity.models.network import LONGEST_EXIT, NO_EARLY_EXIT, Weights, forward
from comity.text.normalise import normalise
from comity.types import LABELS
from recipes.corpora import LANGUAGES

OUR_OWN = ("written", "blind", "patterns")
ABUSIVE_SHARE = 0.32
MIX = {"real abuse": 3, "written abuse": 2, "real clean": 3, "written harmless": 3, "everyday": 4}
_LANGUAGE_ROWS = 2500
FEWEST_ROWS = 15  # Of each class, for a label to count as measured in a language.
EVERYDAY_FLAGGED, _EVERYDAY_ROWS = 0.018, 150
FLAGGED_LOST, ROUTED_LOST = 0.0005, 0.002  # The shares of abusive rows that may exit early.


def with_logits(rows: pl.DataFrame, model: Model) -> pl.DataFrame:
    """Adds the language that the model `heard`, and `LABEL_logit` for each label."""
    texts = rows["text"].to_list()
    prediction = model.predict(texts, normalise(texts))
    logits = pl.DataFrame(prediction.logits, [f"{label}_logit" for label in LABELS])
    heard = pl.Series("heard", model.manifest.languages).gather(prediction.languages)
    return rows.with_columns(heard, *logits)


def reference_mix(rows: pl.DataFrame) -> pl.DataFrame:
    """Weights that give each kind of row its share of MIX in each language.

    A corpus's clean rows were mostly collected for looking abusive, so they count for little.
    """
    abusive, ours = pl.col("abusive") >= 0.5, pl.col("corpus").is_in(OUR_OWN)
    stratum = (
        pl.when(abusive & ours).then(pl.lit("written abuse"))
        .when(abusive).then(pl.lit("real abuse"))
        .when(ours).then(pl.lit("written harmless"))
        .when("everyday").then(pl.lit("everyday"))
        .otherwise(pl.lit("real clean"))
    )  # fmt: skip
    rows = rows.drop_nulls("abusive").with_columns(stratum=stratum)
    count = pl.len().over("language", "stratum")
    weight = pl.col("stratum").replace_strict(MIX) / (count + 10)
    side = pl.when(abusive).then(ABUSIVE_SHARE).otherwise(1 - ABUSIVE_SHARE)
    size = pl.len().over("language").clip(upper_bound=_LANGUAGE_ROWS)
    rows = rows.with_columns(weight=weight)
    return rows.with_columns(
        pl.col("weight") * side * size / pl.col("weight").sum().over("language", abusive)
    )


def measured_labels(rows: pl.DataFrame) -> dict[str, list[str]]:
    """By language, the labels that the model ranks well.

    In our languages, a narrow label may also go by all our own rows together, since corpora have
    few rows of it, or define it otherwise than the guide.
    """

    def ranked_well(own: pl.DataFrame, label: str) -> bool | None:
        known = known_rows(own, label)
        truth = known[label].to_numpy() >= 0.5
        if min(truth.sum(), (~truth).sum()) < FEWEST_ROWS:
            return None
        return auc(truth, known[f"{label}_logit"].to_numpy()) >= LEAST_AUC

    rows = reference_mix(rows)
    ours = rows.filter(pl.col("corpus").is_in(OUR_OWN))
    together, measured = {label: ranked_well(ours, label) for label in LABELS}, {}
    for (language,), own in rows.sort("language").group_by("language", maintain_order=True):
        for label in LABELS:
            well = ranked_well(own, label)
            narrow = well is None or label != "abusive"
            if well or (narrow and language in LANGUAGES and together[label]):
                measured.setdefault(language, []).append(label)
    return {language: labels for language, labels in measured.items() if "abusive" in labels}


def calibrate(rows: pl.DataFrame, measured: dict[str, list[str]]) -> Calibration:
    mix = reference_mix(rows)
    scales, shifts, by_language = [], [], {tag: [0.0] * len(LABELS) for tag in measured}
    for column, label in enumerate(LABELS):
        tags = [tag for tag, labels in measured.items() if label in labels]
        own = known_rows(mix.filter(pl.col("language").is_in(tags or list(measured))), label)
        features = own.select(
            f"{label}_logit",
            pl.lit(1).alias("one"),
            *((pl.col("heard") == tag).alias(tag) for tag in tags),
        ).cast(pl.Float64)
        ridge = np.array([0.01, 0.01] + [5] * len(tags))
        scale, shift, *offsets = fit_logistic(
            features.to_numpy(), own[label].to_numpy(), own["weight"].to_numpy(), ridge
        )
        scales.append(round(float(scale), 4))
        shifts.append(round(float(shift), 4))
        for tag, offset in zip(tags, offsets, strict=True):
            by_language[tag][column] = round(float(offset), 4)
    shifted = pl.col("heard").replace_strict(
        {tag: own[0] for tag, own in by_language.items()}, default=0
    )
    logits = rows.select(pl.col("abusive_logit") * scales[0] + shifts[0] + shifted).to_series()
    for tag, excess in everyday_excess(rows, logits.to_numpy()).items():
        if tag in by_language:
            by_language[tag][0] = round(by_language[tag][0] - excess, 4)
    return Calibration(scales, shifts, by_language)


def everyday_excess(rows: pl.DataFrame, logits: Floats) -> dict[str, float]:
    """How far a language's logits of `abusive` must fall for its everyday text to be left alone.

    Some corpora mark far more than the labelling guide does, and so pull their language up.
    """
    calm = rows.with_columns(logit=logits).filter("everyday", pl.col("abusive") == 0)
    calm = calm.filter(pl.col("corpus") != "goemotions")  # Reddit has insults that no list finds.
    calm = calm.filter(pl.len().over("heard") >= _EVERYDAY_ROWS)
    tops = calm.group_by("heard").agg(pl.col("logit").quantile(1 - EVERYDAY_FLAGGED))
    return dict(tops.filter(pl.col("logit") > 0).iter_rows())


def known_rows(mix: pl.DataFrame, label: str) -> pl.DataFrame:
    """The rows where a label is known, weighted to keep abuse at its share of the mix."""
    abusive = pl.col("abusive") >= 0.5
    filled = mix.with_columns(
        pl.col(label).fill_null(pl.when(pl.col("abusive") == 0).then(0)),
        total=pl.col("weight").sum().over("language", abusive),
    ).drop_nulls(label)
    return filled.with_columns(
        pl.col("weight") * pl.col("total") / pl.col("weight").sum().over("language", abusive)
    )


def always_exiting(weights: Weights) -> Weights:
    return weights._replace(exit_cuts=-NO_EARLY_EXIT)


def early_exit(rows: pl.DataFrame, manifest: Manifest, weights: Weights) -> Floats:
    """The early logits of `abusive` and the router under which next to no abuse is lost."""
    rows = rows.filter(pl.col("abusive") >= 0.5)
    words = normalise(rows["text"].to_list())
    features, windows = featurise(words), cut_windows(words)
    early = forward(always_exiting(weights), features, windows, explain=False).logits
    routed = forward(weights, features, windows, explain=False).logits[:, -1] > 0
    flagged = Compact(manifest, weights).predict(rows["text"], words).logits.max(axis=1) > 0
    short, own = np.diff(words.firsts) <= LONGEST_EXIT, windows.firsts[:-1]
    early, routed = early[own], routed[own]
    abusive_cut = np.quantile(early[short & flagged, 0], FLAGGED_LOST)
    router_cut = np.quantile(
        np.where(early[:, 0] < abusive_cut, early[:, -1], 99)[short & routed], ROUTED_LOST
    )
    return np.array([abusive_cut, router_cut], np.float32)
