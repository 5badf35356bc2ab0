"""`comity check`: verdicts with highlighted evidence."""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from comity.cli.options import (
    EffortOption,
    EncodingOption,
    JsonOption,
    LanguageOption,
    ModelOption,
    OcrLanguageOption,
    PolicyNameOption,
    PolicyOption,
    chosen_policy,
)
from comity.cli.progress import notify
from comity.errors import InputError, TextTooLongError, within
from comity.types import DEFAULT_EFFORT, Result

if TYPE_CHECKING:
    from comity import Detector

# Characters with which a text could move the cursor, recolour the terminal or reverse the line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def command(
    texts: Annotated[
        list[str] | None, typer.Argument(help="Without any, each line of standard input.")
    ] = None,
    as_json: JsonOption = False,
    model: ModelOption = "general",
    policy: PolicyOption = None,
    policy_name: PolicyNameOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    language: LanguageOption = None,
    names: Annotated[bool, typer.Option("--names", help="The texts are user names.")] = False,
    encoding: EncodingOption = None,
    image: Annotated[
        bool, typer.Option("--image", help="The arguments are image files: read their words.")
    ] = False,
    ocr_language: OcrLanguageOption = None,
) -> None:
    """Give a verdict on each text, and show the evidence."""
    _import_numba_without_blas()
    from comity import Detector

    detector, done = Detector(model, chosen_policy(policy, policy_name), effort), 0
    if image and names:
        raise InputError("--names is for texts: drop it or --image")
    if image:
        return _check_images(texts or ["-"], detector, ocr_language, language, as_json)
    if ocr_language:
        raise InputError("--ocr-language is for images: add --image")
    if named := next(filter(_names_image, texts or ()), None):
        notify(f"To read the words in {_visible(named)}, add --image.")
    check = detector.check_names if names else detector.check_many
    for batch in [texts] if texts else _lines_as_they_come(encoding):
        try:
            results = list(check(batch, language))
        except TextTooLongError as error:
            raise TextTooLongError(done + error.index) from None
        lines = [_json(r) if as_json else _line(r, detector) for r in results]
        typer.echo("\n".join(lines))
        done += len(batch)


def _names_image(text: str) -> bool:
    if not os.path.isfile(text):  # noqa: PTH113 (never raises)
        return False
    from comity.images import SUFFIXES

    return text.lower().endswith(SUFFIXES)


def _check_images(
    paths: list[str],
    detector: "Detector",
    languages: list[str] | None,
    language: str | None,
    as_json: bool,
) -> None:
    from comity.images import ImageReader, load_image

    reader = ImageReader(languages)
    for path in paths:
        image = load_image(path)
        with within(path):
            found = reader.check(image, detector, language)
        if as_json:
            typer.echo(json.dumps({"file": path, **found.to_dict()}, ensure_ascii=False))
            continue
        note = "" if found.result.text else "(no words were read)"
        if found.unread:
            note = "  (some writing could not be read: name its language with --ocr-language)"
        typer.echo(f"{_visible(path)}: {_line(found.result, detector)}{note}")
        for span, box, frame in zip(found.result.spans, found.boxes, found.frames, strict=True):
            place = f"{box.width} x {box.height} at ({box.left}, {box.top})"
            place += f" in frame {frame}" if frame else ""
            typer.echo(f"  {place}: {_visible(span.text)}")


def _import_numba_without_blas() -> None:
    """Where SciPy is installed, Numba spends a fifth of a second on it. No kernel needs it."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        import_module("numba.np.arraymath")
        del sys.modules[blas]


def _lines_as_they_come(encoding: str | None) -> Iterator[list[str]]:
    from comity.text.decoding import split_lines, text_blocks

    if sys.stdin is None:
        raise InputError("Standard input is closed: give the texts as arguments")
    if sys.stdin.isatty():
        notify("Type a text on each line. Ctrl-D ends.")
    with within("Standard input"):
        for block in text_blocks(sys.stdin.buffer, encoding, live=True):
            yield split_lines(block)


def _json(result: Result) -> str:
    return json.dumps(asdict(result), ensure_ascii=False)


def _line(result: Result, detector: "Detector") -> str:
    """Evidence is in red in a terminal, and in brackets elsewhere."""
    pieces, done, main_label = [], 0, detector.main_label
    for span in result.spans:
        evidence = _visible(span.text)
        colour = "red" if result.flagged else "yellow"
        marked = typer.style(evidence, colour, bold=True, underline=True)
        pieces += [_visible(result.text[done : span.start])]
        pieces += [marked if sys.stdout.isatty() else f"[{evidence}]"]
        done = span.end
    verdict = typer.style(*(("flagged", "red") if result.flagged else ("clean  ", "green")))
    score = f"{result.scores[main_label]:.2f}" if main_label else ""
    notes = [
        f"{label} {value:.2f}"
        for label, value in result.scores.items()
        if label != main_label and value is not None and value >= 0.5
    ]
    # Without a policy, the one threshold goes without saying.
    notes += [_visible(str(why)) for why in result.reasons if detector.policy or why.rule == "name"]
    notes += [] if result.supported else ["language not supported"]
    aside = typer.style(f"  ({', '.join(notes)})", dim=True) if notes else ""
    text = "".join(pieces) + _visible(result.text[done:])
    return f"{verdict} {score} {result.language:<3} {text}{aside}"


def _visible(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
