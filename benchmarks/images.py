"""What reading a text from an image loses against scoring the text itself.

Usage: python -m benchmarks.images CORPORA [TEXTS]

TEXTS abusive texts of each script, and half as many clean ones, are drawn in each style. It needs
Tesseract with eng, hin and rus, and the Noto fonts.
"""

import io
import os
import random
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein
from sklearn.datasets import load_sample_images

from benchmarks.tables import show
from benchmarks.texts import read
from comity import Detector
from comity.images import ImageReader

SCRIPTS = {  # The corpus, which of its rows are abusive, the letters and the font.
    "Latin": ("olid/test", pl.col("subtask_a") == "OFF", "A-Za-z", "NotoSans"),
    "Devanagari": ("macd/test", pl.col("label") == 0, r"\p{Devanagari}", "NotoSansDevanagari"),
    "Cyrillic": ("ru-2ch-pikabu/all", pl.col("toxic") == 1, r"\p{Cyrillic}", "NotoSans"),
}
STYLES = ("screenshot", "dark chat", "small JPEG", "meme")
PHOTOS = [Image.fromarray(photo) for photo in load_sample_images().images]


def sample(corpora: Path, script: str, abusive: bool, count: int) -> list[str]:
    """Texts of 20 to 140 characters that the font can draw, less hashtags and placeholders."""
    name, is_abusive, letters, _ = SCRIPTS[script]
    rows = read(corpora, name).filter(is_abusive == abusive)
    texts = rows["text"].str.replace_all(r"@USER|URL|#\w+|[^\w\s.,!?'-]", " ")
    texts = texts.str.replace_all(r"\s+", " ").str.strip_chars().unique(maintain_order=True)
    texts = texts.filter(texts.str.contains(rf"^[{letters}0-9 .,!?'-]{{20,140}}$"))
    return random.Random(0).sample(texts.to_list(), min(count, len(texts)))


def draw(text: str, family: str, style: str) -> bytes:
    chance, saved = random.Random(text), io.BytesIO()
    if style == "meme":
        _meme(text, family, chance).save(saved, "JPEG", quality=80)
        return saved.getvalue()
    size = chance.randint(12, 15) if style == "small JPEG" else chance.randint(20, 34)
    font, lines = ImageFont.truetype(f"{family}-Regular.ttf", size), textwrap.fill(text, 36)
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox(
        (4 * size, 3 * size), lines, font
    )
    dark = style == "dark chat"
    image = Image.new("RGB", (30 * size, int(bottom) + 3 * size), "#101418" if dark else "white")
    pen = ImageDraw.Draw(image)
    pen.ellipse((size // 2, top, 5 * size // 2, top + 2 * size), "#c06030")
    ink = "#202020"
    if dark:
        bubble, ink = chance.choice(
            [("#2b7cf6", "white"), ("#2a3238", "#e0e0e0"), ("#dcf8c6", ink)]
        )
        pen.rounded_rectangle((left - size, top - size, right + size, bottom + size), size, bubble)
    pen.text((4 * size, 3 * size), lines, ink, font)
    image.save(saved, "JPEG" if style == "small JPEG" else "PNG", quality=50)
    return saved.getvalue()


def _meme(text: str, family: str, chance: random.Random) -> Image.Image:
    """Outlined capitals at the top and the bottom of a photograph."""
    left, top = chance.randrange(240), chance.randrange(100)
    image = chance.choice(PHOTOS).resize((800, 640), box=(left, top, left + 400, top + 320))
    font = ImageFont.truetype(f"{family}-Bold.ttf", chance.randint(34, 44))
    lines = textwrap.wrap(text.upper(), 24)
    half = (len(lines) + 1) // 2
    for part, y, anchor in ((lines[:half], 15, "ma"), (lines[half:], 625, "md")):
        outline = {"stroke_width": 3, "stroke_fill": "black"}
        ImageDraw.Draw(image).text(
            (400, y), "\n".join(part), "white", font, anchor, align="center", **outline
        )
    return image


def main(corpora: Path, count: int = 16) -> None:
    detector, reader = Detector(), ImageReader()
    print(f"Packs: {', '.join(reader.packs)}\n")
    rows = []
    for script, (*_, family) in SCRIPTS.items():
        abusive = sample(corpora, script, True, count)
        texts = abusive + sample(corpora, script, False, count // 2)
        plain, cut = detector.score(texts)["flagged"], len(abusive)
        for style in STYLES:
            images = [draw(text, family, style) for text in texts]
            start = time.perf_counter()
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                found = list(pool.map(lambda image: reader.check(image, detector).result, images))
            speed = len(images) / (time.perf_counter() - start)
            flagged = pl.Series([result.flagged for result in found])
            right = sum(
                Levenshtein.normalized_similarity(text.lower(), " ".join(r.text.lower().split()))
                for text, r in zip(texts, found, strict=True)
            )
            shares = [right / len(texts), plain[:cut].mean(), flagged[:cut].mean()]
            shares += [plain[cut:].mean(), flagged[cut:].mean()]
            rows.append((script, style, *(f"{share:.0%}" for share in shares), f"{speed:.1f}"))
    rates = (f"{rate}, {of}" for rate in ("Recall", "False alarms") for of in ("text", "image"))
    show(("Script", "Style", "Characters right", *rates, "Images a second"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
