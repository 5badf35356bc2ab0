"""Telling a full disk from other failures."""

import errno

DISK_FULL = "The disk that holds the server's data is full: free some room, and try again"
_SIGNS = {
    "errno": (errno.ENOSPC, errno.EDQUOT),
    "sqlite_errorname": ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"),
    "sqlstate": ("53100",),  # PostgreSQL's disk_full.
}


def is_disk_full(error: BaseException | None) -> bool:
    """SQLAlchemy has the driver's error as its cause."""
    return error is not None and (
        any(getattr(error, name, None) in values for name, values in _SIGNS.items())
        or is_disk_full(error.__cause__)
    )
