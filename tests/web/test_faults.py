"""A full disk, and a job's process under a launcher."""

import errno
import os
import subprocess
import sys
from contextlib import closing

import sqlalchemy as sa
from servers import wait_for

from comity.review import jobs
from comity.review.store import Store

SERVER = """
import sys
from comity.review import jobs
from comity.review.store import Store

store, sys.executable = Store(sys.argv[1]), sys.argv[2]
jobs.start_job(store, "test", "Waiting", "ana", "work:wait")
sys.stdin.read()
"""
WORK = """
import errno, time

def wait(job):
    print("A job may print")
    job.progress(0.5, "Half")
    time.sleep(99)

def fill(job):
    raise OSError(errno.ENOSPC, "No space left on device")
"""


def test_a_full_disk_is_named_and_loses_nothing(site):
    def no_more_pages(connection, *_):
        connection.execute("PRAGMA max_page_count=1")

    def post():
        return site.server.client.post("/v1/items", json=item, params={"key": key})

    item, key = {"id": "1", "text": "hello" + " " * 100_000}, site.server.key()
    sa.event.listen(sa.pool.Pool, "checkout", no_more_pages)
    try:
        refused = post()
    finally:
        sa.event.remove(sa.pool.Pool, "checkout", no_more_pages)
    assert refused.status_code == 507 and "is full" in refused.json()["error"]["message"]
    sa.event.listen(
        sa.pool.Pool, "checkout", room := lambda db, *_: db.execute("PRAGMA max_page_count=999999")
    )
    try:
        assert post().json()["items"][0]["status"] == "created"
    finally:
        sa.event.remove(sa.pool.Pool, "checkout", room)


def test_a_page_names_a_full_disk(site, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", full)
    with closing(site.client("admin")) as client:
        answer = client.post("/lab/data", files={"file": ("a.csv", b"text,label\nhello,0\n")})
    assert answer.status_code == 507 and "is full" in answer.json()["error"]


def test_a_job_names_a_full_disk(tmp_path, monkeypatch):
    (tmp_path / "work.py").write_text(WORK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(Store(tmp_path / "data")) as store:
        number = jobs.start_job(store, "test", "Filling", "ana", "work:fill")
        wait_for(lambda: jobs.get_job(store, number).state == "failed")
        assert "is full" in jobs.get_job(store, number).message


def test_a_job_under_a_launcher_runs_until_the_server_is_gone(tmp_path, monkeypatch):
    (tmp_path / "work.py").write_text(WORK)
    (launcher := tmp_path / "python").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o700)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    command = [sys.executable, "-c", SERVER, tmp_path / "data", launcher]
    with (
        closing(Store(tmp_path / "data")) as store,
        subprocess.Popen(command, stdin=subprocess.PIPE) as server,
    ):
        wait_for(lambda: (job := jobs.get_job(store, 1)) and job.message != "Starting", 60)
        assert jobs.get_job(store, 1).message == "Half"
        server.kill()
        wait_for(lambda: jobs.get_job(store, 1).state == "failed", 30)
