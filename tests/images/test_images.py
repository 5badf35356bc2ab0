import io
import json
import shutil
import struct
import zlib

import numpy as np
import polars as pl
import pytest
from commands import comity
from PIL import Image, ImageDraw, ImageFont, features

from comity import Detector
from comity.batch import scan
from comity.errors import InputError
from comity.images import (
    MAX_IMAGE_BYTES,
    ImageReader,
    ImageTooLargeError,
    OcrError,
    limits,
    pixels,
    tesseract,
)

INSULT = "you are a fucking idiot"


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture(scope="module")
def english(require):
    require(shutil.which("tesseract"), "Tesseract")
    return ImageReader("en")


@pytest.fixture(scope="module")
def write(require):
    """Gives the image, and the box of the last word."""

    def draw(text, image=None, ink="black", family="NotoSans-Regular", **style):
        try:
            font = ImageFont.truetype(f"{family}.ttf", 36)
        except OSError:
            require(False, "The Noto font family")
        image = image or Image.new("RGB", (720, 140), "white")
        pen = ImageDraw.Draw(image)
        pen.text((60, 40), text, ink, font, **style)
        before, _, last = text.rpartition(" ")
        return image, pen.textbbox((60 + font.getlength(before + " "), 40), last, font)

    return draw


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_boxed(found, word):
    """The last span's box ends where the word does, and is as high as a line."""
    box, (_, top, right, bottom) = found.boxes[-1], word
    assert found.result.flagged and len(found.boxes) == len(found.result.spans)
    assert abs(box.left + box.width - right) < 8 and box.left >= 50
    assert abs(box.top - top) < 15 and abs(box.top + box.height - bottom) < 15


@pytest.mark.parametrize(
    ("text", "pack", "family"),
    [
        (INSULT, "eng", "NotoSans"),
        ("तू एक नंबर का हरामी", "hin", "NotoSansDevanagari"),
        ("ти си глупи кретен", "srp", "NotoSans"),
        ("ты тупой идиот", "rus", "NotoSans"),
        ("ćuti, glupi kretenu", "srp_latn", "NotoSans"),
    ],
)
def test_each_script_is_read_unasked(english, detector, write, require, text, pack, family):
    reader = ImageReader()
    require(pack in reader.packs and features.check("raqm"), f"Tesseract's {pack}, or FriBiDi,")
    image, word = write(text, family=f"{family}-Regular")
    found = reader.check(saved(image), detector)
    assert found.result.text.lower() == text
    assert found.result.scores == detector.check(text).scores
    assert_boxed(found, word)


def test_a_meme(english, detector, write):
    grain = np.random.default_rng(0).integers(0, 256, (20, 90, 3), np.uint8)
    photo = Image.fromarray(grain).resize((720, 160))
    assert not english.check(saved(photo), detector).result.flagged
    outline = {"stroke_width": 3, "stroke_fill": "black"}
    image, word = write(INSULT.upper(), photo, "white", "NotoSans-Bold", **outline)
    found = english.check(saved(image, "JPEG", quality=85), detector)
    assert INSULT.upper() in found.result.text
    assert_boxed(found, word)


def test_light_and_dark_bubbles_in_one_chat(english, detector, write):
    image = Image.new("RGB", (720, 280), "white")
    ImageDraw.Draw(image).rounded_rectangle((30, 15, 600, 115), 25, "#2b7cf6")
    write(INSULT, image, "white")
    image.paste(write("please leave me alone")[0], (0, 140))
    assert f"{INSULT}\nplease leave me alone" in english.check(saved(image), detector).result.text


@pytest.mark.parametrize("form", ["transparent", "turned", "16 bits", "CMYK", "GIF", "WEBP"])
def test_forms_of_one_image(english, detector, write, form):
    image, word = write(INSULT)
    if form == "transparent":
        data = saved(write(INSULT, Image.new("RGBA", image.size, (255, 255, 255, 0)), "white")[0])
    elif form == "turned":
        exif = Image.Exif()
        exif[0x0112] = 6
        data = saved(image.rotate(90, expand=True), "JPEG", exif=exif)
    elif form == "16 bits":
        data = saved(Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 200 + 5000))
    else:
        data = saved(image.convert("CMYK"), "JPEG") if form == "CMYK" else saved(image, form)
    found = english.check(data, detector)
    assert (found.result.text, found.width, found.height) == (INSULT, *image.size)
    assert_boxed(found, word)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (300, 300)])
def test_no_words(english, detector, size):
    found = english.check(saved(Image.new("RGB", size, "grey")), detector)
    assert (found.result.text, found.result.flagged, found.boxes) == ("", False, [])


@pytest.mark.parametrize("size", [(5001, 5000), (10_000, 10_000), (10**5, 10**5), (1, 40_000)])
def test_too_many_pixels_are_refused_from_the_header(english, detector, size, recwarn):
    data = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", *size) + data[24:29]
    data = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    with pytest.raises(ImageTooLargeError, match="25,000,000 pixels"):
        english.check(data, detector)
    assert not recwarn


def test_what_is_no_image(english, detector, write):
    image, _ = write(INSULT)
    for data in (b"", b"page.png\n", saved(image)[:900], saved(image, "EPS")):
        with pytest.raises(InputError, match="not a readable image"):
            english.check(data, detector)
    with pytest.raises(ImageTooLargeError, match="20 MB"):
        english.check(bytes(MAX_IMAGE_BYTES + 1), detector)


