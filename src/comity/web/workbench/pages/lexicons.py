"""Reviewing a lexicon's entries."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, HTTPException, Response, UploadFile
from starlette.datastructures import FormData

from comity.detect.policy import Policy
from comity.detect.policy_files import Rules, read_rules
from comity.errors import InputError
from comity.lexicon.entries import CATEGORIES, Entry, Sense
from comity.lexicon.files import read_lexicon, write_lexicon
from comity.lexicon.formats.table import entry_cells, read_entry, read_sense, sense_cells
from comity.review import lexicons
from comity.review.tuning.policies import why_unblocked
from comity.web.workbench.context import (
    Admin,
    Annotator,
    Field,
    Link,
    PageContext,
    Seen,
    WholeForm,
    page_router,
)
from comity.web.workbench.serving import changing_policy
from comity.wording import listed

router = page_router(encoding="Encoding, if not UTF-8")
LINKS = (Link("Research", "Lexicons", "/lexicons", "annotator"),)
_PAGE = 50
_MAX_UPLOAD_BYTES = 50 << 20
_TYPES = {"csv": "text/csv", "xml": "application/xml", "ttl": "text/turtle"}


@router.get("/lexicons")
def all_lexicons(ctx: Annotator) -> Response:
    return ctx.page("lexicons.html", lexicons=lexicons.summaries(ctx.store))


@router.post("/lexicons", max_body_size=_MAX_UPLOAD_BYTES)
def upload(
    ctx: Admin, file: UploadFile, name: Field = "", language: Field = "", encoding: Field = ""
) -> Response:
    notes: list[str] = []
    with ctx.upload(file) as path:
        entries = read_lexicon(path, language.strip(), encoding.strip() or None, notes.append)
    made = lexicons.create(ctx.store, name.strip() or path.stem[:100], entries)
    told = [note.removeprefix(f"{path}: ") for note in notes[:3]]
    return ctx.redirect(f"/lexicons/{made}", "; ".join([f"Entries read: {len(entries):,}", *told]))


@router.get("/lexicons/{lexicon}")
def one(ctx: Annotator, lexicon: int, status: str = "", q: str = "", after: int = 0) -> Response:
    rows = lexicons.find(ctx.store, lexicon, status, q[:200], after, _PAGE + 1)
    return ctx.page(
        "lexicons-entries.html",
        lexicon=_summary(ctx, lexicon),
        blocking=_is_blocking(ctx, lexicon),
        rows=rows[:_PAGE],
        more=len(rows) > _PAGE,
        query={"status": status, "q": q, "after": after},
    )


@router.post("/lexicons/{lexicon}/delete")
def delete(ctx: Admin, lexicon: int) -> Response:
    if _is_blocking(ctx, lexicon):
        raise InputError("The policy in service blocks its entries: stop that first")
    lexicons.delete(ctx.store, lexicon)
    return ctx.redirect("/lexicons", "Deleted.")


@router.post("/lexicons/{lexicon}/block")
def block(ctx: Admin, lexicon: int, on: Annotated[bool, Form()]) -> Response:
    """The policy gets a copy of the accepted entries, so that only an admin changes verdicts."""
    _summary(ctx, lexicon)
    accepted = [row.entry for row in lexicons.find(ctx.store, lexicon, "accepted")] if on else []
    if on and not accepted:
        raise InputError("Accept some entries first")
    idle = why_unblocked(ctx.live.detector.policy or Policy(), [each.lemma for each in accepted])
    working = sum(each.lemma not in idle for each in accepted)
    causes = "".join(
        f" Not blocked, as {cause}: {listed(term for term in idle if idle[term] == cause)}."
        for cause in sorted(set(idle.values()))
    )
    if on and not working and not any(each.forms or each.irregular for each in accepted):
        raise InputError(f"No entry would flag a text.{causes}")
    with changing_policy(ctx) as rules:
        _serve(ctx, lexicon, rules, accepted)
    told = f"Entries that now flag a text: {working:,}.{causes}" if on else "It flags nothing now."
    return ctx.redirect(f"/lexicons/{lexicon}", told)


@router.get("/lexicons/{lexicon}/download")
def download(
    ctx: Annotator, lexicon: int, format: Literal["csv", "xml", "ttl"], status: str = ""
) -> Response:
    name = re.sub(r"[^\w.-]+", "-", _summary(ctx, lexicon).name, flags=re.ASCII).strip("-.")
    entries = [row.entry for row in lexicons.find(ctx.store, lexicon, status)]
    with tempfile.TemporaryDirectory(dir=ctx.store.folder) as folder:
        write_lexicon(entries, path := Path(folder, f"{name or 'lexicon'}.{format}"))
        return ctx.download(path.name, path.read_bytes(), _TYPES[format])


@router.post("/lexicons/{lexicon}/decide")
def decide(
    ctx: Annotator,
    lexicon: int,
    status: Field,
    form: WholeForm,
    number: Annotated[list[int] | None, Form()] = None,
    back: Field = "",
) -> Response:
    if not number:
        raise InputError("Tick some entries first")
    seen = {each: str(form.get(f"seen-{each}")) for each in number}
    if status != "deleted":
        changed = lexicons.decide(ctx.store, lexicon, seen, status, ctx.user.name)
    elif ctx.user.may("admin"):
        changed = lexicons.remove(ctx.store, lexicon, seen)
    else:
        raise HTTPException(403, "Only an admin can delete an entry: reject it instead")
    _stop_blocking_the_unaccepted(ctx, lexicon)
    query = back if re.fullmatch(r"[\w%&=+.~/-]*", back, re.ASCII) else ""
    return ctx.redirect(f"/lexicons/{lexicon}?{query}", f"Entries {status}: {changed:,}")


@router.post("/lexicons/{lexicon}/entries")
def add(ctx: Annotator, lexicon: int, lemma: Field, language: Field = "") -> Response:
    language = language.strip() or lexicons.only_language(ctx.store, lexicon)
    entry = Entry(lemma.strip(), language, status="proposed")
    number = lexicons.add(ctx.store, lexicon, entry, ctx.user.name)
    return ctx.redirect(f"/lexicons/{lexicon}/entries/{number}")


@router.get("/lexicons/{lexicon}/next")
def next_proposed(ctx: Annotator, lexicon: int, after: int = 0) -> Response:
    return _go_on(ctx, lexicon, after)


@router.get("/lexicons/{lexicon}/entries/{number}")
def entry_page(ctx: Annotator, lexicon: int, number: int) -> Response:
    stored = _stored(ctx, lexicon, number)
    return ctx.page(
        "lexicons-entry.html",
        lexicon=_summary(ctx, lexicon),
        stored=stored,
        cells=entry_cells(stored.entry),
        senses=[(sense, sense_cells(sense)) for sense in (*stored.entry.senses, Sense())],
        categories=CATEGORIES,
    )


@router.post("/lexicons/{lexicon}/entries/{number}")
def save(
    ctx: Annotator,
    lexicon: int,
    number: int,
    form: WholeForm,
    seen: Seen = "",
    decision: Field = "",
    go_on: Annotated[bool, Form()] = False,
) -> Response:
    old = _stored(ctx, lexicon, number).entry
    entry = replace(_edited(old, form), status=decision or old.status)
    if go_on and entry == old:
        return _go_on(ctx, lexicon, number)
    lexicons.edit(ctx.store, lexicon, number, seen, entry, ctx.user.name)
    _stop_blocking_the_unaccepted(ctx, lexicon)
    if decision or go_on:
        return _go_on(ctx, lexicon, number, f"{decision.capitalize() or 'Saved'}: {entry.lemma!r}")
    return ctx.redirect(f"/lexicons/{lexicon}/entries/{number}", "Saved.")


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


def _go_on(ctx: PageContext, lexicon: int, after: int, notice: str | None = None) -> Response:
    """To the next proposed entry, round to the first, or else back to the list."""
    for start in (after, 0):
        for row in lexicons.find(ctx.store, lexicon, "proposed", after=start, limit=1):
            return ctx.redirect(f"/lexicons/{lexicon}/entries/{row.number}", notice)
    return ctx.redirect(f"/lexicons/{lexicon}", "Every entry is decided.")


def _serve(ctx: PageContext, lexicon: int, rules: Rules, blocked: list[Entry]) -> None:
    path = _served_copy(ctx, lexicon)
    others = [each for each in rules.get("lexicons", ()) if each["path"] != str(path)]
    rules["lexicons"] = others + [{"path": str(path)}] * bool(blocked)
    if blocked:
        write_lexicon([replace(entry, senses=()) for entry in blocked], path)


def _stop_blocking_the_unaccepted(ctx: PageContext, lexicon: int) -> None:
    """An entry leaves service as soon as it is no longer accepted. Only an admin puts one in."""
    ctx.live.refresh()
    if not _is_blocking(ctx, lexicon):
        return
    with changing_policy(ctx) as rules:
        rows = lexicons.find(ctx.store, lexicon, "accepted")
        accepted = {(row.entry.lemma.strip(), row.entry.language) for row in rows}
        served = read_lexicon(_served_copy(ctx, lexicon))
        kept = [each for each in served if (each.lemma, each.language) in accepted]
        if len(kept) < len(served):
            _serve(ctx, lexicon, rules, kept)


def _served_copy(ctx: PageContext, lexicon: int) -> Path:
    return ctx.store.folder / f"lexicon-{lexicon}.csv"


def _is_blocking(ctx: PageContext, lexicon: int) -> bool:
    named = read_rules(ctx.live.policy).get("lexicons", ())
    return any(each["path"] == str(_served_copy(ctx, lexicon)) for each in named)


def _summary(ctx: PageContext, lexicon: int) -> lexicons.Summary:
    for summary in lexicons.summaries(ctx.store, lexicon):
        return summary
    raise HTTPException(404, "There is no such lexicon")


def _stored(ctx: PageContext, lexicon: int, number: int) -> lexicons.Stored:
    for row in lexicons.find(ctx.store, lexicon, after=number - 1, limit=1):
        if row.number == number:
            return row
    raise HTTPException(404, "There is no such entry")
