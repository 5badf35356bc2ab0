"""The discovery document, from which Google's clients build themselves."""

from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from comity.web.perspective import messages

_METHODS: dict[str, tuple[type[messages.Message], type[messages.Message]]] = {
    "analyze": (messages.AnalyzeCommentRequest, messages.AnalyzeCommentResponse),
    "suggestscore": (messages.SuggestCommentScoreRequest, messages.SuggestCommentScoreResponse),
}
_SCOPE = "https://www.googleapis.com/auth/userinfo.email"
_PARAMETERS = """
    key alt fields quotaUser callback $.xgafv access_token oauth_token uploadType upload_protocol
""".split()
_FORMATS = {"number": "float", "integer": "int32"}


def document(root: str) -> dict[str, Any]:
    """Clients send their calls to `root`, and not to where they found this."""
    parameters = {name: {"type": "string", "location": "query"} for name in _PARAMETERS}
    parameters["alt"]["default"] = "json"
    parameters["prettyPrint"] = {"type": "boolean", "location": "query"}
    methods = {
        name: {
            "id": f"commentanalyzer.comments.{name}",
            "path": f"v1alpha1/comments:{name}",
            "flatPath": f"v1alpha1/comments:{name}",
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "scopes": [_SCOPE],
            "request": {"$ref": request.__name__},
            "response": {"$ref": response.__name__},
        }
        for name, (request, response) in _METHODS.items()
    }
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "title": "Comity",
        "description": "Scores comments, and speaks the Perspective API's protocol.",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "basePath": "",
        "batchPath": "batch",
        "parameters": parameters,
        "schemas": _schemas(),
        "resources": {"comments": {"methods": methods}},
    }


@cache
def _schemas() -> dict[str, Any]:
    kinds = [kind for pair in _METHODS.values() for kind in pair]
    _, found = models_json_schema([(kind, "validation") for kind in kinds], ref_template="{model}")
    return {name: {"id": name, **_reduced(schema)} for name, schema in found["$defs"].items()}


def _reduced(schema: dict[str, Any]) -> dict[str, Any]:
    """Discovery knows a small part of JSON Schema, without null."""
    schema = schema.get("anyOf", [schema])[0]
    reduced = {key: schema[key] for key in ("type", "$ref") if key in schema}
    reduced |= {k: _reduced(schema[k]) for k in ("items", "additionalProperties") if k in schema}
    if "properties" in schema:
        reduced["properties"] = {name: _reduced(own) for name, own in schema["properties"].items()}
    if schema.get("type") in _FORMATS:
        reduced["format"] = _FORMATS[schema["type"]]
    return reduced
