"""The named features as a scikit-learn transformer."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from comity.data.numbers import read_numbers
from comity.data.roles import DECISION, LABEL, among, is_id
from comity.errors import InputError
from comity.features.extract import Extractor, Options
from comity.tables.cells import to_column
from comity.tables.columns import find_column, find_text_column, unique_names
from comity.types import FilePath


class NamedFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer from texts, or a Polars or pandas frame, to named features.

    A frame's numeric `columns` follow the features, with NaN for unknown. By default those are
    its numeric columns, but for ids, labels and any that equals `y`. The other parameters are
    the options of `comity features`.
    """

    def __init__(
        self,
        word_lists: FilePath | Sequence[FilePath] = (),
        *,
        language: str | None = None,
        distance: int = 0,
        topics: int = 10,
        spacy: str | None = None,
        text_column: str | None = None,
        columns: Sequence[str] | None = None,
        random_state: int = 0,
    ) -> None:
        self.word_lists, self.language, self.distance = word_lists, language, distance
        self.topics, self.spacy, self.random_state = topics, spacy, random_state
        self.text_column, self.columns = text_column, columns

    def fit(self, X: Any, y: object = None) -> Self:
        texts, others = self._read(X)
        lists = self.word_lists
        paths = tuple(map(str, [lists] if isinstance(lists, str | os.PathLike) else lists))
        options = Options(paths, self.language, self.distance, self.topics, self.spacy)
        self.extractor_ = Extractor.learn(texts, options, self.random_state)
        labels = among(others, [*LABEL.usual, *DECISION.usual, "y"])
        numeric = [
            name
            for name, column in others.items()
            if column.dtype.is_numeric() or column.dtype == pl.Boolean
            if name not in labels and not is_id(name) and not _repeats(column, y)
        ]
        self.columns_ = numeric if self.columns is None else list(self.columns)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        texts, others = self._read(X)
        names = (find_column(others, name, (), "columns") for name in self.columns_)
        numbers = [read_numbers(others[name]).to_numpy() for name in names]
        return np.column_stack([self.extractor_.frame(texts).to_numpy(), *numbers])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([*unique_names(self.extractor_.names + self.columns_)], object)

    def _read(self, X: Any) -> tuple[list[str], dict[str, pl.Series]]:
        if isinstance(X, str | bytes):
            raise InputError("Expected many texts, and got one: pass a list")
        others = {}
        if hasattr(X, "columns"):
            cells = {str(name): X[name].to_list() for name in X.columns}
            wanted = self.text_column or (next(iter(cells)) if len(cells) == 1 else None)
            X = cells.pop(find_text_column(cells, wanted))
            for name, column in cells.items():
                known = [None if _missing(cell) else cell for cell in column]
                others[name] = to_column(known, as_text=False).alias(name)
        elif isinstance(X, np.ndarray) and X.shape[1:] == (1,):
            X = X[:, 0]
        texts = ["" if _missing(text) else text for text in X]
        if odd := [type(text).__name__ for text in texts if not isinstance(text, str)]:
            raise InputError(f"Expected texts, and got {odd[0]}: pass strings, or a frame")
        return texts, others


def _repeats(column: pl.Series, y: object) -> bool:
    targets = np.asarray([] if y is None else y)
    if not targets.size or targets.shape[:1] != (len(column),):
        return False
    return any(column.to_list() == own for own in targets.reshape(len(column), -1).T.tolist())


def _missing(cell: object) -> bool:
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT")
