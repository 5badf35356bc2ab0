"""A project's agreement, by question."""

from functools import lru_cache
from typing import Any

import polars as pl
import sqlalchemy as sa

from comity.corpus.agreement.measure import Agreement, agreement
from comity.corpus.agreement.ratings import Ratings
from comity.review.annotation.projects import Project
from comity.review.annotation.schema import annotations, posts
from comity.review.annotation.scheme import UNUSABLE
from comity.review.store import Query, Store

_NAMES = pl.List(pl.String)


def by_question(store: Store, project: Project) -> dict[str, Agreement]:
    """Of the annotators alone, and without their marks of foreign or meaningless."""
    with store.read() as db:
        stamp = db.execute(_given(project, sa.func.count(), sa.func.max(annotations.c.time))).one()
    return _measured(store, project, tuple(stamp))


@lru_cache(16)
def _measured(store: Store, project: Project, stamp: object) -> dict[str, Agreement]:
    """`stamp` changes whenever a rating does."""
    item, answer = sa.cast(posts.c.id, sa.Text), sa.cast(annotations.c.answer, sa.Text)
    query = _given(project, item, annotations.c.annotator, answer)
    with store.read() as db:
        rows = db.execute(query.order_by(annotations.c.annotator, posts.c.id)).all()
    columns = dict.fromkeys(("item", "annotator", "answer"), pl.String)
    given = pl.DataFrame(list(map(tuple, rows)), columns, orient="row")
    questions = project.scheme.questions
    shape = pl.Struct({"label": pl.String, "choices": pl.Struct(dict.fromkeys(questions, _NAMES))})
    given = given.with_columns(pl.col("answer").str.json_decode(shape)).unnest("answer")
    given = given.filter(~pl.col("label").is_in(list(UNUSABLE)))
    asked = {"label": given.with_columns(pl.concat_list("label"))}
    for name, question in questions.items():
        chosen = pl.col("choices").struct.field(name).fill_null([])
        # An imported rating may leave out a question, which is not the same as choosing nothing.
        may_be_empty = pl.lit(question.several)
        if question.only_if_abusive:
            may_be_empty = pl.col("label") == project.scheme.clean
        asked[name] = given.filter(may_be_empty | (chosen.list.len() > 0)).with_columns(
            label=chosen
        )
    measured = {
        name: agreement(Ratings(frame), disputes=0) for name, frame in asked.items() if frame.height
    }
    return {name: result for name, result in measured.items() if result.items_compared}


def _given(project: Project, *columns: sa.ColumnElement[Any]) -> Query:
    answered = annotations.c.answer.is_not(None) & ~annotations.c.senior
    query = sa.select(*columns).select_from(annotations.join(posts))
    return query.where(posts.c.project_id == project.id, answered)
