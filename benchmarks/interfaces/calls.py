"""The Python calls that no command stands for."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.interfaces.inputs import (
    BATCH,
    IMAGE,
    LEXICON,
    milliseconds,
    one_and_many,
    user_name,
)
from benchmarks.tables import Row
from comity import Detector
from comity.features import NamedFeatures
from comity.images import ImageReader
from comity.lexicon.files import read_lexicon
from comity.lexicon.matcher import Matcher
from comity.tables import read_table, write_table

HEAD = ("Milliseconds", "Effort", "1 text", f"{BATCH:,} texts")


def detector_calls(detector: Detector) -> dict[str, Callable[[list[str]], object]]:
    return {
        "`check`, one at a time": lambda some: [*map(detector.check, some)],
        "`check`, the texts joined into one": lambda some: detector.check(" ".join(some)),
        "`censor`, one at a time": lambda some: [*map(detector.censor, some)],
        "`check_many`": lambda some: list(detector.check_many(some)),
        "`score`": detector.score,
        "`check_names`": lambda some: detector.check_names(map(user_name, some)),
    }


def measure(texts: pl.Series, scratch: Path, trial: bool) -> Iterator[Row]:
    for effort in ("thorough", "fast"):
        for name, call in detector_calls(Detector(effort=effort)).items():
            yield name, f"`{effort}`", *one_and_many(call, texts, trial)
    read_image = partial(ImageReader(["en"]).check, IMAGE.read_bytes(), Detector())
    read_image()
    yield "`ImageReader.check`, of a screenshot", "`thorough`", milliseconds(read_image, trial), ""

    def through_a_file(some: list[str]) -> None:
        write_table(pl.DataFrame({"text": some}), scratch / "texts.csv")
        read_table(scratch / "texts.csv")

    for name, call in {
        "`Matcher.find`": Matcher(read_lexicon(LEXICON)).find,
        "`NamedFeatures.transform`": NamedFeatures().fit(texts[:200].to_list()).transform,
        "`write_table` and `read_table`, as CSV": through_a_file,
    }.items():
        yield name, "", *one_and_many(call, texts, trial)
