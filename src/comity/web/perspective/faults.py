"""Perspective's errors. Clients match on their wording."""

from comity.web.auth.access import NoKey, TooFast
from comity.web.http.errors import Refusal

_SERVICE = "commentanalyzer.googleapis.com"
_TYPES = "type.googleapis.com/google"


def invalid(message: str, kind: str = "INVALID_REQUEST", **more: object) -> Refusal:
    detail = {"@type": f"{_TYPES}.commentanalyzer.v1alpha1.Error", "errorType": kind, **more}
    return Refusal(400, message, [detail])


def unsupported(attribute: str, lacking: list[str], requested: list[str], detected: str) -> Refusal:
    about: dict[str, object] = {"detectedLanguages": [detected], "attribute": attribute}
    return invalid(
        f"Attribute {attribute} does not support request languages: {', '.join(lacking)}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError=about
        | ({"requestedLanguages": requested} if requested else {}),
    )


def not_admitted(error: NoKey | TooFast) -> Refusal:
    if isinstance(error, NoKey) and error.offered:
        message = "API key not valid. Please pass a valid API key."
        return Refusal(400, message, [_reason("API_KEY_INVALID")])
    if isinstance(error, NoKey):
        return Refusal(403, "The request is missing a valid API key.")
    quota = _reason(
        "RATE_LIMIT_EXCEEDED",
        quota_limit_value=f"{error.rate * 60:.10g}",
        quota_limit="AnalyzeRequestsPerMinutePerProject",
        quota_metric=f"{_SERVICE}/analyze_requests",
        quota_location="global",
        consumer="projects/comity",
    )
    link = {"description": "Ask whoever runs this server for a higher limit.", "url": "/docs"}
    return Refusal(
        429,
        f"Quota exceeded for quota metric 'Analysis requests'. {error.detail}",
        [quota, {"@type": f"{_TYPES}.rpc.Help", "links": [link]}],
        error.headers,
    )


def _reason(reason: str, **metadata: str) -> dict[str, object]:
    return {
        "@type": f"{_TYPES}.rpc.ErrorInfo",
        "reason": reason,
        "domain": "googleapis.com",
        "metadata": {**metadata, "service": _SERVICE},
    }
