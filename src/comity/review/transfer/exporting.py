"""Writing the store's items and decisions to a file."""

from pathlib import Path

import sqlalchemy as sa

from comity.review.jobs import Job
from comity.review.schema import decisions, items
from comity.review.store import Store
from comity.types import OpenReport

KIND = "export"


def export(store: Store, what: str, path: Path | None, report: OpenReport) -> int:
    """All `items`, only those `decided`, or every entry of the `log`. Gives the number of rows."""
    import polars as pl

    from comity.review.transfer.frames import DECISION, read_parts, select_items
    from comity.tables import Batch, TableWriter
    from comity.tables.formulas import doubled

    if what == "log":
        entry = (decisions.c.id.label("entry"), items.c.post_id, *DECISION, decisions.c.undo)
        query, table = sa.select(*entry).join_from(decisions, items), decisions
    else:
        context = items.c.context.label("parent_text")
        query = select_items(context, *DECISION, items.c.url, erased=what == "decided")
        table = items
    if what == "decided":  # The sum keeps the planner on the ids, by which the parts are cut.
        query = query.where((items.c.decision_id + 0).is_not(None))
    rows = 0
    with TableWriter(path) as writer:
        for part in read_parts(store, query, table, report=report):
            cells = {each.name: doubled(each) if writer.takes_text else each for each in part}
            writer.add(Batch(pl.DataFrame(cells)), pl.DataFrame())
            rows += part.height
        writer.finish()
    return rows


def export_for_download(job: Job, what: str, name: str) -> dict[str, object]:
    def report(done: float, total: float | None) -> None:
        job.progress(done / (total or 1), "Reading" if done != total else "Writing the file")

    return {"name": name, "rows": export(job.store, what, job.folder / name, report)}
