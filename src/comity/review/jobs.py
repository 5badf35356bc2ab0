"""Long work in a process of its own. Its progress is in the store, where every worker sees it."""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from comity.errors import ComityError, InputError
from comity.models.folder import is_model_folder
from comity.review.disk import DISK_FULL, is_disk_full
from comity.review.schema import jobs
from comity.review.store import Query, Store, last_id
from comity.wording import Wording, current_wording, worded

_SILENT_SECONDS, _ABANDONED_SECONDS = 120, 600
_STOPPED = "It stopped before it finished: see the server's log, and start it again"
# Databases can share a data folder, and a job's number. This file, which a running job keeps fresh,
# holds the time at which it started, and so tells whose the folder is.
_MARK = "scratch/.started"


@dataclass(frozen=True)
class JobRecord:
    id: int
    kind: str
    title: str
    who: str
    state: str  # running, done, failed or cancelled
    fraction: float | None
    message: str
    result: Any
    started: float
    heartbeat: float


class Job:
    """What a job's function is given. `folder` is its own, and stays if the job succeeds."""

    def __init__(self, store: Store, job_id: int) -> None:
        self.store, self.id, self.folder = store, job_id, job_folder(store, job_id)
        self._news: dict[str, object] = {}

    def progress(self, fraction: float | None, message: str = "", result: object = None) -> None:
        """Cheap enough for any loop. `result` shows what is known so far."""
        self._news = self._news | {"fraction": fraction, "message": message}
        if result is not None:
            self._news |= {"result": result}

    def watch(self, to_server: int) -> None:
        """Publish progress, and end the process when the job is cancelled or the server is gone.

        A pipe tells that, since under a launcher, as in a Windows venv, the parent is another.
        """
        with suppress(OSError):
            while os.write(to_server, b".") and _update(self.store, self.id, **self._news):
                with suppress(OSError):
                    os.utime(self.folder / _MARK)
                time.sleep(0.5)
        _finish(self.store, self.id, "failed", _STOPPED)
        os._exit(0)


def start_job(
    store: Store,
    kind: str,
    title: str,
    who: str,
    function: Callable[..., object] | str,
    /,
    *,
    upload: Path | None = None,
    then: Callable[[], object] = lambda: None,
    **arguments: object,
) -> int:
    """Run `function(job, **arguments)`, or "module:function". Arguments and result are JSON.

    One job of a kind runs at a time. `upload` is moved to the job, which gets its new path under
    that name, and is deleted when the job ends. Its messages are worded as the caller's are.
    `then` is called in this process, however the job ends.
    """
    _fail_silent(store)
    now = time.time()
    new = jobs.insert().values(kind=kind, title=title, who=who, state="running", message="Starting")
    with store.write() as db:
        if db.scalar(sa.select(jobs.c.id).where(jobs.c.kind == kind, jobs.c.state == "running")):
            raise InputError("Such a task is already running: wait for it, or cancel it")
        job_id = last_id(db, jobs) + 1
        while job_folder(store, job_id).exists():  # It may hold a model from an earlier database.
            job_id += 1
        db.execute(new.values(id=job_id, started=now, heartbeat=now))
    scratch = job_folder(store, job_id) / "scratch"
    scratch.mkdir(parents=True)
    (scratch.parent / _MARK).write_text(str(now))
    if upload:
        arguments["upload"] = str(shutil.move(upload, scratch))
    if not isinstance(function, str):
        function = f"{function.__module__}:{function.__name__}"
    order = [str(store.folder), store.url, job_id, function, arguments, asdict(current_wording())]
    threading.Thread(
        target=_supervise, args=(store, job_id, json.dumps(order), then), daemon=True
    ).start()
    return job_id


def list_jobs(store: Store, kind: str, limit: int = 20) -> list[JobRecord]:
    """The newest first."""
    return _find(store, sa.select(jobs).where(jobs.c.kind == kind).limit(limit))


def get_job(store: Store, job_id: int) -> JobRecord | None:
    return next(iter(_find(store, sa.select(jobs).where(jobs.c.id == job_id))), None)


def cancel_job(store: Store, job_id: int, reason: str = "") -> None:
    _update(store, job_id, state="cancelled", message=reason)


def discard_jobs(store: Store, *kinds: str, reason: str = "") -> None:
    """Cancel those that are running, and delete the files of all."""
    for job in _find(store, sa.select(jobs).where(jobs.c.kind.in_(kinds))):
        if job.state == "running":
            cancel_job(store, job.id, reason)
        discard_files(job_folder(store, job.id), job.started)


def amend_result(store: Store, job_id: int, changes: dict[str, Any]) -> None:
    with store.write() as db:
        result = db.scalar(sa.select(jobs.c.result).where(jobs.c.id == job_id))
        db.execute(jobs.update().where(jobs.c.id == job_id).values(result=(result or {}) | changes))


