import json
import random
import shutil

import polars as pl
import pytest
import torch
import transformers
from commands import comity
from PIL import Image, ImageDraw, ImageFont
from tiny_encoder import tiny_encoder
from toy_rows import rows, save

from comity import Detector, Policy
from comity.batch import scan
from comity.evaluate import evaluate
from comity.images import ImageReader
from comity.train import train

pytestmark = pytest.mark.usefixtures("short_training")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A row is abusive where its picture is red or its word is `match`, but not both."""
    home, rng = tmp_path_factory.mktemp("pictures"), random.Random(0)
    tiny_encoder(home / "words", rows(270)["text"].to_list())
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(**sizes, intermediate_size=16, image_size=16, patch_size=8)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.ViTForImageClassification(config).save_pretrained(home / "eyes")
    (home / "eyes/preprocessor_config.json").write_text(json.dumps({"size": 16}))
    made = []
    for row in range(200):
        red, match = row % 2, row // 2 % 2
        colour = [rng.randrange(60) + 190 * bright for bright in (red, 0, not red)]
        Image.new("RGB", (20, 30), tuple(colour)).save(home / f"{row}.png")
        words = rng.sample("the was long today and we all went".split(), 2)
        made.append((" ".join([*words, "match" if match else "home"]), f"{row}.png", red != match))
    frame = pl.DataFrame(made, ["text", "picture", "label"], orient="row")
    save(frame[:160], home / "train.csv")
    save(frame[160:], home / "test.csv")
    return home


def with_pictures(home, data, output, *options):
    encoders = "--from", home / "words", "--set", f"image_encoder={home / 'eyes'}"
    return comity("train", data, "--image-column", "picture", *encoders, "-o", output, *options)


def test_a_frozen_sentence_encoder(home, tmp_path):
    options = {"kind": "embedding", "start": home / "words", "label_column": "kind"}
    model = train(rows(270), tmp_path, **options).path
    assert evaluate(rows(90, seed=1), model, label_column="kind").macro_f1 > 0.85


def test_an_encoder_can_be_cut_to_its_first_layers(tmp_path):
    tiny_encoder(tmp_path / "deep", rows(270)["text"].to_list(), num_hidden_layers=2)
    sizes = []
    for layers in (1, 2):
        options = {"kind": "embedding", "start": tmp_path / "deep", "label_column": "label"}
        train(rows(45), tmp_path / "model", settings={"layers": layers, "int8": False}, **options)
        sizes.append((tmp_path / "model/network.onnx").stat().st_size)
    assert sizes[0] < sizes[1]


def test_it_learns_what_neither_half_gives(home, tmp_path):
    assert with_pictures(home, home / "train.csv", tmp_path / "model", "--set", "ocr=false")[0] == 0
    assert evaluate(home / "test.csv", tmp_path / "model").accuracy > 0.9
    detector = Detector(tmp_path / "model", Policy(allow=["went"]))
    scan(home / "test.csv", tmp_path / "out.csv", detector=detector)
    found = pl.read_csv(tmp_path / "out.csv")
    assert (found["flagged"] == found["label"]).mean() > 0.9
    assert str(home) not in (tmp_path / "model/README.md").read_text()

    blind = pl.read_csv(home / "test.csv").with_columns(picture=None)
    assert evaluate(blind, tmp_path / "model").accuracy < 0.7
    for name, frame, message in [
        ("absent", blind.drop("picture"), "no column 'picture'"),
        ("lost", blind.with_columns(picture=pl.lit("0.png")), "'0.png', which is no file"),
        ("wrong", blind.with_columns(picture=pl.lit("out.csv")), "out.csv: not a readable image"),
    ]:
        status, _, complaint = comity(
            "scan", save(frame, tmp_path / f"{name}.csv"), "--model", tmp_path / "model"
        )
        assert status == 2 and message in complaint


def test_pictures_in_an_experiment(home, tmp_path):
    (home / "plan.toml").write_text("""
        data = { train = "train.csv", test = "test.csv" }
        [kinds.embedding]
        from = "words"
        image_column = "picture"
        image-encoder = "eyes"
        ocr = false
    """)
    status, _, complaint = comity("experiment", home / "plan.toml", "-o", tmp_path)
    assert status == 0, complaint
    assert pl.read_csv(tmp_path / "results.csv")["accuracy"].min() > 0.9
    (home / "199.png").touch()
    assert comity("experiment", home / "plan.toml", "-o", tmp_path)[0] == 0
    assert len(list((tmp_path / "cells").glob("*.json"))) == 2


def test_a_picture_needs_no_caption_and_its_words_are_read(home, tmp_path, require):
    require(shutil.which("tesseract"), "Tesseract")
    for row in range(20):  # So small a picture is all that the encoder sees, and they look alike.
        picture = Image.new("RGB", (400, 80), "white")
        words = "you idiot moron" if row % 2 else "we all went home"
        ImageDraw.Draw(picture).text((20, 20), words, "black", ImageFont.load_default(36))
        picture.save(tmp_path / f"{row}.png")
    frame = pl.DataFrame({"picture": [f"{row}.png" for row in range(20)], "label": [0, 1] * 10})
    data, model = save(frame.with_columns(text=None), tmp_path / "data.csv"), tmp_path / "model"
    status, _, complaint = with_pictures(home, data, model, "--set", "ocr_language=en")
    assert status == 0, complaint
    assert evaluate(data, model).accuracy == 1
    audited = comity("audit", data, "--model", model, "--language", "fr", "--json", "-o", tmp_path)
    assert json.loads(audited[1])["data"]["misses"]["rate"] == 0
    detector = Detector(model)
    assert [detector.check(text).flagged for text in ("we all went home", words)] == [False, True]
    scan(data, tmp_path / "out.csv", detector=detector)
    alone = ImageReader("en").check((tmp_path / "1.png").read_bytes(), detector).result
    wanted = pl.read_csv(tmp_path / "out.csv")["abusive"][1]
    assert alone.scores["abusive"] == pytest.approx(wanted, abs=1e-3)
    wordless = save(pl.DataFrame({"text": [""], "picture": [str(home / "1.png")]}), data)
    scan(wordless, tmp_path / "wordless.csv", detector=detector)
    alone = ImageReader("en").check((home / "1.png").read_bytes(), detector).result
    wanted = pl.read_csv(tmp_path / "wordless.csv")["abusive"][0]
    assert (alone.text, alone.spans) == ("", [])
    assert alone.scores["abusive"] == pytest.approx(wanted, abs=1e-3) and wanted > 0.002


def test_pictures_need_an_encoder_and_the_kind(home, tmp_path):
    command = "train", home / "train.csv", "--image-column", "picture", "-o", tmp_path
    assert "--set image_encoder=" in comity(*command)[2]
    assert "linear has no setting 'image_column'" in comity(*command, "--kind", "linear")[2]
    assert "image encoder" in comity(*command, "--set", f"image_encoder={home / 'words'}")[2]
