"""A throwaway PostgreSQL cluster, which listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg


def find_pg_ctl():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    return debian[-1] if debian else shutil.which("pg_ctl")


@contextmanager
def cluster(pg_ctl, durable=False):
    """Gives a function, each call of which gives the URL of a new database."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*words):
            command = [pg_ctl, "--silent", "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True)

        def create():
            name = f"test_{uuid.uuid4().hex}"
            with psycopg.connect(host=folder, user="postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://postgres@/{name}?host={folder}"

        control("init", "-o", "--no-sync -U postgres -A trust -E UTF8 --no-locale")
        control("start", "-l", f"{folder}/log", "-o", f"-h '' -k {folder} -c fsync={durable}")
        try:
            yield create
        finally:
            control("stop", "-m", "immediate")