def test_what_is_missing_comes_with_its_install_command(english, detector, write, monkeypatch):
    with pytest.raises(OcrError, match="apt install tesseract-ocr-kat-old"):
        ImageReader("en+kat_old")
    with pytest.raises(InputError, match="not a language"):
        ImageReader("../eng")
    monkeypatch.setattr(tesseract, "PACKS", {"en": "eng"})
    image, _ = write("तू एक नंबर का हरामी है चल निकल यहाँ से", family="NotoSansDevanagari-Regular")
    with pytest.raises(InputError, match=r"Devanagari.*apt install tesseract-ocr-hin"):
        ImageReader().check(saved(image), detector)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(OcrError, match="apt install tesseract-ocr "):
        ImageReader()


def test_writing_that_cannot_be_read_is_not_just_called_clean(english, detector, write):
    lines = ["உங்கள் உதவிக்கு மிக்க நன்றி நண்பரே", "நாளை காலை சந்திப்போம் என்று நினைக்கிறேன்"]
    page = Image.new("RGB", (1100, 240), "white")
    for top, line in zip((0, 100), lines, strict=True):
        strip = Image.new("RGB", (1100, 100), "white")
        page.paste(write(line, strip, family="NotoSansTamil-Regular")[0], (0, top))
    data = saved(page)
    assert english.check(data, detector).unread
    unasked = ImageReader()
    unasked.packs = ["eng"]
    with pytest.raises(InputError, match=r"Tamil.*apt install tesseract-ocr-tam"):
        unasked.check(data, detector)


@pytest.mark.parametrize("kind", ["GIF", "TIFF"])
def test_every_frame_is_read_and_a_repeated_line_counts_once(english, detector, write, kind):
    (first, _), (last, word) = write("good morning"), write(INSULT)
    again = first.copy()
    again.putpixel((0, 0), 0)
    found = english.check(saved(first, kind, save_all=True, append_images=[again, last]), detector)
    assert (found.result.text, found.frames[-1]) == (f"good morning\n{INSULT}", 2)
    assert not found.unread
    assert_boxed(found, word)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_a_long_animation_is_sampled_by_time(kind, monkeypatch):
    first, *others = (Image.new("RGB", (20, 20), (4 * shade,) * 3) for shade in range(60))
    durations = [400 if number == 31 else 40 for number in range(60)]
    data = saved(
        first, kind, save_all=True, append_images=others, duration=durations, lossless=True
    )
    shades = {number: frame.getpixel((0, 0)) for number, frame in pixels.decode(data)}
    assert len(shades) <= 12 and shades[31] == 4 * 31
    with pytest.raises(ImageTooLargeError, match="12 frames or pages"):
        list(pixels.decode(saved(first, "TIFF", save_all=True, append_images=others)))
    monkeypatch.setattr(limits, "MAX_PIXELS_IN_ALL", 10_000)
    with pytest.raises(ImageTooLargeError, match="10,000 pixels in all"):
        list(pixels.decode(data))


def test_check_command(english, write, tmp_path):
    def run(*arguments):
        status, *printed = comity("check", path, *arguments)
        assert status == 0
        return printed

    write(INSULT)[0].save(path := tmp_path / "shot.png")
    found = json.loads(run("--image", "--json", "--ocr-language", "en")[0])
    assert (found["file"], found["text"], found["flagged"]) == (str(path), INSULT, True)
    assert found["spans"][0]["box"].keys() == {"left", "top", "width", "height"}
    assert "flagged" in run("--image", "--ocr-language", "en")[0]
    assert "add --image" in run()[1]


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_scanning_images_beside_a_table(english, detector, write, tmp_path, suffix):
    (folder := tmp_path / "in").mkdir()
    write(INSULT)[0].save(folder / "a.PNG")
    (folder / "b.jpg").write_text("not an image")
    (folder / "c.csv").write_text("text\nhello\n")
    output, options = tmp_path / f"out{suffix}", {"detector": detector, "ocr_language": "en"}
    with pytest.raises(InputError, match=r"b\.jpg: not a readable image.*`skip_bad`"):
        scan(folder, output, **options)
    summary = scan(folder, output, skip_bad=True, **options)
    frame = pl.read_parquet(output) if suffix == ".parquet" else pl.read_csv(output)
    assert frame.select("file", "text", "flagged").rows() == [
        (str(folder / "a.PNG"), INSULT, True),
        (None, "hello", False),
    ]
    spans = frame["spans"].to_list()[0]
    assert (json.loads(spans) if suffix == ".csv" else spans)[0]["box"]["width"] > 50
    assert "b.jpg: skipped" in summary.notes[0]


def test_images_and_tables_share_the_file_column(english, detector, tmp_path):
    Image.new("L", (9, 9)).save(image := tmp_path / "a.png")
    (table := tmp_path / "b.csv").write_text("text\nhello\n")
    scan([image, table], output := tmp_path / "out.csv", detector=detector, file_column="file")
    rows = pl.read_csv(output).select("file", "flagged", "unread").rows()
    assert rows == [(str(image), False, False), (str(table), False, None)]
