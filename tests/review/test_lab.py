"""Training in the browser."""

import csv
import io
import random
import zipfile
from contextlib import closing

import pytest
from browsing import HOSTILE, assert_accessible
from playwright.sync_api import expect
from servers import wait_for

from comity import Detector
from comity.errors import ComityError
from comity.review.jobs import Job, get_job, job_folder, list_jobs, start_job
from comity.review.lab import datasets
from comity.review.lab.comparing import PROTOCOLS, compare
from comity.tables import read_table
from comity.train.experiment.config import config_of
from comity.train.experiment.data import read_data

CALM = "the bus was late again and we walked home past a quiet park".split()


def table(header=("text", "source", "label"), labels=("normal", "rude")):
    rng, file = random.Random(0), io.StringIO()
    rows = [
        (" ".join([*rng.sample(CALM, 3), "ID1OT" * (row % 2)]), "ab"[row % 3 > 0], labels[row % 2])
        for row in range(120)
    ]
    odd = [(HOSTILE + " h3llo", "a", labels[0]), ("", "a", labels[0]), rows[0]]
    csv.writer(file).writerows([header, *rows, *odd])
    return file.getvalue().encode()


def upload(client, content, **fields):
    return client.post("/lab/data", files={"file": ("rows.csv", content)}, data=fields).json()


@pytest.fixture(scope="module")
def admin(site):
    with closing(site.client("admin")) as client:
        yield client


def test_upload_preview_train_compare_and_try(browse, site, admin, tmp_path):
    page = browse("admin", "/lab")
    file = {"name": "<b>rows.csv", "mimeType": "text/csv", "buffer": table()}
    page.get_by_label("Table of texts").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator(".tokens").first).to_contain_text("idiot 60")
    expect(page.get_by_role("radio", name="label")).to_be_checked()
    expect(page.get_by_role("checkbox", name="rude")).to_be_checked()
    assert_accessible(page)
    data = page.url
    page.get_by_role("button", name="Train and compare").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".chart")).to_contain_text("Char-CNN", timeout=240_000)
    (run, *_) = list_jobs(site.store, "lab")
    assert [model["kind"] for model in run.result["models"]] == ["char-cnn", "word-cnn"]
    assert all(model["macro_f1"] > 0.9 for model in run.result["models"])
    expect(page.get_by_text("may be chance")).to_be_visible()
    kept = sorted(path.name for path in job_folder(site.store, run.id).iterdir())
    assert kept == ["char-cnn", "word-cnn"]  # And nothing that quotes the rows.

    page.get_by_role("textbox").fill(f"we walked 1diot {HOSTILE}")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#verdicts .text")).to_contain_text(["<img src=x"] * 2)
    expect(page.locator("#verdicts img")).to_have_count(0)
    page.get_by_role("textbox").fill("we walked home 1diot")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#verdicts mark")).to_have_text(["1diot"] * 2)
    assert_accessible(page)

    zipfile.ZipFile(io.BytesIO(admin.get(f"{page.url}/word-cnn.zip").content)).extractall(tmp_path)
    assert Detector(tmp_path / "word-cnn").check("we walked idiot").flagged
    assert admin.get(f"{page.url}/linear.zip").status_code == 404
    for address in (page.url, data):
        assert admin.post(f"{address}/delete").is_success
        assert admin.get(address).status_code == 404
    assert not job_folder(site.store, run.id).exists()


def test_training_can_be_cancelled(browse, site, admin):
    page = browse("admin", upload(admin, table())["location"] + "?reading=typed")
    expect(page.locator(".tokens").first).to_contain_text("id1ot 60")
    page.get_by_role("button", name="Train and compare").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()
    assert "not trained" in admin.post(f"{page.url}/try", data={"text": "a"}).json()["error"]


