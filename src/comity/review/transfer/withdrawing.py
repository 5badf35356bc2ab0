"""Taking an upload back."""

import sqlalchemy as sa

from comity.review import community
from comity.review.jobs import Job, discard_jobs
from comity.review.live import outbox
from comity.review.moderation import search
from comity.review.moderation.decisions import take_back
from comity.review.moderation.intake import BATCH
from comity.review.schema import NOT_ERASED, claims, decisions, items, reports, revisions, skips
from comity.review.store import last_id, one_of
from comity.review.transfer import exporting
from comity.wording import counted


def withdraw(job: Job, number: int, who: str) -> list[str]:
    """Undo the decisions of that upload, and delete its items. One that is in the log stays."""
    store, undone, deleted, kept = job.store, 0, 0, 0
    with store.read() as db:
        last = last_id(db, items)
    for start in range(0, last + 1, BATCH):  # A part of the search index is a number of batches.
        job.progress(start / (last + 1), f"Deleted {deleted:,}")
        near = items.c.id.between(start, start + BATCH - 1)
        with store.write() as db:
            undone += take_back(
                db, who, near, decisions.c.upload == number, items.c.state != "erased"
            )
            logged = sa.exists().where(decisions.c.item_id == items.c.id)
            own = (near, items.c.upload == number, NOT_ERASED)
            rows = db.execute(sa.select(items.c.id, logged).where(*own)).all()
            if gone := [item for item, is_logged in rows if not is_logged]:
                search.unindex(db, start // search.PART, one_of(db, items.c.id, gone))
                outbox.forget(db, gone)
                attached = (table.c.item_id for table in (claims, skips, reports, revisions))
                for column in (*attached, items.c.id):
                    db.execute(column.table.delete().where(one_of(db, column, gone)))
            deleted, kept = deleted + len(gone), kept + len(rows) - len(gone)
    discard_jobs(store, community.KIND, exporting.KIND)
    store.checkpoint(wipe=True)
    told = [f"Deleted {counted(deleted, 'item')}, and undid {counted(undone, 'decision')}"]
    return told + [f"Kept {counted(kept, 'item')} that the log of decisions names"] * bool(kept)
