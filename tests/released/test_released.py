"""What commit 9b60856 released still works: its models, stored files and documented names.

`make.py` wrote the expected values with that commit's code. They are never written again.
"""

import io
import json
import shutil
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import typer
from browsing import PASSWORD, open_site
from commands import comity

from comity import Detector
from comity.cli import application
from comity.lexicon.files import read_lexicon
from comity.review import accounts, lexicons
from comity.review.annotation import projects
from comity.review.moderation import queue
from comity.review.store import Store

COMMIT, BUNDLED = "9b60856", "src/comity/models/bundled"
HERE = Path(__file__).parent
ROOT = HERE.parent.parent
PREDICTIONS, INTERFACE = (
    json.loads((HERE / f"{name}.json").read_bytes()) for name in ("predictions", "interface")
)
KINDS = "compact linear trees stream char-cnn word-cnn bilstm transformer ensemble".split()
INT8_TOLERANCE = 0.02  # ONNX Runtime's int8 kernels differ between processors.


def unpack(archive, folder):
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        opened.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def bundled(tmp_path_factory, require):
    git = require(shutil.which("git"), "Git")
    done = subprocess.run([git, "archive", COMMIT, BUNDLED], cwd=ROOT, capture_output=True)
    require(done.returncode == 0, f"The commit {COMMIT}")
    return unpack(done.stdout, tmp_path_factory.mktemp("released")) / BUNDLED


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack((HERE / "stored.tar.xz").read_bytes(), tmp_path_factory.mktemp("stored"))


def assert_predicts(detector, name, tolerance):
    expected = PREDICTIONS[name]
    results = detector.check_many([each["text"] for each in expected])
    for result, pinned in zip(results, expected, strict=True):
        assert result.scores == pytest.approx(pinned["scores"], abs=tolerance), result.text
        spans = [[span.start, span.end] for span in result.spans]
        found = result.text, result.flagged, result.language, spans
        assert found == tuple(pinned[key] for key in ("text", "flagged", "language", "spans"))


@pytest.mark.parametrize("name", ["general", "open"])
def test_a_released_model_predicts_as_it_did(bundled, name):
    assert_predicts(Detector(bundled / name), name, INT8_TOLERANCE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_predicts_as_it_did(stored, kind):
    assert_predicts(Detector(stored / kind), kind, 1e-3)


def test_an_adapted_model_predicts_as_it_did(bundled, stored, tmp_path):
    """Only the files in which it differs from `general` are stored."""
    for part in (bundled / "general", stored / "adapted"):
        shutil.copytree(part, tmp_path, dirs_exist_ok=True)
    assert_predicts(Detector(tmp_path), "adapted", INT8_TOLERANCE)


def test_a_policy_decides_as_it_did(bundled, stored):
    assert_predicts(Detector(bundled / "general", stored / "policy.toml"), "policy", INT8_TOLERANCE)


def test_a_lexicon_is_the_same_in_each_format(stored):
    first, *others = (read_lexicon(stored / f"lexicon.{end}") for end in ("csv", "xml", "ttl"))
    assert [entry.lemma for entry in first] == "idiot,moron,waste of space,budala,lopov".split(",")
    assert [sense.severity for sense in first[-1].senses] == [4, 3]
    assert others == [first, first]


@pytest.mark.parametrize("what", ["items", "log"])
def test_a_store_gives_back_its_items_and_decisions(stored, tmp_path, what):
    data, output = shutil.copytree(stored / "data", tmp_path / "data"), tmp_path / "out.csv"
    assert comity("review", "export", "--data", data, "--what", what, "-o", output)[0] == 0
    pinned, found = pl.read_csv(stored / f"{what}.csv"), pl.read_csv(output)
    assert pinned.height >= 38
    assert found[pinned.columns].rows() == pinned.rows()


def test_a_store_keeps_its_accounts_projects_and_lexicons(stored, tmp_path):
    with closing(Store(shutil.copytree(stored / "data", tmp_path / "data"))) as store:
        user, _ = accounts.logged_in(store, accounts.log_in(store, "ana", PASSWORD))
        assert user.role == "admin"
        entries = [row.entry for row in lexicons.find(store, 1)]
        assert [each.senses for each in entries] == [
            each.senses for each in read_lexicon(stored / "lexicon.csv")
        ]
        assert [each.lemma for each in entries if each.status == "rejected"] == ["moron"]
        with store.read() as db:
            (project,) = projects.find(db)
            items = list(projects.load(db, project).values())
    assert [item.state(project.per_item) for item in items] == ["agreed", "disputed", "open"]
    (span,) = items[0].ratings[0].answer.spans
    assert (items[0].text[span.start : span.end], span.severity) == ("lopov", 4)


def test_a_store_is_migrated_so_that_a_moderator_holds_two_items(stored, tmp_path):
    with closing(Store(shutil.copytree(stored / "data", tmp_path / "data"))) as store:
        with store.read() as db:
            waiting = queue.find(db, queue.Filters(state="passed"), 0, 2)
            assert queue.find(db, queue.Filters(q=waiting[0].text), 0, 99)
        assert [queue.claim(store, 1, item.id) for item in waiting] == [True, True]


def test_a_server_opens_the_data_folder_and_has_each_route(stored, tmp_path):
    shutil.copytree(stored / "data", tmp_path / "data")
    key = {"Authorization": f"Bearer {(stored / 'key.txt').read_text()}"}
    with open_site(tmp_path) as site:
        feed = site.server.client.get("/v1/decisions", headers=key)
        assert len(feed.json()["decisions"]) == 38
        for route in INTERFACE["routes"]:
            answer = site.server.client.request(*route.split(), headers=key)
            assert answer.status_code not in (404, 405, 500), route


@pytest.mark.parametrize("line", INTERFACE["imports"])
def test_a_documented_import(line):
    exec(line, {})


def test_each_command_keeps_its_options():
    root = typer.main.get_command(application([]))
    for name, pinned in INTERFACE["commands"].items():
        command = root
        for word in name.split():
            command = command.commands[word]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert flags >= set(pinned), name


def test_each_documented_file_is_in_its_place():
    assert [name for name in INTERFACE["files"] if not (ROOT / name).exists()] == []