def test_a_file_that_cannot_be_used_names_the_cure_in_the_pages_terms(admin):
    unusual = table(("what was said", "source", "label"))
    assert "the field 'Column of texts'" in upload(admin, unusual)["error"]
    assert "location" in upload(admin, unusual, text_column="what was said")
    assert "too few" in upload(admin, b"text,label\na,1\nb,0\n")["error"]
    unlabelled = "text\n" + "\n".join(f"row {row}" for row in range(30))
    assert "no column of labels" in upload(admin, unlabelled.encode())["error"]


def test_choices_are_checked_before_training(admin):
    address = upload(admin, table(labels=("x", "y")))["location"] + "/train"
    for fields, message in [
        ({"kinds": "linear"}, "mean abusive"),
        ({"kinds": "linear", "abusive": ["0.0", "0.1"]}, "mean abusive"),
        ({"kinds": "other", "abusive": "0.1"}, "one kind"),
        ({"kinds": "transformer", "abusive": "0.1"}, "encoder"),
        ({"column": 7}, "column"),
    ]:
        assert message in admin.post(address, data=fields).json()["error"]


def test_no_text_is_in_both_training_and_test(tmp_path):
    (tmp_path / "rows.csv").write_bytes(table() + table().partition(b"\n")[2].upper())
    read_table(tmp_path / "rows.csv").frame.write_parquet(rows := tmp_path / "rows.parquet")
    plan = config_of({"data": {"file": str(rows)}, "protocols": PROTOCOLS}, tmp_path)
    data = read_data("data", plan.sources["data"], tmp_path, ())
    (trial,) = plan.protocols["random"].trials(data, [], [0])
    parts = trial.training.texts + trial.held.texts, trial.tests["all"].texts
    training, test = (set(map(str.lower, part)) for part in parts)
    assert len(test) > 15 and training.isdisjoint(test)


def test_a_kind_that_fails_does_not_stop_the_others(site, tmp_path):
    (tmp_path / "rows.csv").write_bytes(table())
    read_table(tmp_path / "rows.csv").frame.write_parquet(rows := tmp_path / "rows.parquet")
    (tmp_path / "no-encoder").mkdir()
    job = Job(site.store, 10_000)
    options = ["text", "label"], ["rude"], True, str(tmp_path / "no-encoder")
    (job.folder / "scratch").mkdir(parents=True)
    result = compare(job, rows, {"transformer": "Transformer", "linear": "Linear"}, *options)
    assert list(result["failures"]) == ["Transformer"]
    assert [model["title"] for model in result["models"]] == ["Linear"]
    assert Detector(job.folder / "linear").check("we walked idiot").flagged
    with pytest.raises(ComityError, match="no-encoder"):
        compare(job, rows, {"transformer": "Transformer"}, *options)


def test_only_admins_may_enter(site):
    with closing(site.client("moderator")) as client:
        assert client.get("/lab").status_code == 403
        assert "admin" in upload(client, table())["error"]


def test_numbers_and_a_column_such_as_is_clean_are_not_guessed_at(site, admin):
    rows = [f"post {'abcdef'[n % 6]} {'uvwxy'[n % 5]},{n % 3},{n % 2},{n % 2}" for n in range(30)]
    address = upload(admin, "\n".join(["text,label,is_clean,toxic", *rows]).encode())["location"]
    labels = datasets.get_data(site.store, address.rpartition("/")[2])["labels"]
    ticked = {each["column"]: each["abusive"] for each in labels}
    assert ticked == {"label": [], "is_clean": [], "toxic": ["1"]}
    assert "mean abusive" in admin.post(f"{address}/train", data={"kinds": "linear"}).text


def test_a_failed_run_stays_listed_and_is_the_admins_alone(site, admin):
    work = "comity.review.jobs:no_such_work"
    number = start_job(site.store, "lab", "Doomed", "admin", work)
    wait_for(lambda: get_job(site.store, number).state == "failed")
    assert f'/lab/runs/{number}">' in admin.get("/lab").text
    assert admin.get(f"/jobs/{number}").is_success
    assert site.client("moderator").get(f"/jobs/{number}").status_code == 404
