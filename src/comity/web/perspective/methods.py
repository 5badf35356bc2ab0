"""The two methods, `analyze` and `suggestscore`, from a parsed body to an answer."""

import math
from itertools import accumulate, pairwise
from typing import Any, cast

from starlette.concurrency import run_in_threadpool

from comity.text.sentences import SENTENCE_END
from comity.types import MAX_TEXT_BYTES, Result
from comity.web.api.items import Suggestion, take_suggestion
from comity.web.auth.keys import Key
from comity.web.perspective.attributes import AttributeScorer, is_perspectives
from comity.web.perspective.faults import invalid, unsupported
from comity.web.perspective.messages import (
    AnalyzeCommentRequest,
    AttributeParameters,
    AttributeScores,
    CommentRequest,
    Context,
    Score,
    SuggestCommentScoreRequest,
    TextEntry,
    read_message,
)
from comity.web.service import Service

Answer = dict[str, Any]
_STRICT_BYTES = 20_480
_MAX_SPANS = 500
_NO_OPTIONS = AttributeParameters()


async def analyze(service: Service, payload: object) -> Answer:
    request, attributes = read_message(AnalyzeCommentRequest, payload), service.live.attributes
    strict = service.settings.strict
    text = _comment(request, _STRICT_BYTES if strict else MAX_TEXT_BYTES)
    if not (wanted := request.requested_attributes):
        raise invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    sources = {name: attributes.find(name) for name in wanted}
    for name, options in wanted.items():
        _check_attribute(name, sources[name])
        _check_score_type(name, (options or _NO_OPTIONS).score_type)

    pieces = [text]
    if request.span_annotations:
        quick = len(text) <= _STRICT_BYTES
        pieces = _sentences(text) if quick else await run_in_threadpool(_sentences, text)
    texts = [text, *pieces] if len(pieces) > 1 else pieces
    detectors = dict.fromkeys(source.detector for source in sources.values() if source)
    results = {d: await service.scorer.check(d, texts) for d in detectors or [attributes.own]}
    whole = next(iter(results.values()))[0]
    if attributes.own in results:
        service.metrics.scored(results[attributes.own][:1], attributes.own.main_label)
    else:  # A stand-in's scores would blur those of the model in service.
        service.metrics.scored([whole], None)

    detected = whole.language
    languages, scores = request.languages or [detected], {}
    offsets = list(pairwise(accumulate(map(_utf16_length, pieces), initial=0)))
    unanswered = {}
    for name, source in sources.items():
        if not source:
            unanswered[name] = languages
        elif strict and (lacking := [tag for tag in languages if not source.measured_in(tag)]):
            unanswered[name] = lacking
        elif not source.answers(own := results[source.detector][0].language, languages):
            unanswered[name] = [own]
        else:
            least = (wanted[name] or _NO_OPTIONS).score_threshold or 0
            if found := _scores(source, results[source.detector], offsets, least):
                scores[name] = found
    is_refused = unanswered and (strict or len(unanswered) == len(sources))
    if is_refused and not request.drop_unsupported_attributes:
        raise unsupported(*next(iter(unanswered.items())), request.languages or [], detected)
    return _present(
        attributeScores=scores,
        languages=languages,
        detectedLanguages=[detected],
        clientToken=request.client_token,
    )


async def suggest(service: Service, key: Key, payload: object) -> Answer:
    request, attributes = read_message(SuggestCommentScoreRequest, payload), service.live.attributes
    text, context = _comment(request, MAX_TEXT_BYTES), request.context or Context()
    if not request.attribute_scores:
        raise invalid("Missing attribute_scores")
    scores = {}
    for name, suggested in request.attribute_scores.items():
        _check_attribute(name, source := attributes.find(name))
        value = _suggested_value(name, suggested, _utf16_length(text))
        if source and source.detector is attributes.own:
            scores[source.label] = value
    (result,) = await service.scorer.check(service.live.at_effort("fast"), [text])
    pair = context.article_and_parent_comment
    parent = pair.parent_comment.text if pair and pair.parent_comment else None
    await take_suggestion(service, Suggestion(text, scores, parent, request.client_token), key)
    return _present(
        clientToken=request.client_token,
        detectedLanguages=[result.language],
        requestedLanguages=request.languages,
    )


def _comment(request: CommentRequest, limit: int) -> str:
    comment, context = request.comment or TextEntry(), request.context
    if not comment.text:
        raise invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if comment.type == "HTML":
        raise invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if comment.type not in (None, "TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT"):
        raise invalid("Unknown text type")
    if (size := len(comment.text.encode())) > limit:
        message = f"Comment text was too many bytes. Value ({size}) exceeded limit ({limit})."
        raise invalid(message, "COMMENT_TOO_LONG")
    if context and context.entries and context.article_and_parent_comment:
        raise invalid("Context can have either entries or article_and_parent_comment, not both.")
    return comment.text


def _check_attribute(name: str, source: AttributeScorer | None) -> None:
    if not source and not is_perspectives(name):
        raise invalid(f"Unknown requested attribute: {name}")


def _check_score_type(name: str, kind: str | None) -> None:
    if kind not in (None, "SCORE_TYPE_UNSPECIFIED", "PROBABILITY"):
        raise invalid(f"Requested score type {kind} is not supported by attribute {name}")


def _sentences(text: str) -> list[str]:
    """Pieces that add up to the text. Where there are very many, neighbours are joined."""
    first, last = len(text) - len(text.lstrip()), len(text)
    cuts = [end.end() for end in SENTENCE_END.finditer(text, first) if end.end() < last]
    step = math.ceil((len(cuts) + 1) / _MAX_SPANS)
    return [text[start:end] for start, end in pairwise([0, *cuts[step - 1 :: step], last])]


def _utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def _scores(
    source: AttributeScorer, results: list[Result], offsets: list[tuple[int, int]], least: float
) -> Answer | None:
    """The first result is the whole text's, and the last ones are those of its pieces."""
    values = source.scaled([cast(float, result.scores[source.label]) for result in results])
    if values[0] < least:
        return None
    spans = [
        {"begin": begin, "end": end, "score": {"value": value, "type": "PROBABILITY"}}
        for (begin, end), value in zip(offsets, values[-len(offsets) :], strict=True)
        if value >= least
    ]
    return _present(spanScores=spans, summaryScore={"value": values[0], "type": "PROBABILITY"})


def _suggested_value(name: str, suggested: AttributeScores, length: int) -> float:
    """The summary, or else the worst span."""
    spans = suggested.span_scores or []
    for span in spans:
        if span.begin is None or span.end is None or not 0 <= span.begin <= span.end <= length:
            raise invalid(f"Each span of {name} needs a begin and an end, within the comment")
    values = [_value(name, span.score) for span in spans]
    if not values and not suggested.summary_score:
        raise invalid(f"{name} needs a summary_score or span_scores")
    return _value(name, suggested.summary_score) if suggested.summary_score else max(values)


def _value(name: str, score: Score | None) -> float:
    if not score or score.value is None or not 0 <= score.value <= 1:
        raise invalid(f"Each score of {name} needs a value from 0 to 1")
    _check_score_type(name, score.type)
    return score.value


def _present(**fields: object) -> Answer:
    """Perspective leaves out a field that is empty."""
    return {name: value for name, value in fields.items() if value}
