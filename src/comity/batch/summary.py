"""What a scan did."""

from collections import Counter
from dataclasses import dataclass, field

from comity.wording import counted, printable

_NOTES_SHOWN, _LANGUAGES_SHOWN = 20, 5


@dataclass
class Summary:
    """`rows` were scored, `resumed` of them by an earlier run, and `written` are in the output.

    `notes` has a line for each file with something skipped, and for renamed columns.
    `text_columns` says, in words, which columns were scored.
    """

    rows: int = 0
    flagged: int = 0
    written: int = 0
    resumed: int = 0
    languages: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    text_columns: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = self.notes[:_NOTES_SHOWN]
        if hidden := len(self.notes) - len(lines):
            lines.append(f"... and {counted(hidden, 'more note')}")
        if self.text_columns:
            lines.append(f"Read the texts from {'; '.join(self.text_columns[:_NOTES_SHOWN])}")
        if self.resumed:
            lines.append(f"Resumed after {counted(self.resumed, 'row')}")
        lines.append(f"Scanned {counted(self.rows, 'row')} in {self.seconds:.1f} s")
        if self.rows:
            top = self.languages.most_common(_LANGUAGES_SHOWN)
            lines[-1] += f": {self.flagged:,} flagged ({self.flagged / self.rows:.1%}); "
            lines[-1] += ", ".join(f"{code} {count:,}" for code, count in top)
            lines[-1] += ", ..." if len(self.languages) > len(top) else ""
        if self.written != self.rows:
            lines.append(f"Kept {self.written:,} and dropped {self.rows - self.written:,}")
        return "\n".join(map(printable, lines))
