"""The choices that `build` takes."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from comity.errors import InputError
from comity.types import DEFAULT_EFFORT, Effort
from comity.wording import setting

METHODS = ("random", "lexicon", "timeline", "score", "uncertain")
Links = Literal["mask", "drop", "keep"]


@dataclass(frozen=True)
class Recipe:
    """Each field is the option of `comity corpus build` of the same name."""

    text_column: str | None = None
    author_column: str | None = None
    time_column: str | None = None
    language_column: str | None = None
    keep_column: list[str] = field(default_factory=list)
    encoding: str | None = None
    links: Links = "mask"
    language: list[str] = field(default_factory=list)
    script: list[str] = field(default_factory=list)
    max_mixing: float = 1
    similarity: float = 0.8
    per_author: int = 500
    names: Path | None = None
    region: list[str] = field(default_factory=list)
    key_file: Path | None = None
    sample: list[str] = field(default_factory=list)
    lexicon: Path | None = None
    model: str = "general"
    seed: int = 0
    effort: Effort = DEFAULT_EFFORT

    def __post_init__(self) -> None:
        if not 0 <= self.max_mixing <= 1:
            raise InputError(
                f"{setting('max_mixing')} is a share of letters: give it 0 to 1, such as 0.2"
            )
        if self.per_author < 0 or self.seed < 0:
            raise InputError(f"{setting('per_author')} and {setting('seed')} cannot be negative")
        if self.language_column and not self.language:
            raise InputError(
                f"{setting('language_column')} needs {setting('language')}, to say which to keep"
            )
        if bool({"lexicon", "timeline"} & self.sizes.keys()) != bool(self.lexicon):
            raise InputError(
                f"{setting('lexicon')} goes with {setting('sample', ['lexicon=N'])} or "
                f"{setting('sample', ['timeline=N'])}: give both"
            )

    @property
    def sizes(self) -> dict[str, int]:
        """How many rows each method draws, in the order of `METHODS`."""
        sizes: dict[str, int] = {}
        for wish in self.sample:
            found = re.fullmatch(r"(?:([a-z]+)[=:])?([1-9][0-9]{0,11})", wish.strip())
            if not found or (found[1] or "random") not in METHODS:
                raise InputError(
                    f"cannot read {setting('sample')} {wish!r}: give METHOD=ROWS, "
                    "such as random=1000; "
                    f"the methods are {', '.join(METHODS)}"
                )
            method = found[1] or "random"
            sizes[method] = sizes.get(method, 0) + int(found[2])
        return {method: sizes[method] for method in METHODS if method in sizes}
