"""Annotation projects: making them, labelling, settling, and following their progress."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import Form, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from comity.errors import InputError, MissingExtraError, needs_extra
from comity.review.annotation import projects, work
from comity.review.annotation.items import Item, Rating, merged_spans
from comity.review.annotation.projects import Project
from comity.review.annotation.scheme import SHIPPED, UNUSABLE, Answer, Scheme, parsed, read_scheme
from comity.review.schema import users
from comity.web.workbench.context import (
    MAX_UPLOAD_BYTES,
    Admin,
    Annotator,
    Field,
    Link,
    PageContext,
    Seen,
    WholeForm,
    page_router,
)

router = page_router(text_column="Column of texts", encoding="Encoding")
LINKS = (Link("Research", "Annotation", "/annotation", "annotator"),)
_DISPUTES_SHOWN = 10


class Upload(BaseModel):
    file: UploadFile
    text_column: str = ""
    encoding: str = ""


class NewProject(Upload):
    name: str
    scheme: str = "abcoser"
    scheme_file: UploadFile | None = None
    per_item: int = 2


@router.get("/annotation")
def overview(ctx: Annotator) -> Response:
    with ctx.store.read() as db:
        shown = [
            (project, projects.progress(db, project), work.answered(db, project, ctx.user.name))
            for project in projects.find(db)
            if ctx.user.id in project.people or ctx.user.may("admin")
        ]
    schemes = {name: read_scheme(path).title for name, path in SHIPPED.items()}
    return ctx.page("annotation.html", projects=shown, schemes=schemes)


@router.post("/annotation", max_body_size=MAX_UPLOAD_BYTES)
def create(ctx: Admin, form: Annotated[NewProject, Form()]) -> Response:
    if form.scheme_file and form.scheme_file.filename:
        with ctx.upload(form.scheme_file) as path:
            scheme = read_scheme(path)
    elif form.scheme in SHIPPED:
        scheme = read_scheme(SHIPPED[form.scheme])
    else:
        raise InputError(f"Choose one of the schemes {', '.join(SHIPPED)}, or upload your own")
    items = _uploaded(ctx, form, scheme)
    project = projects.create(ctx.store, form.name, scheme, form.per_item, items)
    return ctx.redirect(f"/annotation/{project.id}", "Now choose the project's people, below.")


@router.get("/annotation/{number}")
def follow(ctx: Annotator, number: int) -> Response:
    project = _project(ctx, number)
    if not (project.people.get(ctx.user.id) or ctx.user.may("admin")):
        raise HTTPException(403, "Only seniors and admins see the others' work")
    with ctx.store.read() as db:
        counts, answered = projects.progress(db, project), work.answered(db, project)
        disputed = projects.first_disputes(db, project, _DISPUTES_SHOWN)
        accounts = db.execute(sa.select(users).where(users.c.active).order_by(users.c.name)).all()
    agreement, missing = {}, None
    try:
        with needs_extra("research", "Measuring agreement"):
            from comity.review.annotation.figures import by_question
        agreement = by_question(ctx.store, project)
    except MissingExtraError as error:
        missing = str(error)
    return ctx.page(
        "annotation_project.html",
        project=project,
        counts=counts,
        answered=answered,
        accounts=accounts,
        agreement=agreement,
        missing=missing,
        disputed=disputed,
    )


@router.post("/annotation/{number}/settings")
def change(
    ctx: Admin,
    number: int,
    fields: WholeForm,
    per_item: Annotated[int, Form()],
    show_scores: Annotated[bool, Form()] = False,
    seen: Seen = "",
) -> Response:
    with ctx.store.read() as db:
        roles = {user: fields.get(f"person-{user}") for user in db.scalars(sa.select(users.c.id))}
    people = {user: role == "senior" for user, role in roles.items() if role}
    projects.change(ctx.store, _project(ctx, number), per_item, show_scores, people, seen)
    return ctx.redirect(f"/annotation/{number}", "Saved.")


@router.post("/annotation/{number}/import", max_body_size=MAX_UPLOAD_BYTES)
def add(ctx: Admin, number: int, form: Annotated[Upload, Form()]) -> Response:
    project = _project(ctx, number)
    items = _uploaded(ctx, form, project.scheme)
    added, ratings = projects.add(ctx.store, project, items), sum(len(i.ratings) for i in items)
    return ctx.redirect(f"/annotation/{number}", f"New items: {added:,}. Ratings: {ratings:,}.")


@router.get("/annotation/{number}/export")
def export(
    ctx: Admin,
    number: int,
    what: Literal["labels", "ratings", "spans", "tasks", "interface"] = "labels",
    suffix: Literal["csv", "xlsx", "jsonl", "parquet"] = "csv",
) -> Response:
    from comity.review.annotation import label_studio, tables
    from comity.tables import write_table

    project = _project(ctx, number)
    with ctx.store.read() as db:
        items = list(projects.load(db, project).values())
    folder = tempfile.TemporaryDirectory(prefix="export-", dir=ctx.store.folder)
    if what == "tasks":
        path = Path(folder.name, "tasks.json")
        path.write_text(label_studio.write_tasks(items), "utf-8")
    elif what == "interface":
        path = Path(folder.name, "interface.xml")
        path.write_text(label_studio.interface(project.scheme), "utf-8")
    else:
        path = Path(folder.name, f"{what}.{suffix}")
        write_table(tables.TABLES[what](project, items), path)
    return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


@router.post("/annotation/{number}/delete")
def delete(ctx: Admin, number: int) -> Response:
    projects.delete(ctx.store, _project(ctx, number))
    return ctx.redirect("/annotation", "The project is deleted.")


@router.get("/annotation/{number}/work")
def show_item(ctx: Annotator, number: int, item: int | None = None) -> Response:
    project, name = _project(ctx, number), ctx.user.name
    senior = _is_senior(ctx, project)
    item = work.next_item(ctx.store, project, name, senior) if item is None else item
    with ctx.store.read() as db:
        found = None if item is None else work.offered(db, project, item, name, senior)
        previous, later = work.neighbours(db, project, item, name)
        done = work.answered(db, project, name).get(name, 0)
    if item is not None and found is None:
        raise HTTPException(404, "This item is not yours to label")
    ratings = found.ratings if found else []
    own = [each for each in ratings if each.senior == senior and (senior or each.annotator == name)]
    others = [each for each in ratings if senior and not each.senior]
    return ctx.page(
        "annotation_item.html",
        project=project,
        senior=senior,
        number=item,
        previous=previous,
        later=later,
        done=done,
        text=found and found.text,
        answer=own[0].answer if own else None,
        others=others,
        spans=[span.model_dump() for span in merged_spans(own or others)],
        seen=found and work.version_of(found, name, senior),
        unusable=UNUSABLE,
        suggestion=found and project.show_scores and found.suggestion,
        result=found and project.show_scores and ctx.live.detector.check(found.text),
    )


@router.post("/annotation/{number}/work")
def take_answer(
    ctx: Annotator,
    number: int,
    fields: WholeForm,
    item: Annotated[int, Form()],
    label: Field,
    spans: Field = "[]",
    seen: Seen = "",
) -> Response:
    project = _project(ctx, number)
    choices = {name: fields.getlist(f"choice-{name}") for name in project.scheme.questions}
    try:
        given = {"label": label, "choices": choices, "spans": json.loads(spans)}
    except (ValueError, RecursionError):
        raise InputError("The spans cannot be read: reload the page") from None
    rating = Rating(ctx.user.name, parsed(Answer, given, "the answer"), _is_senior(ctx, project))
    work.answer(ctx.store, project, item, rating, seen)
    return ctx.redirect(f"/annotation/{number}/work")


def _project(ctx: PageContext, number: int) -> Project:
    with ctx.store.read() as db:
        for project in projects.find(db, number):
            if ctx.user.id in project.people or ctx.user.may("admin"):
                return project
    raise HTTPException(404, "You are in no such project")


def _is_senior(ctx: PageContext, project: Project) -> bool:
    if ctx.user.id not in project.people:
        raise HTTPException(403, "Add yourself to the project's people first")
    return project.people[ctx.user.id]


def _uploaded(ctx: PageContext, form: Upload, scheme: Scheme) -> list[Item]:
    from comity.review.annotation import label_studio, tables

    column, encoding = form.text_column.strip() or None, form.encoding.strip() or None
    with ctx.upload(form.file) as path:
        if path.suffix.lower() == ".json" and label_studio.has_tasks(path):
            items = label_studio.read_tasks(path, scheme, column)
        else:
            items = tables.read_items(path, scheme, column, encoding)
    if not items:
        raise InputError("The file has no row with a text: choose another")
    return items