def delete_models(store: Store, job_id: int, folders: Iterable[Path]) -> None:
    """The job notes it, since its folder's name is now free for a job of another database."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    discard_files(job_folder(store, job_id))
    amend_result(store, job_id, {"deleted": True})


def keeps_models(store: Store, job: JobRecord) -> bool:
    is_kept = job.state == "done" and "deleted" not in (job.result or {})
    return is_kept and job_folder(store, job.id).exists()


def forget_failures(store: Store) -> None:
    """Their messages may quote a file's rows."""
    quoting = jobs.update().where(jobs.c.state == "failed", jobs.c.message != _STOPPED)
    with store.write() as db:
        db.execute(quoting.values(message="Its message was removed by an erasure"))


def clear_leftovers(store: Store) -> None:
    """Delete the working files, which hold texts, of jobs and uploads that were killed."""
    _fail_silent(store)
    with store.read() as db:
        ended = db.execute(sa.select(jobs).where(jobs.c.state.in_(["failed", "cancelled"]))).all()
    for job in ended:
        _clear_unfinished(job_folder(store, job.id), job.started)
    for folder in (*store.folder.glob("upload-*"), *store.folder.glob("export-*")):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def clear_strays(store: Store) -> None:
    """Delete the files, other than models, of jobs that ended under another database."""
    folders = [path for path in store.folder.glob("jobs/*/") if path.name.isdecimal()]
    with store.read() as db:  # Only now, since a job is recorded before it has a folder.
        own = {job_folder(store, job_id) for job_id in db.scalars(sa.select(jobs.c.id))}
    for folder in set(folders) - own:
        discard_files(folder)


def discard_files(folder: Path, started: float | None = None) -> None:
    """Models stay. So does all of a running job, unless it is the one that `started` then."""
    with suppress(OSError):
        is_running = (folder / _MARK).stat().st_mtime > time.time() - _ABANDONED_SECONDS
        if is_running and not _belongs_to(folder, started):
            return
    for path in list(folder.glob("*")):
        if not path.is_dir():
            with suppress(OSError):
                path.unlink()
        elif not is_model_folder(path):
            shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        folder.rmdir()


def job_folder(store: Store, job_id: int) -> Path:
    return store.folder / "jobs" / str(job_id)


def _belongs_to(folder: Path, started: float | None) -> bool:
    with suppress(OSError):
        return (folder / _MARK).read_text() == str(started)
    return False


def _clear_unfinished(folder: Path, started: float) -> None:
    if _belongs_to(folder, started):
        shutil.rmtree(folder, ignore_errors=True)
    elif (folder / "scratch").exists():
        discard_files(folder)


def _find(store: Store, query: Query) -> list[JobRecord]:
    _fail_silent(store)
    with store.read() as db:
        return [JobRecord(*row) for row in db.execute(query.order_by(jobs.c.id.desc()))]


def _fail_silent(store: Store) -> None:
    silent = jobs.c.state == "running", jobs.c.heartbeat < time.time() - _SILENT_SECONDS
    with store.read() as db:
        killed = db.execute(sa.select(jobs).where(*silent)).all()
    for job in killed:
        if _update(store, job.id, state="failed", message=_STOPPED):
            _clear_unfinished(job_folder(store, job.id), job.started)


def _update(store: Store, job_id: int, **values: object) -> bool:
    """Whether the job was still running."""
    running = jobs.update().where(jobs.c.id == job_id, jobs.c.state == "running")
    with store.write() as db:
        return bool(db.execute(running.values(heartbeat=time.time(), **values)).rowcount)


def _finish(store: Store, job_id: int, state: str, message: str, **values: object) -> None:
    folder = job_folder(store, job_id)
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    _update(store, job_id, state=state, message=message, **values)
    if (job := get_job(store, job_id)) is None or job.state != "done":
        shutil.rmtree(folder, ignore_errors=True)


def _supervise(store: Store, job_id: int, order: str, then: Callable[[], object]) -> None:
    # The order goes by pipe, because a command line would show the database's password.
    # In a session of its own the job outlives Ctrl-C long enough to record that it stopped.
    command = [sys.executable, "-P", "-m", __name__]
    subprocess.run(
        command, input=order.encode(), stdout=subprocess.PIPE, check=False, start_new_session=True
    )
    _finish(store, job_id, "failed", _STOPPED)
    then()


def _work() -> None:
    to_server = os.dup(1)
    os.dup2(2, 1)
    folder, url, job_id, function, arguments, wording = json.load(sys.stdin)
    job = Job(Store(folder, url, bulk=True), job_id)
    threading.Thread(target=job.watch, args=(to_server,), daemon=True).start()
    try:
        with worded(Wording(**wording)):
            result = pkgutil.resolve_name(function)(job, **arguments)
    except ComityError as error:
        _finish(job.store, job_id, "failed", str(error).replace(f"{job.folder}/scratch/", ""))
    except Exception as error:
        if not is_disk_full(error):
            raise
        _finish(job.store, job_id, "failed", DISK_FULL)
    else:
        _finish(job.store, job_id, "done", "Finished", fraction=1.0, result=result)
    job.store.close()


if __name__ == "__main__":
    _work()
