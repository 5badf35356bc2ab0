"""The native API."""

import base64
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from comity.detect.spans import censored
from comity.errors import ComityError, InputError
from comity.types import MAX_TEXT_BYTES, Effort, Result
from comity.web.auth.access import BEARER, admit_to_score, offered_key
from comity.web.http.bodies import MAX_BODY_BYTES, MAX_DEPTH, MAX_TEXTS, parse_aside
from comity.web.http.errors import Json, Refusal
from comity.web.service import Service, service_of
from comity.web.worker.backlog import CLIENT_SECONDS, TOTAL_SECONDS

if TYPE_CHECKING:
    from comity.images import ImageReader

router = APIRouter(tags=["Native"])


class Texts(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"text": "what an idi0t"}]}
    )
    text: str | None = Field(None, description="One text, of up to 1 MB.")
    texts: Annotated[list[str], Field(fail_fast=True, max_length=MAX_TEXTS)] | None = Field(
        None, description="Or up to 1,000 texts."
    )
    effort: Effort | None = Field(None, description="Without it, the server's --effort.")


class CheckRequest(Texts):
    image: str | None = Field(None, description="Or an image in base64, whose words are read.")
    image_languages: Annotated[list[str], Field(fail_fast=True, max_length=20)] | None = Field(
        None, description="The languages in the image. Without it, all that are installed."
    )


class CensorRequest(Texts):
    mask: str = Field("*", max_length=2, description="Stands for each character of a span.")


class Results(BaseModel):
    results: list[Result]


class Censored(BaseModel):
    text: str
    flagged: bool


class CensoredTexts(BaseModel):
    results: list[Censored]


class ModelFacts(BaseModel):
    name: str
    terms: str = Field(description="The terms of use that the model's card gives.")
    kind: str
    effort: Effort = Field(description="What a request gets unless it names another.")
    fingerprint: str = Field(description="Changes when the model, the policy or the effort does.")
    labels: list[str]
    main_label: str | None
    languages: dict[str, list[str]] = Field(description="The labels measured in each language.")
    thresholds: dict[str, float | bool] = Field(description="False switches a label off.")
    language_thresholds: dict[str, dict[str, float | bool]]
    attributes: dict[str, dict[str, str]] = Field(
        description="The model and the label that answer each attribute of the Perspective API."
    )
    limits: dict[str, int]


@router.post("/v1/check", response_model=Result | Results, dependencies=[BEARER])
async def check(request: Request) -> Response:
    """Scores, evidence and the policy's verdict. Offsets count code points. Nothing is stored.

    The body may also be an image itself, with a Content-Type such as image/png.
    """
    service = _admitted(request)
    if request.headers.get("content-type", "").startswith("image/"):
        query = request.query_params
        options = {
            "image_languages": query.getlist("image_languages"),
            "effort": query.get("effort"),
        }
        asked = CheckRequest.model_validate(options)
        return await service.bodies.answer(request, partial(_check_image, service, asked))
    return await service.bodies.answer(request, partial(_check, service))


@router.post("/v1/censor", response_model=Censored | CensoredTexts, dependencies=[BEARER])
async def censor(request: Request) -> Response:
    """Each text with its spans masked, if it is flagged. Nothing is stored."""
    service = _admitted(request)
    return await service.bodies.answer(request, partial(_censor, service))


@router.get("/v1/model", dependencies=[BEARER])
async def model(request: Request) -> ModelFacts:
    """The model and the thresholds in service, and the limits of a request."""
    live = _admitted(request).live
    detector, sources = live.detector, live.attributes.sources
    manifest, policy = detector.model.manifest, detector.policy
    default = {manifest.main_label: manifest.threshold} if manifest.main_label else {}
    return ModelFacts(
        name=manifest.name,
        terms=live.terms,
        kind=manifest.kind,
        effort=detector.effort,
        fingerprint=detector.fingerprint,
        labels=list(manifest.labels),
        main_label=manifest.main_label,
        languages=manifest.measured,
        thresholds={**default, **(policy.thresholds if policy else {})},
        language_thresholds={k: dict(v) for k, v in policy.languages.items()} if policy else {},
        attributes={
            name: {"model": source.detector.model.manifest.name, "label": source.label}
            for name, source in sources.items()
        },
        limits={
            "text_bytes": MAX_TEXT_BYTES,
            "texts": MAX_TEXTS,
            "body_bytes": MAX_BODY_BYTES,
            "json_depth": MAX_DEPTH,
            "client_backlog_seconds": CLIENT_SECONDS,
            "total_backlog_seconds": TOTAL_SECONDS,
        },
    )


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def health() -> dict[str, str]:
    """It needs no key. The server does not listen until the model is warm."""
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=[BEARER])
async def metrics(request: Request) -> Response:
    """Requests, their times and the texts scored, in Prometheus's format."""
    report = await run_in_threadpool(_admitted(request, counted=False).metrics.report)
    return Response(report, media_type=CONTENT_TYPE_LATEST)


def _admitted(request: Request, counted: bool = True) -> Service:
    admit_to_score(request, offered_key(request), counted)
    return service_of(request)


async def _check(service: Service, body: bytes) -> Response:
    asked = CheckRequest.model_validate(await parse_aside(body))
    if asked.image is not None and asked.text is None and asked.texts is None:
        return await _check_image(service, asked, _from_base64(asked.image))
    return _reply(asked, await _check_texts(service, asked, asked.image))


async def _censor(service: Service, body: bytes) -> Response:
    asked = CensorRequest.model_validate(await parse_aside(body))
    results = await _check_texts(service, asked)
    masked = ({"text": censored(each, asked.mask), "flagged": each.flagged} for each in results)
    quick = sum(len(span.text) for each in results for span in each.spans) < 2000
    return _reply(asked, list(masked) if quick else await run_in_threadpool(list, masked))


async def _check_texts(service: Service, asked: Texts, image: str | None = None) -> list[Result]:
    if (asked.text is None) == (asked.texts is None) or image is not None:
        raise Refusal(422, 'Give one input: {"text": "..."} or {"texts": ["...", "..."]}')
    texts = asked.texts or [] if asked.text is None else [asked.text]
    results = await service.scorer.check(service.live.at_effort(asked.effort), texts)
    service.metrics.scored(len(results), sum(result.flagged for result in results))
    return results


def _reply(asked: Texts, answers: list[Any]) -> Response:
    return Json({"results": answers} if asked.text is None else answers[0])


def _from_base64(image: str) -> bytes:
    try:
        return base64.b64decode(image.rpartition("base64,")[2])
    except ValueError:
        raise Refusal(400, "image is not base64: encode the bytes of the file") from None


async def _check_image(service: Service, asked: CheckRequest, image: bytes) -> Response:
    from comity.images import ImageTooLargeError

    detector, languages = service.live.at_effort(asked.effort), asked.image_languages or []
    try:
        found = await service.scorer.read_image(
            lambda: _image_reader(*languages).check(image, detector)
        )
    except ComityError as error:  # 424: the server lacks Pillow, Tesseract or a language pack.
        code = 400 if isinstance(error, InputError) else 424
        raise Refusal(413 if isinstance(error, ImageTooLargeError) else code, str(error)) from None
    service.metrics.scored(1, found.result.flagged)
    return Json(found.to_dict())


@lru_cache(16)
def _image_reader(*languages: str) -> "ImageReader":
    from comity.images import ImageReader

    return ImageReader(list(languages) or None)


DIRECT = {"/v1/check": check, "/v1/censor": censor}
BODIES: dict[str, type[BaseModel]] = {"/v1/check": CheckRequest, "/v1/censor": CensorRequest}
