"""How far annotators agree: overall, by pair and by category, and where they do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from comity.arrays import Doubles, Places
from comity.corpus.agreement.coefficients import NO_OVERLAP, Figure, Level, cohen, pooled
from comity.corpus.agreement.ratings import Ratings
from comity.data.values import key_of
from comity.errors import InputError
from comity.wording import setting

MEASURES = {
    "raw_agreement": "Raw agreement",
    "cohen_kappa": "Cohen's kappa",
    "mean_pairwise_kappa": "Mean Cohen's kappa of the pairs",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
}
_MOST_PAIRS, _MOST_CATEGORIES, _BUSIEST = 200, 30, 1000
Figures = dict[str, Figure]


@dataclass(frozen=True)
class Pair:
    annotators: tuple[str, str]
    items: int
    raw_agreement: float
    kappa: Figure
    categories: Figures


@dataclass(frozen=True)
class Dispute:
    item: str
    agreement: float
    labels: dict[str, str]
    text: str | None


@dataclass(frozen=True)
class Agreement:
    """`categories` has the figures for giving each category or not, and `counts` its ratings."""

    items: int
    items_compared: int
    annotators: int
    ratings: int
    level: Level
    overall: Figures
    categories: dict[str, Figures]
    counts: dict[str, int]
    pairs: list[Pair]
    disputed: list[Dispute]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        sizes = ("items", "items_compared", "annotators", "ratings", "level")
        return {
            **_flat(self.overall),
            **{name: getattr(self, name) for name in sizes},
            "categories": {
                name: {"ratings": self.counts[name], **_flat(figures)}
                for name, figures in self.categories.items()
            },
            "pairs": [
                {"annotators": pair.annotators, "items": pair.items}
                | {"raw_agreement": pair.raw_agreement, **_flat({"cohen_kappa": pair.kappa})}
                | {"categories": {n: _flat({"cohen_kappa": k}) for n, k in pair.categories.items()}}
                for pair in self.pairs
            ],
            "disputed": list(map(vars, self.disputed)),
            "notes": self.notes,
        }


class Coded:
    """Ratings as numbers: `item`, `annotator` and `label` index the lists of their names."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.item, self.items = _numbered(frame["item"])
        self.annotator, self.annotators = _numbered(frame["annotator"])
        self.label, self.labels = _numbered(frame["label"].list.join(" + "))
        self.sets = frame["label"].gather(np.unique(self.label, return_index=True)[1]).to_list()

    def counts(self, labels: Places) -> sparse.csr_array:
        """How often each item got each label."""
        shape = len(self.items), labels.max(initial=0) + 1
        return sparse.csr_array((np.ones(len(labels), np.uint64), (self.item, labels)), shape)


def agreement(
    ratings: Ratings, level: Level = "nominal", order: Sequence[str] = (), disputes: int = 20
) -> Agreement:
    """`order` gives the labels from low to high, where they are not numbers."""
    coded, notes = Coded(ratings.frame), list(ratings.notes)
    counts = coded.counts(coded.label)
    compared = np.flatnonzero(counts.sum(axis=1) > 1)
    if lone := len(coded.items) - len(compared):
        notes.append(f"{lone:,} of the items have one rating, and count in no measure")
    shared = _shared_items(coded, notes)

    def measure(labels: Places, *scale: Any) -> tuple[Figures, list[Figure]]:
        kappas = [cohen(labels[one], labels[other]) for one, other in shared.values()]
        figures = pooled(coded.counts(labels)[compared], *scale) | _of_pairs(kappas, shared)
        return {name: figures[name] for name in MEASURES}, kappas

    tally = ratings.frame["label"].explode().drop_nulls().value_counts(name="ratings")
    often = dict(tally.sort("ratings", "label", descending=[True, False]).iter_rows())
    if len(often) > _MOST_CATEGORIES:
        notes.append(f"measured the {_MOST_CATEGORIES} commonest of {len(often):,} categories")
    by_category = {
        name: measure(np.array([name in own for own in coded.sets], np.intp)[coded.label])
        for name in list(often)[:_MOST_CATEGORIES]
    }
    overall, kappas = measure(coded.label, level, _scale(coded.labels, level, order))
    pairs = [
        Pair(
            names,
            len(one),
            float(np.mean(coded.label[one] == coded.label[other])),
            kappas[place],
            {category: own[place] for category, (_, own) in by_category.items()},
        )
        for place, (names, (one, other)) in enumerate(shared.items())
    ]
    return Agreement(
        items=len(coded.items),
        items_compared=len(compared),
        annotators=len(coded.annotators),
        ratings=len(coded.item),
        level=level,
        overall=overall,
        categories={name: figures for name, (figures, _) in by_category.items()},
        counts=often,
        pairs=pairs,
        disputed=_disputed(coded, compared, ratings.texts, disputes),
        notes=notes,
    )


