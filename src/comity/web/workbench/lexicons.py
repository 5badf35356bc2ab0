"""Reviewing a lexicon's entries."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Form, HTTPException, Request, Response, UploadFile
from starlette.datastructures import FormData

from comity.errors import InputError
from comity.lexicon.entries import CATEGORIES, Entry, Sense
from comity.lexicon.files import read_lexicon, write_lexicon
from comity.lexicon.format_table import entry_cells, read_entry, read_sense, sense_cells
from comity.review import lexicons
from comity.review.policies import read_rules
from comity.web.workbench.serving import changing_policy
from comity.web.workbench.visit import Admin, Annotator, Link, Visit, page_router

router = page_router()
LINKS = (Link("Research", "Lexicons", "/lexicons", "annotator"),)
_PAGE = 50
_MAX_UPLOAD_BYTES = 50 << 20
_TYPES = {"csv": "text/csv", "xml": "application/xml", "ttl": "text/turtle"}
Field = Annotated[str, Form()]


async def _form(request: Request) -> FormData:
    return await request.form()


@router.get("/lexicons")
def all_lexicons(visit: Annotator) -> Response:
    return visit.page("lexicons.html", lexicons=lexicons.summaries(visit.store))


@router.post("/lexicons", max_body_size=_MAX_UPLOAD_BYTES)
def upload(
    visit: Admin, file: UploadFile, name: Field = "", language: Field = "", encoding: Field = ""
) -> Response:
    notes: list[str] = []
    with visit.upload(file) as path:
        entries = read_lexicon(path, language.strip(), encoding.strip() or None, notes.append)
    made = lexicons.create(visit.store, name.strip() or path.stem[:100], entries)
    told = [note.removeprefix(f"{path}: ") for note in notes[:3]]
    return visit.redirect(
        f"/lexicons/{made}", "; ".join([f"Entries read: {len(entries):,}", *told])
    )


@router.get("/lexicons/{lexicon}")
def one(visit: Annotator, lexicon: int, status: str = "", q: str = "", after: int = 0) -> Response:
    rows = lexicons.find(visit.store, lexicon, status, q[:200], after, _PAGE + 1)
    return visit.page(
        "lexicons-entries.html",
        lexicon=_summary(visit, lexicon),
        blocking=_is_blocking(visit, lexicon),
        rows=rows[:_PAGE],
        more=len(rows) > _PAGE,
        query={"status": status, "q": q, "after": after},
    )


@router.post("/lexicons/{lexicon}/delete")
def delete(visit: Admin, lexicon: int) -> Response:
    if _is_blocking(visit, lexicon):
        raise InputError("The policy in service blocks its entries: stop that first")
    lexicons.delete(visit.store, lexicon)
    return visit.redirect("/lexicons", "Deleted.")


@router.post("/lexicons/{lexicon}/block")
def block(visit: Admin, lexicon: int, on: Annotated[bool, Form()]) -> Response:
    """The policy gets a copy of the accepted entries, so that only an admin changes verdicts."""
    path = _served_copy(visit, lexicon)
    accepted = [row.entry for row in lexicons.find(visit.store, lexicon, "accepted")]
    if on and not accepted:
        raise InputError("Accept some entries first")
    with changing_policy(visit) as rules:
        others = [each for each in rules.get("lexicons", ()) if each["path"] != str(path)]
        rules["lexicons"] = others + [{"path": str(path)}] * on
        if on:
            write_lexicon([replace(entry, senses=()) for entry in accepted], path)
    told = f"Entries that now flag a text: {len(accepted):,}" if on else "It flags nothing now."
    return visit.redirect(f"/lexicons/{lexicon}", told)


@router.get("/lexicons/{lexicon}/download")
def download(
    visit: Annotator, lexicon: int, format: Literal["csv", "xml", "ttl"], status: str = ""
) -> Response:
    name = re.sub(r"[^\w.-]+", "-", _summary(visit, lexicon).name, flags=re.ASCII).strip("-.")
    entries = [row.entry for row in lexicons.find(visit.store, lexicon, status)]
    with tempfile.TemporaryDirectory(dir=visit.store.folder) as folder:
        write_lexicon(entries, path := Path(folder, f"{name or 'lexicon'}.{format}"))
        disposition = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=disposition, media_type=_TYPES[format])


@router.post("/lexicons/{lexicon}/decide")
def decide(
    visit: Annotator,
    lexicon: int,
    status: Field,
    number: Annotated[list[int] | None, Form()] = None,
    back: Field = "",
) -> Response:
    if not number:
        raise InputError("Tick some entries first")
    changed = lexicons.decide(visit.store, lexicon, number, status, visit.user.name)
    query = back if re.fullmatch(r"[\w%&=+.~/-]*", back, re.ASCII) else ""
    return visit.redirect(f"/lexicons/{lexicon}?{query}", f"Entries {status}: {changed:,}")


@router.post("/lexicons/{lexicon}/entries")
def add(visit: Annotator, lexicon: int, lemma: Field) -> Response:
    language = "".join(row.entry.language for row in lexicons.find(visit.store, lexicon, limit=1))
    entry = Entry(lemma.strip(), language, status="proposed")
    number = lexicons.add(visit.store, lexicon, entry, visit.user.name)
    return visit.redirect(f"/lexicons/{lexicon}/entries/{number}")


@router.get("/lexicons/{lexicon}/next")
def next_proposed(visit: Annotator, lexicon: int, after: int = 0) -> Response:
    return _go_on(visit, lexicon, after)


@router.get("/lexicons/{lexicon}/entries/{number}")
def entry_page(visit: Annotator, lexicon: int, number: int) -> Response:
    stored = _stored(visit, lexicon, number)
    return visit.page(
        "lexicons-entry.html",
        lexicon=_summary(visit, lexicon),
        stored=stored,
        cells=entry_cells(stored.entry),
        senses=[(sense, sense_cells(sense)) for sense in (*stored.entry.senses, Sense())],
        categories=CATEGORIES,
    )


@router.post("/lexicons/{lexicon}/entries/{number}")
def save(
    visit: Annotator,
    lexicon: int,
    number: int,
    revision: Annotated[int, Form()],
    form: Annotated[FormData, Depends(_form)],
    decision: Field = "",
) -> Response:
    old = _stored(visit, lexicon, number).entry
    entry = replace(_edited(old, form), status=decision or old.status)
    lexicons.edit(visit.store, lexicon, number, revision, entry, visit.user.name)
    if decision:
        return _go_on(visit, lexicon, number, f"{decision.capitalize()}: {entry.lemma!r}")
    return visit.redirect(f"/lexicons/{lexicon}/entries/{number}", "Saved.")


def _edited(old: Entry, form: FormData) -> Entry:
    """The form has one sense more than the entry, to fill in. Frequencies cannot be edited."""

    def cells(prefix: str, *names: str) -> dict[str, str]:
        values = {name: map(str, form.getlist(prefix + name)) for name in names}
        return {name: "|".join(own).replace("\r\n", "\n") for name, own in values.items()}

    lists = {name: own.replace("\n", "|") for name, own in cells("", "forms", "irregular").items()}
    new = read_entry(cells("", "lemma", "language", "pos") | lists)
    senses = []
    for place, before in enumerate((*old.senses, Sense())):
        names = "definition", "kind", "categories", "severity", "offensiveness", "links", "examples"
        sense = read_sense(cells(f"{place}-", *names), new.lemma)
        ticked = form.getlist(f"{place}-keep")
        kept = [each for at, each in enumerate(before.examples) if str(at) in ticked]
        sense = replace(sense, examples=(*kept, *sense.examples))
        if sense != Sense() and f"{place}-remove" not in form:
            senses.append(sense)
    new = replace(new, frequencies=old.frequencies, probability=old.probability, id=old.id)
    return replace(new, senses=tuple(senses))


def _go_on(visit: Visit, lexicon: int, after: int, notice: str | None = None) -> Response:
    """To the next proposed entry, round to the first, or else back to the list."""
    for start in (after, 0):
        for row in lexicons.find(visit.store, lexicon, "proposed", after=start, limit=1):
            return visit.redirect(f"/lexicons/{lexicon}/entries/{row.number}", notice)
    return visit.redirect(f"/lexicons/{lexicon}", "Every entry is decided.")


def _served_copy(visit: Visit, lexicon: int) -> Path:
    return visit.store.folder / f"lexicon-{lexicon}.csv"


def _is_blocking(visit: Visit, lexicon: int) -> bool:
    named = read_rules(visit.live.policy).get("lexicons", ())
    return any(each["path"] == str(_served_copy(visit, lexicon)) for each in named)


def _summary(visit: Visit, lexicon: int) -> lexicons.Summary:
    for summary in lexicons.summaries(visit.store, lexicon):
        return summary
    raise HTTPException(404, "There is no such lexicon")


def _stored(visit: Visit, lexicon: int, number: int) -> lexicons.Stored:
    for row in lexicons.find(visit.store, lexicon, after=number - 1, limit=1):
        if row.number == number:
            return row
    raise HTTPException(404, "There is no such entry")
