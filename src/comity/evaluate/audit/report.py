"""An audit as a page, as JSON and as a few lines of text."""

import json
from pathlib import Path

from comity.evaluate.audit import Audit
from comity.evaluate.audit.checks import CHECKS, CUT
from comity.evaluate.audit.result import PROVENANCE
from comity.report.folder import claim
from comity.report.page import render
from comity.tables import Output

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
    for path, text in ((page, html), (figures, document + "\n")):
        with Output(path, table=False).open() as stream:
            stream.write(text.encode())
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
