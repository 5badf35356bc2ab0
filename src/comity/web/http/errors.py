"""One envelope for every refusal, on every route. It is the one that Google's APIs use."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from comity.errors import InputError, TextTooLongError

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
    507: "RESOURCE_EXHAUSTED",
}
REFUSED = (HTTPException, InputError, ValidationError, RequestValidationError)


class Problem(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class Error(BaseModel):
    error: Problem


class Json(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return orjson.dumps(content)


class Refusal(HTTPException):
    def __init__(
        self,
        code: int,
        message: str,
        details: Sequence[Mapping[str, object]] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(code, message, headers)
        self.details = details


def refuse(error: Exception) -> Json:
    """The response to any of `REFUSED`."""
    if isinstance(error, ValidationError | RequestValidationError):
        error = Refusal(422, first_fault(error))
    elif not isinstance(error, HTTPException):
        error = Refusal(413 if isinstance(error, TextTooLongError) else 400, str(error))
    code, message = error.status_code, str(error.detail).encode(errors="replace").decode()
    problem = {"code": code, "message": message, "status": _STATUSES.get(code, "INVALID_ARGUMENT")}
    if isinstance(error, Refusal) and error.details:
        problem["details"] = error.details
    return Json({"error": problem}, code, error.headers)


def first_fault(error: ValidationError | RequestValidationError) -> str:
    """Where the fault is and what it is, without the input."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))[:200] or "The body"
    expected = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
    return f"{place}: {expected}"
