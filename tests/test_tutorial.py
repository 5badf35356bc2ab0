import re
import shlex
import shutil
from pathlib import Path

import commands
import polars as pl

from comity.lexicon.files import read_lexicon
from comity.tables import read_table

ROOT = Path(__file__).parent.parent


def comity(*arguments):
    status, printed, complaint = commands.comity(*arguments)
    assert status == 0, complaint
    return printed


def annotate(admin):
    corpus, ratings = (
        {"file": (name, Path(name).read_bytes())} for name in ("corpus.csv", "examples/ratings.csv")
    )
    home = admin.post("/annotation", data={"name": "Forum"}, files=corpus).json()["location"]
    assert admin.post(f"{home}/import", files=ratings).is_success
    for what in ("labels", "ratings"):
        Path(f"{what}.csv").write_bytes(admin.get(f"{home}/export?what={what}").content)


def test_the_tutorial_runs_as_written(site, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    printed = ""
    tutorial = (ROOT / "docs/tutorials/first-corpus.md").read_text("utf-8")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", tutorial, re.DOTALL):
        if not language:
            assert block in printed
        elif block == "comity serve\n":
            annotate(site.client("admin"))
        else:
            printed += "".join(comity(*shlex.split(line)[1:]) for line in block.splitlines())

    assert pl.read_csv("labels.csv").height == 96 and pl.read_csv("parts/train.csv").height == 77
    assert '"flagged": true' in comity("check", "--model", "forum-model", "--json", "you moron")
    assert {"idiot", "moron", "waste of space"} <= set(pl.read_csv("lexicon.csv")["lemma"])
    assert pl.read_csv("matches.csv").height


def test_a_text_that_starts_with_a_handle_keeps_its_offsets_in_csv(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = [f"@ana {word * 3}, you moron" for word in "ab cd ef gh ij kl mn op qr st".split()]
    pl.DataFrame({"text": raw}).write_csv("raw.csv")
    comity("corpus", "build", "raw.csv", "-o", "corpus.csv")
    texts = [text.replace("@ana", "@USER") for text in raw]
    given = {"label": "abusive", "categories": "other", "spans": '[{"start": 18, "end": 23}]'}
    ratings = [{"text": text, "annotator": who, **given} for text in texts for who in "ab"]
    admin, corpus = site.client("admin"), ("corpus.csv", Path("corpus.csv").read_bytes())
    made = admin.post("/annotation", data={"name": "Handles"}, files={"file": corpus})
    home, rated = made.json()["location"], ("ratings.csv", pl.DataFrame(ratings).write_csv())
    assert admin.post(f"{home}/import", files={"file": rated}).is_success
    Path("labels.csv").write_bytes(admin.get(f"{home}/export").content)
    comity("corpus", "split", "labels.csv", "-o", "parts")
    assert pl.read_csv("parts/train.csv")["text"].str.starts_with("'@USER").all()
    assert set(read_table("parts/train.csv").frame["text"]) < set(texts)
    comity("lexicon", "induce", "parts/train.csv", "-o", "lexicon.csv")
    (entry,) = read_lexicon("lexicon.csv")
    examples = entry.senses[0].examples
    assert examples and all(e.text in texts and (e.start, e.end) == (18, 23) for e in examples)
