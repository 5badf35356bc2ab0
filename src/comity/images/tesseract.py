"""The Tesseract program and its language packs."""

import os
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from comity.errors import ComityError, InputError
from comity.models.stopping import checkpoint

SECONDS = 60
PACKS = {
    **{"en": "eng", "hi": "hin", "sr-Cyrl": "srp", "sr-Latn": "srp_latn", "ru": "rus"},
    **{"bn": "ben", "kn": "kan", "ml": "mal", "mr": "mar", "ta": "tam", "te": "tel"},
    **{"ar": "ara", "da": "dan", "de": "deu", "el": "ell", "es": "spa", "fr": "fra"},
    **{"id": "ind", "it": "ita", "ja": "jpn", "ko": "kor", "pt": "por", "tr": "tur"},
    "zh": "chi_sim",
}
# The packs that read each script, the most useful first.
SCRIPTS = {
    "Latin": "eng srp_latn dan deu spa fra ind ita por tur",
    **{"Cyrillic": "rus srp", "Devanagari": "hin mar", "Arabic": "ara", "Greek": "ell"},
    **{"Bengali": "ben", "Kannada": "kan", "Malayalam": "mal", "Tamil": "tam", "Telugu": "tel"},
}


class OcrError(ComityError):
    """Tesseract or one of its language packs is missing, or failed."""


class Box(NamedTuple):
    """In pixels, from the top left corner of the upright image."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        corners = [(b.left, b.top, b.left + b.width, b.top + b.height) for b in boxes]
        lefts, tops, rights, bottoms = zip(*corners, strict=True)
        return cls(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))

    def scaled(self, across: float, down: float) -> "Box":
        return Box(*(int(n * by) for n, by in zip(self, (across, down) * 2, strict=True)))

    def overlaps(self, other: "Box") -> bool:
        """By more than the tails of letters, which reach into the next line."""
        both = Box.around([self, other])
        shared_height = self.height + other.height - both.height
        beside = both.width >= self.width + other.width
        return not beside and shared_height > min(self.height, other.height) / 2

    def follows(self, above: "Box") -> bool:
        """Whether it lies as the next line of a paragraph does."""
        both = Box.around([self, above])
        gap = both.height - self.height - above.height
        return both.width < self.width + above.width and gap < max(self.height, above.height)


class Word(NamedTuple):
    text: str
    box: Box
    confidence: float
    line: tuple[str, str, str]  # The numbers of its block, its paragraph and its line.


def choose_packs(languages: Iterable[str] | None) -> list[str]:
    """The packs that `languages` names, or else those installed for Comity's languages."""
    installed = _run(["--list-langs"]).splitlines()[1:]
    names = [name for listed in languages or () for name in re.split(r"[,+\s]+", listed) if name]
    usual = [pack for pack in PACKS.values() if pack in installed] or ["eng"]
    packs = list(dict.fromkeys(pack for name in names for pack in _packs(name))) or usual
    if missing := [pack for pack in packs if pack not in installed]:
        raise OcrError(_lacking(missing))
    return packs


def packs_for(script: str, packs: list[str]) -> list[str]:
    return [pack for pack in packs if pack in SCRIPTS.get(script, "").split()]


def check_script(pgm: bytes, packs: list[str], likely: bool) -> None:
    """Refuse upright writing in a script which none of `packs` reads.

    Where that is `likely` already a faint sign will do. Tamil seldom gives more.
    """
    try:
        report = _run(["stdin", "stdout", "--psm", "0", "-c", "min_characters_to_try=8"], pgm)
    except OcrError:  # It found too few letters, or lacks the pack that tells scripts apart.
        return
    found = re.search(r"Rotate: 0\n.*Script: (\w+)\nScript confidence: ([\d.]+)", report, re.S)
    sure = found and float(found[2]) >= (0.5 if likely else 2)
    if found and sure and found[1] in SCRIPTS and not packs_for(found[1], packs):
        cure = _lacking(SCRIPTS[found[1]].split()[:1])
        raise InputError(f"the writing seems to be {found[1]}, and {cure}")


def read_words(pgm: bytes, packs: list[str], layout: bool) -> list[Word]:
    """`pgm` is never a user's file: Tesseract takes what is no image for a list of addresses."""
    options = ["-l", "+".join(packs), "--psm", "3" if layout else "6"]
    table = _run(["stdin", "stdout", *options, "-c", "tessedit_create_tsv=1"], pgm)
    rows = (line.split("\t") for line in table.split("\n")[1:] if line)
    return [
        Word(text.strip(), Box(*map(int, box)), float(sure) / 100, (block, paragraph, line))
        for _, _, block, paragraph, line, _, *box, sure, text in rows
        if text.strip()
    ]


def _lacking(packs: list[str]) -> str:
    packages = " ".join(f"tesseract-ocr-{pack.replace('_', '-')}" for pack in packs)
    return (
        f"Tesseract has no language pack {' or '.join(packs)}: run apt install {packages} "
        "(on macOS, brew install tesseract-lang)"
    )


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
    checkpoint()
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
            "Reading images needs Tesseract: run apt install tesseract-ocr "
            "(on macOS, brew install tesseract)"
        ) from None
    except subprocess.TimeoutExpired:
        raise InputError(f"the image was not read in {SECONDS} s: crop it to its text") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise OcrError(f"Tesseract failed ({cause or done.returncode}): install it again")
    return done.stdout.decode(errors="replace").replace("\r", "")