def _numbered(names: pl.Series) -> tuple[Places, list[str]]:
    distinct = names.unique(maintain_order=True)
    places = names.cast(pl.Enum(distinct)).to_physical()
    return places.to_numpy().astype(np.intp), distinct.to_list()


def _shared_items(coded: Coded, notes: list[str]) -> dict[tuple[str, str], tuple[Places, Places]]:
    """For each pair of annotators, the ratings that each gave to the items that both rated."""
    places = np.arange(1, len(coded.item) + 1)
    shape = len(coded.annotators), len(coded.items)
    given = sparse.csr_array((places, (coded.annotator, coded.item)), shape)
    busiest = np.sort(np.argsort(-np.diff(given.indptr), kind="stable")[:_BUSIEST])
    rated = given[busiest].sign()
    overlaps = sparse.triu(rated @ rated.T, 1, "coo")
    if overlaps.nnz > _MOST_PAIRS or len(coded.annotators) > _BUSIEST:
        notes.append(
            f"compared only the {_MOST_PAIRS} pairs that share most, of the busiest raters"
        )
    shared = {}
    for place in np.lexsort((overlaps.col, overlaps.row, -overlaps.data))[:_MOST_PAIRS]:
        first, second = busiest[overlaps.row[place]], busiest[overlaps.col[place]]
        one, other = given[[first]], given[[second]]
        _, mine, theirs = np.intersect1d(one.indices, other.indices, return_indices=True)
        names = coded.annotators[first], coded.annotators[second]
        shared[names] = one.data[mine] - 1, other.data[theirs] - 1
    return shared


def _of_pairs(
    kappas: list[Figure], shared: dict[tuple[str, str], tuple[Places, Places]]
) -> Figures:
    """Cohen's kappa is of one pair. The mean weighs each pair by the items that it shares."""
    sizes = [len(one) for one, _ in shared.values()]
    known = [(k.value, size) for k, size in zip(kappas, sizes, strict=True) if k.value is not None]
    mean = Figure(None, reason=kappas[0].reason if kappas else NO_OVERLAP)
    if known:
        mean = Figure(fmean(*zip(*known, strict=True)))
    if len(kappas) > 1:
        reason = "it compares two annotators, and there are more; see the pairs and their mean"
        return {"cohen_kappa": Figure(None, reason=reason), "mean_pairwise_kappa": mean}
    return {"cohen_kappa": kappas[0] if kappas else mean, "mean_pairwise_kappa": mean}


def _scale(labels: list[str], level: Level, order: Sequence[str]) -> Doubles | None:
    if level == "nominal":
        if order:
            raise InputError(
                f"{setting('order')} is for labels on a scale: add {setting('level', 'ordinal')}"
            )
        return None
    places = {key_of(label): place for place, label in enumerate(order)}
    values = []
    for label in labels:
        try:
            values.append(places[key_of(label)] if order else float(label.replace(",", ".")))
        except (KeyError, ValueError):
            values.append(np.nan)
        if not np.isfinite(values[-1]):
            raise InputError(
                f"the label {label!r} has no place on the scale: "
                f"list every label with {setting('order')}, "
                f"as in {setting('order', ['low', 'medium', 'high'])}"
            )
    return np.array(values, float)


def _disputed(coded: Coded, items: Places, texts: dict[str, str], most: int) -> list[Dispute]:
    """By the share of an item's pairs of ratings that agree, and then by how many it has."""
    counts = coded.counts(coded.label)[items].astype(float)
    sizes = counts.sum(axis=1)
    shares = ((counts * counts).sum(axis=1) - sizes) / (sizes * (sizes - 1))
    disputes = []
    for place in np.lexsort((-sizes, shares))[: min(most, int((shares < 1).sum()))]:
        name, own = coded.items[items[place]], np.flatnonzero(coded.item == items[place])
        labels = {
            coded.annotators[coded.annotator[at]]: coded.labels[coded.label[at]] for at in own
        }
        disputes.append(Dispute(name, float(shares[place]), labels, texts.get(name)))
    return disputes


def _flat(figures: Figures) -> dict[str, Any]:
    return {name: figure.value for name, figure in figures.items()} | {
        "intervals": {name: figure.interval for name, figure in figures.items()},
        "reasons": {name: figure.reason for name, figure in figures.items() if figure.reason},
    }
