"""A project's agreement, by question."""

from collections.abc import Sequence

import polars as pl

from comity.corpus.agreement import Agreement, agreement
from comity.corpus.ratings import Ratings
from comity.review.annotation.items import Item
from comity.review.annotation.scheme import UNUSABLE, Scheme


def by_question(scheme: Scheme, items: Sequence[Item]) -> dict[str, Agreement]:
    """Of the annotators alone, and without their marks of foreign or meaningless."""
    given = [
        (item.name, name, answer)
        for item in items
        for name, answer, senior in item.ratings
        if not senior and answer.label not in UNUSABLE
    ]
    rated = pl.DataFrame(
        {"item": [row[0] for row in given], "annotator": [row[1] for row in given]}
    )
    labels = {"label": [[answer.label] for *_, answer in given]} | {
        name: [answer.choices.get(name, []) for *_, answer in given] for name in scheme.questions
    }
    return {
        name: agreement(
            Ratings(rated.with_columns(label=pl.Series(own, dtype=pl.List(str)))), disputes=0
        )
        for name, own in labels.items()
        if given
    }
