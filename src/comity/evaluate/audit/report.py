"""An audit as a page, as JSON and as a few lines of text."""

import json
from pathlib import Path

from comity.errors import InputError
from comity.evaluate.audit import Audit
from comity.evaluate.audit.checks import CHECKS, CUT
from comity.evaluate.audit.result import PROVENANCE
from comity.report.folder import claim
from comity.report.page import render

PAGE, FIGURES, CACHE = FILES = "audit.html", "audit.json", ".sentence-scores.parquet"


def write_audit(audit: Audit, folder: Path, terms: str = "") -> tuple[Path, Path]:
    """Write `audit.html` and `audit.json`, and return their paths. `terms` are the model's."""
    page, figures = folder / PAGE, folder / FIGURES
    html = render(
        __package__,
        "audit.html",
        audit=audit,
        checks=CHECKS,
        cut=CUT,
        provenance=PROVENANCE,
        terms=terms,
    )
    document = json.dumps(audit.to_dict(), ensure_ascii=False, indent=1)
    claim(folder, [page.name, figures.name])
    try:
        page.write_text(html, encoding="utf-8")
        figures.write_text(document + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {folder} ({error.strerror}): choose another folder"
        ) from error
    return page, figures


def summarise(audit: Audit) -> str:
    lines = []
    for title, value, _, subject in audit.headline.values():
        title += f": {subject}" if subject else ""
        if value.rate is None:
            lines.append(f"{'n/a':>6}  {title}. {value.reason}\n")
        else:
            lines.append(f"{value.rate:>6.1%}  {title} ({value.count:,} of {value.total:,})\n")
    return "".join(lines)
