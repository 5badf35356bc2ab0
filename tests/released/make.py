"""Wrote `stored.tar.xz`, `predictions.json` and `interface.json`. It runs only on commit 9b60856:

git archive --prefix=released/ 9b60856 | tar -x -C build
PYTHONPATH=build/released/src:tests python tests/released/make.py build/released
"""

import json
import re
import shutil
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import typer
from commands import comity
from servers import serving_here
from tiny_encoder import tiny_encoder
from toy_rows import rows, save

from comity import Detector
from comity.cli import application
from comity.lexicon.files import read_lexicon
from comity.review import accounts, lexicons
from comity.review.annotation import projects, work
from comity.review.annotation.items import Item, Rating
from comity.review.annotation.scheme import SHIPPED, Answer, read_scheme
from comity.review.store import Store
from comity.train import train

HERE, ROOT = Path(__file__).parent, Path(sys.argv[1])
TEXTS = (HERE / "texts.txt").read_text("utf-8").splitlines()
TOY = [*rows(18, seed=2)["text"], "", "we all went home " * 60 + "moron"]
NETWORK = {"epochs": 1, "fewest_steps": 120, "embedding": 16, "rate": 0.02}
KINDS = {
    "compact": {"rows": 512, "linear_rows": 2048},
    "linear": {},
    "trees": {"trees": 10, "rate": 0.3, "topics": 2},
    "stream": {},
    "char-cnn": NETWORK | {"filters": 16},
    "word-cnn": NETWORK | {"filters": 16},
    "bilstm": NETWORK | {"hidden": 16},
    "transformer": {"epochs": 1, "fewest_steps": 80, "rate": 0.005},
    "ensemble": {"members": ["linear", "stream"]},
}


def run(*words):
    status, printed, complaint = comity(*words)
    assert status == 0, complaint
    return printed


def predictions(detector, texts):
    return [
        {
            "text": result.text,
            "flagged": result.flagged,
            "language": result.language,
            "scores": {k: v if v is None else round(v, 4) for k, v in result.scores.items()},
            "spans": [[span.start, span.end] for span in result.spans],
        }
        for result in detector.check_many(texts)
    ]


def models(scratch, stored):
    data = save(rows(180), scratch / "toy.csv")
    encoder = str(tiny_encoder(scratch / "encoder", rows(180)["text"].to_list()))
    for number, (kind, settings) in enumerate(KINDS.items()):
        columns = [["label"], ["kind"], ["insult", "threat"]][number % 3]
        start = encoder if kind == "transformer" else None
        train(data, stored / kind, kind=kind, label_column=columns, start=start, settings=settings)
    found = {name: predictions(Detector(name), TEXTS) for name in ("general", "open")}
    found |= {kind: predictions(Detector(stored / kind), TOY) for kind in KINDS}

    adapted, decisions = stored / "adapted", ROOT / "examples/decisions.csv"
    train(decisions, adapted, start="general")
    taught = [line.rpartition(",")[0].strip('"') for line in decisions.read_text().splitlines()]
    found["adapted"] = predictions(Detector(adapted), taught[1:] + TEXTS[:20])
    for path in (ROOT / "src/comity/models/bundled/general").iterdir():
        if path.read_bytes() == (adapted / path.name).read_bytes():
            (adapted / path.name).unlink()

    policy = (ROOT / "examples/policy.toml").read_text().replace("# lexicons", "lexicons")
    (stored / "policy.toml").write_text(policy)
    for suffix in ("csv", "xml", "ttl"):
        run("lexicon", "convert", ROOT / "examples/lexicon.csv", "-o", stored / f"lexicon.{suffix}")
    ruled = ["damn it", "buy followers here", "cryptocurrency", "a waste of space", *TEXTS[:30]]
    found["policy"] = predictions(Detector("general", stored / "policy.toml"), ruled)
    return found


def store(stored):
    data = stored / "data"
    decisions = ROOT / "examples/decisions.csv"
    run("review", "import", decisions, "--data", data, "--label-column", "abusive")
    run("review", "import", ROOT / "examples/comments.csv", "--data", data)
    with closing(Store(data)) as opened:
        accounts.accept(opened, accounts.invite(opened, "admin"), "ana", "correct horse battery")
        made = lexicons.create(opened, "Ours", read_lexicon(ROOT / "examples/lexicon.csv"))
        lexicons.decide(opened, made, [2], "rejected", "ana")
        items = [Item(f"p{number}", f"ti si lopov {number}", {}) for number in range(3)]
        project = projects.create(opened, "Thieves", read_scheme(SHIPPED["abcoser"]), 2, items)
        span = {"start": 6, "end": 11, "form": "lopov", "class": "hate", "severity": 4}
        rude = Answer(label="abusive", choices={"categories": ["hate"]}, spans=[span])
        fine = Answer(label="not abusive")
        for name, answer in (("a", rude), ("b", rude), ("a", rude), ("b", fine)):
            number = work.next_item(opened, project, name, False)
            work.answer(opened, project, number, Rating(name, answer))
    (stored / "key.txt").write_text(run("keys", "create", "forum", "--data", data).strip())
    for what in ("items", "log"):
        run("review", "export", "--data", data, "--what", what, "-o", stored / f"{what}.csv")


def options(name, command):
    if subcommands := getattr(command, "commands", None):
        parts = (options(f"{name} {own}".strip(), each) for own, each in subcommands.items())
        return {own: flags for part in parts for own, flags in part.items()}
    flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
    return {name: [flag for flag in flags if flag.startswith("-")]}


def interface(scratch):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/integrations/*.py")]
    docs = "\n".join(page.read_text("utf-8") for page in pages)
    with serving_here(scratch) as server:
        paths = server.client.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    routes |= set(re.findall(r"`((?:GET|POST) /[^`?]*)", docs))
    return {
        "imports": sorted(set(re.findall(r"^from comity\S* import .*", docs, re.M))),
        "commands": options("", typer.main.get_command(application([]))),
        "routes": sorted(routes | {"GET /lab", "GET /openapi.json"}),
        "files": sorted(
            name
            for name in set(re.findall(r"(?:examples|src/comity)/[\w./-]*\w", docs))
            if (ROOT / name).exists()
        ),
    }


def lines(values):
    return ",\n".join(json.dumps(each, ensure_ascii=False) for each in values)


def write(name, sections):
    parts = (
        f'"{key}": ' + (f"[\n{lines(own)}\n]" if isinstance(own, list) else json.dumps(own))
        for key, own in sections.items()
    )
    (HERE / name).write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    (stored := scratch / "stored").mkdir()
    write("predictions.json", models(scratch, stored))
    store(stored)
    write("interface.json", interface(scratch))
    shutil.rmtree(stored / "data/jobs", ignore_errors=True)
    with tarfile.open(HERE / "stored.tar.xz", "w:xz") as archive:
        archive.add(stored, ".", filter=anonymous)
