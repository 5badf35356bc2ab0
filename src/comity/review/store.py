"""The database: SQLite in the data folder, or PostgreSQL by a URL."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from comity.errors import InputError
from comity.review.schema import items, settings
from comity.wording import setting

Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]
Condition = sa.ColumnElement[bool]
SQLITE_FILE = "review.sqlite"
_PRAGMAS = [
    *("journal_mode=WAL", "synchronous=FULL", "foreign_keys=1", "secure_delete=1"),
    f"journal_size_limit={16 << 20}",
]
_BULK_PRAGMAS = ["cache_size=-200000", "wal_autocheckpoint=60000", "journal_size_limit=-1"]
_BUSY_SECONDS = 60
_WRITE_LOCK = int.from_bytes(b"comity")
_MERGE_WORDS = (  # Only the index's owner may.
    "SELECT gin_clean_pending_list(oid) FROM pg_class "
    "WHERE oid = to_regclass('search') AND pg_has_role(relowner, 'USAGE')"
)


class Store:
    """Opens the database and migrates it. `folder` also holds uploads and trained models.

    `bulk` spends memory on writing many rows, which a server's worker cannot spare. `is_shared`
    says whether another process, such as a server, may have had the store open already.
    """

    def __init__(
        self, folder: str | os.PathLike[str], url: str | None = None, bulk: bool = False
    ) -> None:
        self.folder, self.url, self.is_sqlite = Path(folder).absolute(), url, not url
        self._bulk, self._turnstile = bulk, FileLock(self.folder / "review.lock")
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.is_shared = bool(url) or (self.folder / f"{SQLITE_FILE}-wal").exists()
            self.engine = _postgresql(url) if url else _sqlite(self.folder / SQLITE_FILE, bulk)
            with self.write() as db:
                config = Config(attributes={"connection": db})
                config.set_main_option("script_location", "comity.review:migrations")
                command.upgrade(config, "head")
        except OSError as error:
            raise InputError(
                f"Cannot keep data in {folder} ({error.strerror}): "
                f"name another folder with {setting('data')}"
            ) from error
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            option = setting("database" if url else "data")
            raise InputError(f"Cannot open the store ({cause}): check {option}") from error
        except CommandError as error:
            raise InputError("A newer Comity wrote this store: upgrade Comity") from error

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, on disk when the block ends.

        There is one writer at a time in both databases, so what a block has read stays true, and
        ids become visible in order, on which the feed depends. Keep blocks short; never nest them.
        """
        with self.engine.begin() as db:
            if self.is_sqlite:
                # SQLite has no queue: without this, a run of batches would keep all others out.
                with self._turnstile.acquire(poll_interval=0.002):
                    db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield db

    def checkpoint(self, wipe: bool = False) -> None:
        """Do now what a writer would soon have to do, while all the others wait.

        SQLite copies its log to its file, and with `wipe` empties it. PostgreSQL merges the new
        words into its search index.
        """
        if not self.is_sqlite:
            with self.read() as db:
                db.exec_driver_sql(_MERGE_WORDS)
            return
        order = f"PRAGMA wal_checkpoint({'TRUNCATE' if wipe else 'PASSIVE'})"
        deadline = time.monotonic() + _BUSY_SECONDS
        with self.read() as db:
            while db.exec_driver_sql(order).scalar() and wipe:  # Another process is at it.
                if time.monotonic() > deadline:
                    raise InputError("Another program keeps the store busy: end it, and try again")
                time.sleep(0.05)

    def close(self) -> None:
        if self._bulk:
            self.checkpoint()
        self.engine.dispose()


def last_id(db: sa.Connection, table: sa.Table) -> int:
    return db.scalar(sa.select(sa.func.max(table.c.id))) or 0


def retire_ids(db: sa.Connection, table: sa.Table) -> int:
    """Record the highest id that the table has ever had, and give it.

    SQLite would give a deleted row's id to the next, which a page left open would then change.
    """
    name = f"last_id_of_{table.name}"
    last: int = max(get_setting(db, name, 0), last_id(db, table))
    set_setting(db, name, last)
    return last


def one_of(db: sa.Connection, column: sa.Column[Any], values: list[Any]) -> Condition:
    """IN, with any number of values as one parameter."""
    if db.dialect.name == "sqlite":
        listed = sa.func.json_each(orjson.dumps(values).decode()).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    return column == sa.any_(sa.literal(values, sa.ARRAY(column.type)))


def by_post_id(db: sa.Connection, column: sa.Column[Any], post_ids: list[Any]) -> dict[str, Any]:
    """One column of the items that have these ids."""
    named = one_of(db, items.c.post_id, post_ids)
    return dict(db.execute(sa.select(items.c.post_id, column).where(named)).all())


def storable(text: str, longest: int) -> str:
    """JSON can hold half of a surrogate pair, or a NUL, and a database cannot."""
    return text[:longest].encode(errors="replace").decode().replace("\0", "\ufffd")


def get_setting(db: sa.Connection, name: str, default: Any) -> Any:
    value = db.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return default if value is None else value


def set_setting(db: sa.Connection, name: str, value: object) -> None:
    db.execute(settings.delete().where(settings.c.name == name))
    db.execute(settings.insert().values(name=name, value=value))


def _sqlite(path: Path, bulk: bool) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
        raise InputError(
            f"The store needs SQLite 3.35, and this Python has {sqlite3.sqlite_version}: "
            f"use a newer Python, or PostgreSQL with {setting('database')}"
        )
    if not path.exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
        hide_parameters=True,
        pool_use_lifo=True,
        max_overflow=-1,
    )

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS + _BULK_PRAGMAS * bulk:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(
            f"{setting('database')} takes a URL such as postgresql://user:password@host/name"
        )
    return sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 10, "prepare_threshold": None},
        hide_parameters=True,
        pool_pre_ping=True,
    )
