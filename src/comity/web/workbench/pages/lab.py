"""Train in the browser: upload a data set, look at it, train kinds of model and compare them."""

import io
import zipfile
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, HTTPException, Response, UploadFile

from comity.detect.detector import Detector
from comity.errors import InputError, MissingExtraError
from comity.review.jobs import (
    JobRecord,
    delete_models,
    get_job,
    job_folder,
    keeps_models,
    list_jobs,
    start_job,
)
from comity.review.lab import datasets
from comity.web.workbench.context import (
    MAX_UPLOAD_BYTES,
    Admin,
    Field,
    Link,
    PageContext,
    page_router,
)

router = page_router(
    text_column="Column of texts",
    encoding="Encoding",
    label_column="The column of labels",
    positive="Which labels mean abusive?",
    start="Encoder for the transformer",
)
LINKS = (Link("Research", "Train models", "/lab", "admin"),)
Fields = Annotated[list[str] | None, Form()]
KINDS = {
    "char-cnn": ("Char-CNN", "Reads letters, so it copes with misspelling"),
    "word-cnn": ("Word-CNN", "Reads whole words and short phrases"),
    "bilstm": ("BiLSTM", "Reads words in order, both ways"),
    "compact": ("Compact", "The kind that Comity comes with"),
    "linear": ("Linear", "Weighs pieces of words, and is quick"),
    "trees": ("Trees", "Decides by length, pronouns and the like"),
    "stream": ("Stream", "Learns one text at a time"),
    "ensemble": ("Ensemble", "Combines several kinds"),
    "transformer": ("Transformer", "Fine-tunes a pretrained encoder, slowly"),
}
_LONGEST_TRY = 2000


@router.get("/lab")
def lab(ctx: Admin) -> Response:
    _check_extra()
    runs = list_jobs(ctx.store, "lab", limit=200)
    kept = [run for run in runs if run.state != "done" or keeps_models(ctx.store, run)]
    return ctx.page("lab.html", sets=datasets.list_data(ctx.store), runs=kept)


@router.post("/lab/data", max_body_size=MAX_UPLOAD_BYTES)
def upload(ctx: Admin, file: UploadFile, text_column: Field = "", encoding: Field = "") -> Response:
    _check_extra()
    with ctx.upload(file) as path:
        options = text_column.strip() or None, encoding.strip() or None
        return ctx.redirect(f"/lab/data/{datasets.add_data(ctx.store, path, *options)}")


@router.get("/lab/data/{data_id}")
def data_page(
    ctx: Admin, data_id: str, reading: Literal["cleaned", "typed"] = "cleaned"
) -> Response:
    return ctx.page(
        "lab_data.html",
        data=_data(ctx, data_id),
        kinds=KINDS,
        reading=reading,
        may_be_classes=datasets.may_be_classes,
    )


@router.post("/lab/data/{data_id}/delete")
def delete_data(ctx: Admin, data_id: str) -> Response:
    datasets.delete_data(ctx.store, _data(ctx, data_id))
    return ctx.redirect("/lab", "The data set is deleted.")


@router.post("/lab/data/{data_id}/train")
def train(
    ctx: Admin,
    data_id: str,
    column: Annotated[int, Form(ge=0)] = 0,
    abusive: Fields = None,
    kinds: Fields = None,
    normalise: Annotated[bool, Form()] = False,
    encoder: Field = "",
) -> Response:
    """`abusive` has the places of columns and of their classes, as in `0.1`."""
    data = _data(ctx, data_id)
    if column >= len(data["labels"]):
        raise InputError("Choose the column that holds the labels")
    label = data["labels"][column]
    names = list(label["classes"])
    positive = [name for at, name in enumerate(names) if f"{column}.{at}" in (abusive or ())]
    if len(positive) == len(names) or not (positive or datasets.may_be_classes(label)):
        raise InputError("Tick the labels that mean abusive, and leave one at least unticked")
    if not (chosen := {kind: KINDS[kind][0] for kind in KINDS if kind in (kinds or ())}):
        raise InputError("Tick one kind of model at least")
    if "transformer" in chosen and not encoder.strip():
        raise InputError("Name the encoder that the transformer starts from, or untick it")
    job_id = start_job(
        ctx.store,
        "lab",
        f"{', '.join(chosen.values())} on {data['name']}",
        ctx.user.name,
        "comity.review.lab.comparing:compare",
        rows=str(datasets.data_folder(ctx.store, data_id) / datasets.ROWS),
        kinds=chosen,
        columns=[data["text_column"], label["column"]],
        positive=positive,
        normalise=normalise,
        encoder=encoder.strip(),
    )
    return ctx.redirect(f"/lab/runs/{job_id}")


@router.get("/lab/runs/{job_id}")
def run_page(ctx: Admin, job_id: int) -> Response:
    return ctx.page("lab_run.html", run=_run(ctx, job_id), longest=_LONGEST_TRY)


@router.post("/lab/runs/{job_id}/try")
def try_text(
    ctx: Admin, job_id: int, text: Annotated[str, Form(max_length=2 * _LONGEST_TRY)] = ""
) -> Response:
    models = _models(ctx, job_id).items()
    results = {KINDS[kind][0]: _detector(folder).check(text) for kind, folder in models}
    return ctx.page("lab_verdicts.html", text=text, results=results if text.strip() else {})


@router.get("/lab/runs/{job_id}/{kind}.zip")
def download(ctx: Admin, job_id: int, kind: str) -> Response:
    if (folder := _models(ctx, job_id).get(kind)) is None:
        raise HTTPException(404, "There is no such model")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, f"{kind}/{path.name}")
    return ctx.download(f"{kind}.zip", packed.getvalue(), "application/zip")


@router.post("/lab/runs/{job_id}/delete")
def delete_run(ctx: Admin, job_id: int) -> Response:
    delete_models(ctx.store, job_id, _models(ctx, job_id).values())
    _detector.cache_clear()
    return ctx.redirect("/lab", "The models are deleted.")


def _check_extra() -> None:
    if find_spec("torch") is None:  # Importing it would swell the server.
        raise MissingExtraError("train", "Training")


def _data(ctx: PageContext, data_id: str) -> datasets.About:
    if (data := datasets.get_data(ctx.store, data_id)) is None:
        raise HTTPException(404, "There is no such data set")
    return data


def _run(ctx: PageContext, job_id: int) -> JobRecord:
    run = get_job(ctx.store, job_id)
    if run is None or run.kind != "lab":
        raise HTTPException(404, "There is no such comparison")
    if run.state == "done" and not keeps_models(ctx.store, run):
        raise HTTPException(404, "These models were deleted")
    return run


def _models(ctx: PageContext, job_id: int) -> dict[str, Path]:
    if (run := _run(ctx, job_id)).state != "done":
        raise InputError("These models are not trained")
    folder = job_folder(ctx.store, job_id)
    return {model["kind"]: folder / model["kind"] for model in run.result["models"]}


@lru_cache(maxsize=len(KINDS))
def _detector(folder: Path) -> Detector:
    return Detector(folder)
