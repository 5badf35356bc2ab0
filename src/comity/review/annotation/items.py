"""An item with its annotations, as it is imported, stored and exported."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from comity.review.annotation.scheme import Answer, Span

MOST_ITEMS = 200_000
# Among an item's `extra` columns, a model's suggestion.
MODEL_LABEL, MODEL_PROBABILITY, MODEL_NAME = "model_label", "model_probability", "model_labelled_by"


class Rating(NamedTuple):
    annotator: str
    answer: Answer
    senior: bool = False


@dataclass
class Item:
    """`name` is its id in the user's table, or empty. It has at most one senior's rating."""

    name: str
    text: str
    extra: dict[str, str | None] = field(default_factory=dict)
    ratings: list[Rating] = field(default_factory=list)

    @property
    def suggestion(self) -> tuple[str | None, ...]:
        """A model's label, its probability and the model's name, or nothing."""
        names = (MODEL_LABEL, MODEL_PROBABILITY, MODEL_NAME) if self.extra.get(MODEL_LABEL) else ()
        return tuple(map(self.extra.get, names))

    def add(self, rating: Rating) -> None:
        """It replaces the annotator's own earlier rating, and a senior's replaces any senior's."""
        self.ratings = [
            each
            for each in self.ratings
            if each.senior != rating.senior
            or not (each.senior or each.annotator == rating.annotator)
        ] + [rating]

    def state(self, per_item: int) -> str:
        """Annotators agree when they give the same label and choices. Their spans may differ."""
        if any(rating.senior for rating in self.ratings):
            return "settled"
        if len(self.ratings) < per_item:
            return "open"
        first, *others = ((each.answer.label, each.answer.choices) for each in self.ratings)
        return "agreed" if all(other == first for other in others) else "disputed"

    def deciding(self, per_item: int) -> Sequence[Rating]:
        """The ratings that make the final label: the senior's, or all if they agree."""
        if self.state(per_item) == "agreed":
            return self.ratings
        return [rating for rating in self.ratings if rating.senior]


def merged_spans(ratings: Sequence[Rating]) -> list[Span]:
    """Each place that anyone marked, with every detail from the first who gave it."""
    spans: dict[tuple[int, int], Span] = {}
    for span in (span for each in ratings for span in each.answer.spans):
        given = {name: value for name, value in spans.get((span.start, span.end), ()) if value}
        spans[span.start, span.end] = span.model_copy(update=given)
    return list(spans.values())
