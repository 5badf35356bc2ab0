"""What every page shares: logins, roles, CSRF, templates, uploads and errors."""

import hashlib
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.datastructures import FormData
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException

from comity.errors import ComityError, InputError
from comity.review import accounts
from comity.review.accounts import TooManyGuessesError, User
from comity.review.stale import ConflictError, version
from comity.web.http.errors import refuse
from comity.web.http.prefix import public_address, with_public_addresses
from comity.web.service import service_of
from comity.wording import Wording, worded

COOKIE = "comity_login"
MAX_UPLOAD_BYTES = 200 << 20
_MAX_ANONYMOUS_BYTES = 16 << 10
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Link:
    """An entry of the navigation. `section` is Moderate, Improve, Research or Manage."""

    section: str
    title: str
    path: str
    role: str


class PageContext:
    """One request for a page."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.service = service_of(request)
        self.live, self.store = self.service.live, self.service.store
        self.token = request.cookies.get(COOKIE) or secrets.token_urlsafe(32)
        self.account, self._notice = accounts.logged_in(self.store, self.token)
        self.from_script = "x-csrf-token" in request.headers

    @property
    def user(self) -> User:
        if self.account is None:
            raise HTTPException(401, "Sign in to go on")
        return self.account

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf {self.token}".encode()).hexdigest()

    def links(self) -> list[Link]:
        links: list[Link] = self.request.app.state.links
        return [link for link in links if self.account and self.account.may(link.role)]

    def page(self, template: str, /, status: int = 200, **values: object) -> Response:
        notice = None if self.from_script else self._notice
        if notice:
            accounts.set_notice(self.store, self.token, None)
        html = _TEMPLATES.get_template(template).render(values, ctx=self, notice=notice)
        return HTMLResponse(with_public_addresses(self.service.settings, html), status)

    def redirect(self, path: str, notice: str | None = None) -> Response:
        """`notice` appears once, at the top of the next page."""
        if notice:
            accounts.set_notice(self.store, self.token, notice)
        path = public_address(self.service.settings, path)
        return JSONResponse({"location": path}) if self.from_script else RedirectResponse(path, 303)

    def download(self, name: str, content: str | bytes, media_type: str) -> Response:
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content, headers=headers, media_type=media_type)

    def confirm(self, question: str, seen: str) -> Response:
        """The page asks, and on a yes sends its form again with `seen`."""
        return JSONResponse({"confirm": question, "seen": seen})

    @contextmanager
    def upload(self, file: UploadFile) -> Iterator[Path]:
        """The file, under a safe form of its own name, until the block ends."""
        if not file.filename:
            raise InputError("Choose a file first")
        name = re.sub(r"[\x00-\x1f/\\:]", "_", file.filename).encode()[-200:]
        with tempfile.TemporaryDirectory(prefix="upload-", dir=self.store.folder) as folder:
            path = Path(folder, name.decode(errors="ignore").lstrip(".") or "upload")
            with path.open("wb") as saved:
                shutil.copyfileobj(file.file, saved)
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(f"{folder}/", "")) from error

    def refuse(self, status: int, message: str) -> Response:
        if self.from_script:
            return JSONResponse({"error": message}, status)
        if status == 401 and self.request.method == "GET":
            return self.redirect("/login?" + urlencode({"next": self.request.url.path}))
        return self.page("error.html", status, message=message, code=status)


class _PageRoute(APIRoute):
    wording: Wording

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(request: Request) -> Response:
            ctx = request.state.ctx = await run_in_threadpool(PageContext, request)
            try:
                if request.method not in ("GET", "HEAD"):
                    await _check_sender(ctx)
                with worded(self.wording):
                    response = await answer(request)
            except _MISTAKES as error:
                response = await run_in_threadpool(ctx.refuse, *_explain(error))
            finally:
                await request.close()
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            if ctx.token != request.cookies.get(COOKIE):
                secure = ctx.service.settings.url.startswith("https") or request.url.is_secure
                age, path = accounts.LOGIN_SECONDS, ctx.service.settings.prefix or "/"
                response.set_cookie(COOKIE, ctx.token, age, path=path, secure=secure, httponly=True)
            return response

        return handle


async def no_such_page(request: Request, error: Exception) -> Response:
    """A person gets a page, and a program the API's error."""
    if "text/html" not in request.headers.get("accept", ""):
        return refuse(error)
    ctx = await run_in_threadpool(PageContext, request)
    response = await run_in_threadpool(ctx.refuse, 404, "There is no page at this address")
    response.headers.update(HEADERS)
    return response


async def _check_sender(ctx: PageContext) -> None:
    request = ctx.request
    size = int(request.headers.get("content-length", 0))
    is_small = size <= _MAX_ANONYMOUS_BYTES and "transfer-encoding" not in request.headers
    if ctx.account is None and not is_small:
        raise HTTPException(401, "Sign in to go on")
    sent = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    if not secrets.compare_digest(str(sent).encode(), ctx.csrf.encode()):
        raise HTTPException(403, "This form is out of date: reload the page and try again")


_STATUSES: dict[type, int] = {ConflictError: 409, TooManyGuessesError: 429}
_MISTAKES = (ComityError, HTTPException, RequestValidationError, sa.exc.DataError, OverflowError)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return 400, f"Check the field '{first['loc'][-1]}': {first['msg']}"
    if isinstance(error, ComityError):
        return _STATUSES.get(type(error), 400), str(error)
    return 400, "A value is too large, or holds a character that cannot be stored"


def page_router(**fields: str) -> APIRouter:
    """Its routes check CSRF, send the security headers and show a ComityError to the user.

    `fields` has the label of the form's field for each setting that a message may name.
    """

    class Route(_PageRoute):
        wording = Wording("field", fields)

    return APIRouter(route_class=Route, include_in_schema=False)


def _needs(role: str | None) -> Any:
    async def admit(request: Request) -> PageContext:
        ctx: PageContext = request.state.ctx
        if role and not ctx.user.may(role):
            raise HTTPException(403, f"This needs the {role} role: ask an admin")
        return ctx

    return Depends(admit)


async def _form(request: Request) -> FormData:
    return await request.form()


Anyone = Annotated[PageContext, _needs(None)]
Annotator = Annotated[PageContext, _needs("annotator")]
Moderator = Annotated[PageContext, _needs("moderator")]
Admin = Annotated[PageContext, _needs("admin")]
Field = Annotated[str, Form()]
Seen = Field  # The version of what the form's page showed.
WholeForm = Annotated[FormData, Depends(_form)]  # For fields that are named at run time.


def visible(text: object) -> Markup:
    """Escaped, and with each character that would reorder the text shown by its number."""
    shown = _DIRECTION_MARKS.sub(
        lambda mark: f'<span class="control">U+{ord(mark[0]):X}</span>', escape(text)
    )
    return Markup(shown)


def _when(seconds: float) -> Markup:
    moment = datetime.fromtimestamp(seconds, UTC)
    return Markup('<time datetime="{0:%FT%TZ}">{0:%d %b %Y, %H:%M} UTC</time>').format(moment)


_TEMPLATES = Environment(
    loader=PackageLoader("comity.web.workbench"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["version"] = version
_TEMPLATES.filters |= {
    "visible": visible,
    "when": _when,
    "format_as": format,
    "number": lambda count: f"{count:,}",
    "percent": lambda share, digits=0: "–" if share is None else f"{share:.{digits}%}",
}
