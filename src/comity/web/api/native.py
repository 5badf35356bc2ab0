"""The native API."""

import base64
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from comity.detect.detector import Detector
from comity.detect.spans import censored
from comity.errors import ComityError, InputError
from comity.types import MAX_NAME_LENGTH, MAX_TEXT_BYTES, Effort, Result
from comity.web.auth.access import BEARER, admit_to_score, offered_key, policy_for
from comity.web.auth.keys import Key
from comity.web.http.bodies import MAX_BODY_BYTES, MAX_DEPTH, MAX_TEXTS, parse_body
from comity.web.http.errors import Json, Refusal
from comity.web.service import Service, service_of
from comity.web.worker.backlog import CLIENT_SECONDS, TOTAL_SECONDS

if TYPE_CHECKING:
    from comity.images import ImageReader

router = APIRouter(tags=["Native"])
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class Texts(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"text": "what an idi0t"}]}
    )
    text: str | None = Field(None, description="One text, of up to 1 MB.")
    texts: Annotated[list[str], Field(fail_fast=True, max_length=MAX_TEXTS)] | None = Field(
        None, description="Or up to 1,000 texts."
    )
    effort: Effort | None = Field(None, description="Without it, the server's --effort.")
    language: Annotated[str, Field(max_length=64)] | None = Field(
        None, description="The language of the texts, such as hi. Without it, each is identified."
    )
    policy: Annotated[str, Field(max_length=64)] | None = Field(
        None, description="A named policy. Without it, the key's, or else the main one."
    )


class CheckRequest(Texts):
    name: Name | None = Field(None, description="Or one user name.")
    names: Annotated[list[Name], Field(fail_fast=True, max_length=MAX_TEXTS)] | None = Field(
        None, description="Or up to 1,000 user names."
    )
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
    policies: list[str] = Field(description="The named policies that a request may choose.")
    attributes: dict[str, dict[str, str]] = Field(
        description="The model and the label that answer each attribute of the Perspective API."
    )
    limits: dict[str, int]


@router.post("/v1/check", response_model=Result | Results, dependencies=[BEARER])
async def check(request: Request) -> Response:
    """Scores, evidence and the policy's verdict. Offsets count code points. Nothing is stored.

    The body may also be an image itself, with a Content-Type such as image/png.
    """
    service, key = _admitted(request)
    if request.headers.get("content-type", "").startswith("image/"):
        query = request.query_params
        options = {
            "image_languages": query.getlist("image_languages"),
            **{name: query.get(name) for name in ("effort", "language", "policy")},
        }
        asked = CheckRequest.model_validate(options)
        return await _check_image(service, key, asked, await service.bodies.read(request))
    asked = CheckRequest.model_validate(await parse_body(await service.bodies.read(request)))
    _require_one(asked.text, asked.texts, asked.name, asked.names, asked.image)
    if asked.image is not None:
        return await _check_image(service, key, asked, _from_base64(asked.image))
    if asked.name is None and asked.names is None:
        return _reply(asked.text, await _check_texts(service, key, asked))
    names = asked.names or [] if asked.name is None else [asked.name]
    detector = _detector(service, key, asked)
    results = await service.scorer.check_names(detector, names, asked.language)
    service.metrics.checked_names(results)
    return _reply(asked.name, results)


@router.post("/v1/censor", response_model=Censored | CensoredTexts, dependencies=[BEARER])
async def censor(request: Request) -> Response:
    """Each text with its spans masked, if it is flagged. Nothing is stored."""
    service, key = _admitted(request)
    asked = CensorRequest.model_validate(await parse_body(await service.bodies.read(request)))
    _require_one(asked.text, asked.texts)
    results = await _check_texts(service, key, asked)
    masked = ({"text": censored(each, asked.mask), "flagged": each.flagged} for each in results)
    quick = sum(len(span.text) for each in results for span in each.spans) < 2000
    return _reply(asked.text, list(masked) if quick else await run_in_threadpool(list, masked))


@router.get("/v1/model", dependencies=[BEARER])
async def model(request: Request) -> ModelFacts:
    """The model and the thresholds in service, and the limits of a request."""
    service, key = _admitted(request)
    live = service.live
    detector, sources = live.at_effort(None, policy_for(key, None)), live.attributes.sources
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
        policies=list(policy.policies) if policy else [],
        attributes={
            name: {"model": source.detector.model.manifest.name, "label": source.label}
            for name, source in sources.items()
        },
        limits={
            "text_bytes": MAX_TEXT_BYTES,
            "name_characters": MAX_NAME_LENGTH,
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
    """Requests and their times, and flags and scores by language, in Prometheus's format."""
    service, _ = _admitted(request, counted=False)
    report = await run_in_threadpool(service.metrics.report)
    return Response(report, media_type=CONTENT_TYPE_LATEST)


def _admitted(request: Request, counted: bool = True) -> tuple[Service, Key | None]:
    return service_of(request), admit_to_score(request, offered_key(request), counted)


def _detector(service: Service, key: Key | None, asked: Texts) -> Detector:
    return service.live.at_effort(asked.effort, policy_for(key, asked.policy))


def _require_one(*inputs: object) -> None:
    if sum(each is not None for each in inputs) != 1:
        raise Refusal(422, 'Give one input, such as {"text": "..."} or {"texts": ["...", "..."]}')


async def _check_texts(service: Service, key: Key | None, asked: Texts) -> list[Result]:
    texts = asked.texts or [] if asked.text is None else [asked.text]
    detector = _detector(service, key, asked)
    results = await service.scorer.check(detector, texts, asked.language)
    service.metrics.checked(results, detector.main_label)
    return results


def _reply(single: str | None, answers: list[Any]) -> Response:
    return Json({"results": answers} if single is None else answers[0])


def _from_base64(image: str) -> bytes:
    try:
        return base64.b64decode(image.rpartition("base64,")[2])
    except ValueError:
        raise Refusal(400, "image is not base64: encode the bytes of the file") from None


async def _check_image(
    service: Service, key: Key | None, asked: CheckRequest, image: bytes
) -> Response:
    from comity.images import ImageTooLargeError

    detector, languages = _detector(service, key, asked), asked.image_languages or []
    try:
        found = await service.scorer.read_image(
            lambda: _image_reader(*languages).check(image, detector, asked.language)
        )
    except ComityError as error:  # 424: the server lacks Pillow, Tesseract or a language pack.
        code = 400 if isinstance(error, InputError) else 424
        raise Refusal(413 if isinstance(error, ImageTooLargeError) else code, str(error)) from None
    service.metrics.checked([found.result], detector.main_label)
    return Json(found.to_dict())


@lru_cache(16)
def _image_reader(*languages: str) -> "ImageReader":
    from comity.images import ImageReader

    return ImageReader(list(languages) or None)


DIRECT = {"/v1/check": check, "/v1/censor": censor}
BODIES: dict[str, type[BaseModel]] = {"/v1/check": CheckRequest, "/v1/censor": CensorRequest}
