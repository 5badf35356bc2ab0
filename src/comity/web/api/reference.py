"""The API's reference page, drawn from its OpenAPI document, with nothing from the network."""

import json
from collections.abc import Mapping

from fastapi import APIRouter, FastAPI
from jinja2 import ChoiceLoader, Environment, PackageLoader
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse

from comity.web.service import root_url

_REFERENCE = "#/components/schemas/{model}"
_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("comity.web.api"), PackageLoader("comity.report")]),
    autoescape=True,
    trim_blocks=True,
)
_TEMPLATES.filters["json"] = json.dumps

router = APIRouter()


@router.get("/docs", include_in_schema=False)
def page(request: Request) -> HTMLResponse:
    template = _TEMPLATES.get_template("reference.html")
    return HTMLResponse(template.render(api=request.app.openapi(), root=root_url(request)))


def describe_bodies(app: FastAPI, bodies: Mapping[str, type[BaseModel]]) -> None:
    """Add to the OpenAPI document the bodies of the POST routes that read their own."""
    document = app.openapi()  # FastAPI keeps it, and serves this same object.
    for path, kind in bodies.items():
        schema = kind.model_json_schema(ref_template=_REFERENCE)
        document["components"]["schemas"] |= {**schema.pop("$defs", {}), kind.__name__: schema}
        content = {"schema": {"$ref": _REFERENCE.format(model=kind.__name__)}}
        body = {"required": True, "content": {"application/json": content}}
        document["paths"][path]["post"]["requestBody"] = body
