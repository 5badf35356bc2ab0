"""Perspective's messages. They check requests, and describe both directions to clients."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from comity.web.http.errors import first_fault
from comity.web.perspective.faults import invalid

T = TypeVar("T")
Many = Annotated[list[T], Field(fail_fast=True, max_length=1000)]
Language = Annotated[str, Field(max_length=50)]
_MAX_ATTRIBUTES = 50


class Message(BaseModel):
    """As in any JSON form of protocol buffers, a key has two spellings and null means unset."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, allow_inf_nan=False)


class TextEntry(Message):
    text: str | None = None
    type: str | None = None


class ArticleAndParentComment(Message):
    article: TextEntry | None = None
    parent_comment: TextEntry | None = None


class Context(Message):
    entries: Many[TextEntry] | None = None
    article_and_parent_comment: ArticleAndParentComment | None = None


class AttributeParameters(Message):
    score_type: str | None = None
    score_threshold: float | None = None


class Score(Message):
    value: float | None = None
    type: str | None = None


class SpanScore(Message):
    begin: int | None = None
    end: int | None = None
    score: Score | None = None


class AttributeScores(Message):
    summary_score: Score | None = None
    span_scores: Many[SpanScore] | None = None


class CommentRequest(Message):
    comment: TextEntry | None = None
    context: Context | None = None
    languages: Annotated[list[Language], Field(max_length=50)] | None = None
    client_token: str | None = None
    session_id: str | None = None
    community_id: str | None = None

    @field_validator("languages", mode="before")
    @classmethod
    def _one_stands_for_a_list(cls, languages: object) -> object:
        return [languages] if isinstance(languages, str) else languages


class AnalyzeCommentRequest(CommentRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"comment": {"text": "what an idiot"}, "requestedAttributes": {"TOXICITY": {}}}
            ]
        }
    )
    requested_attributes: (
        Annotated[
            dict[str, AttributeParameters | None], Field(fail_fast=True, max_length=_MAX_ATTRIBUTES)
        ]
        | None
    ) = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    do_not_store: bool | None = None


class AnalyzeCommentResponse(Message):
    attribute_scores: dict[str, AttributeScores] | None = None
    languages: list[str]
    detected_languages: list[str]
    client_token: str | None = None


class SuggestCommentScoreRequest(CommentRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "comment": {"text": "what an idiot"},
                    "attributeScores": {"TOXICITY": {"summaryScore": {"value": 1}}},
                }
            ]
        }
    )
    attribute_scores: (
        Annotated[dict[str, AttributeScores], Field(fail_fast=True, max_length=_MAX_ATTRIBUTES)]
        | None
    ) = None


class SuggestCommentScoreResponse(Message):
    client_token: str | None = None
    detected_languages: list[str]
    requested_languages: list[str] | None = None


M = TypeVar("M", bound=Message)


def read_message(kind: type[M], payload: Any) -> M:
    try:
        return kind.model_validate(payload)
    except ValidationError as error:
        raise invalid(f"Invalid JSON payload received. {first_fault(error)}") from None
