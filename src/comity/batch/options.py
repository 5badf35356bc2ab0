"""The choices that shape a scan's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from comity.detect.tags import candidates
from comity.errors import InputError
from comity.wording import setting

Verdict = Literal["clean", "flagged"]


@dataclass(frozen=True)
class Options:
    """Each is the option of `comity scan` that has its name."""

    text_column: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    ocr_language: str | Sequence[str] | None = None
    keep: Verdict | None = None
    drop: Verdict | None = None
    skip_bad: bool = False
    scores: bool = True
    file_column: str | None = None
    escape_formulas: bool = True
    language: str | None = None

    def __post_init__(self) -> None:
        candidates(self.language, ())  # It refuses what is no language code.
        if self.keep and self.drop:
            raise InputError(
                f"{setting('keep')} and {setting('drop')} each choose the rows; "
                "give only one of them"
            )
        if (verdict := self.keep or self.drop) not in (None, *get_args(Verdict)):
            raise InputError(f"{verdict!r} is not a verdict; keep or drop 'clean' or 'flagged'")
        if not self.scores and not verdict:
            raise InputError(
                f"{setting('scores', False)} alone would only copy the rows; "
                f"add {setting('keep')} or {setting('drop')}"
            )

    @property
    def wanted(self) -> bool | None:
        """The value of `flagged` in the rows to write, or None for all of them."""
        if self.drop:
            return self.drop == "clean"
        return self.keep == "flagged" if self.keep else None
