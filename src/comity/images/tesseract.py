"""The Tesseract program and its language packs."""

import os
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from comity.errors import ComityError, InputError

SECONDS = 60
PACKS = {
    **{"en": "eng", "hi": "hin", "sr-Cyrl": "srp", "sr-Latn": "srp_latn", "ru": "rus"},
    **{"bn": "ben", "kn": "kan", "ml": "mal", "mr": "mar", "ta": "tam", "te": "tel"},
    **{"ar": "ara", "da": "dan", "de": "deu", "el": "ell", "es": "spa", "fr": "fra"},
    **{"id": "ind", "it": "ita", "ja": "jpn", "ko": "kor", "pt": "por", "tr": "tur"},
    "zh": "chi_sim",
}


class OcrError(ComityError):
    """Tesseract or one of its language packs is missing, or failed."""


class Box(NamedTuple):
    """In pixels, from the top left corner of the upright image."""

    left: int
    top: int
    width: int
    height: int


class Word(NamedTuple):
    text: str
    box: Box
    confidence: float
    paragraph: tuple[int, int]


def choose_packs(languages: Iterable[str] | None) -> list[str]:
    """The packs that `languages` names, or else those installed for Comity's languages."""
    installed = _run(["--list-langs"]).splitlines()[1:]
    names = [name for listed in languages or () for name in re.split(r"[,+\s]+", listed) if name]
    usual = [pack for pack in PACKS.values() if pack in installed] or ["eng"]
    packs = list(dict.fromkeys(pack for name in names for pack in _packs(name))) or usual
    if missing := [pack for pack in packs if pack not in installed]:
        packages = " ".join(f"tesseract-ocr-{pack.replace('_', '-')}" for pack in missing)
        raise OcrError(
            f"Tesseract has no language pack {' or '.join(missing)}: run apt install {packages}, "
            "or brew install tesseract-lang"
        )
    return packs


def read_words(pgm: bytes, packs: list[str]) -> list[Word]:
    """`pgm` is never a user's file: Tesseract takes what is no image for a list of addresses."""
    table = _run(
        ["stdin", "stdout", "-l", "+".join(packs), "--psm", "6", "-c", "tessedit_create_tsv=1"], pgm
    )
    rows = (line.split("\t") for line in table.split("\n")[1:] if line)
    return [
        Word(text.strip(), Box(*map(int, box)), float(sure) / 100, (int(block), int(paragraph)))
        for _, _, block, paragraph, _, _, *box, sure, text in rows
        if text.strip()
    ]


def _packs(name: str) -> list[str]:
    if named := [pack for tag, pack in PACKS.items() if name in (tag, tag.split("-")[0])]:
        return named
    if name.endswith("-Latn"):
        return ["eng"]
    if not re.fullmatch(r"[a-z]{3}(_[a-z]+)*", name):
        raise InputError(
            f"{name[:40]!r} is not a language for reading images: "
            "give a tag such as en, hi or sr, or the name of a Tesseract pack such as ukr"
        )
    return [name]


def _run(arguments: list[str], given: bytes = b"") -> str:
    try:
        done = subprocess.run(
            ["tesseract", *arguments],
            input=given,
            capture_output=True,
            timeout=SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # Its threads mostly wait for each other.
        )
    except OSError:
        raise OcrError(
            "Reading images needs Tesseract: run apt install tesseract-ocr, "
            "or brew install tesseract"
        ) from None
    except subprocess.TimeoutExpired:
        raise InputError(f"the image was not read in {SECONDS} s: crop it to its text") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise OcrError(f"Tesseract failed ({cause or done.returncode}): install it again")
    return done.stdout.decode(errors="replace").replace("\r", "")
